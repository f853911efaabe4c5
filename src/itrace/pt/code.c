#include "itrace/pt/code.h"

#include <sys/mman.h>

#include "itrace/pt/disassembler.h"

/* Neighbours in the code are neighbours in the table, so only the pages in use are touched. */
#define BUCKET_COUNT ((size_t)1 << 19)
#define BYTES_PER_BUCKET 16

struct pm_pt_code {
	struct pm_pt_disassembler *disassembler;
	struct pm_pt_block *_Atomic buckets[BUCKET_COUNT];
};

struct pm_error *pm_pt_code_create(struct pm_pt_code **ret)
{
	/* calloc() would touch them all. */
	void *pages = mmap(NULL, sizeof(**ret), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			   -1, 0);

	PM_TRY_ALLOC(pages != MAP_FAILED);
	*ret = pages;
	return pm_pt_disassembler_create(&(*ret)->disassembler);
}

void pm_pt_code_destroy(struct pm_pt_code *code)
{
	if (!code)
		return;
	pm_pt_disassembler_destroy(code->disassembler);
	munmap(code, sizeof(*code));
}

static struct pm_pt_block *find(struct pm_pt_block *block, const uint8_t *bytes, unsigned mode)
{
	while (block && (block->bytes != bytes || block->mode != mode))
		block = block->same_bucket;
	return block;
}

bool pm_pt_code_block(struct pm_pt_code *code, struct pm_bytes bytes, enum pm_pt_mode mode,
		      struct pm_arena *arena, struct pm_pt_block **ret)
{
	struct pm_pt_block *_Atomic *bucket =
		&code->buckets[(uintptr_t)bytes.data / BYTES_PER_BUCKET % BUCKET_COUNT];
	struct pm_pt_block *first = atomic_load_explicit(bucket, memory_order_acquire);

	*ret = find(first, bytes.data, mode);
	if (*ret)
		return true;
	struct pm_pt_block found = {.bytes = bytes.data, .mode = mode, .same_bucket = first};
	uint8_t lengths[PM_PT_BLOCK_LIMIT];

	pm_pt_disassemble(code->disassembler, bytes, &found, lengths);
	if (!found.count)
		return true;
	struct pm_pt_block *block = pm_arena_alloc(arena, sizeof(*block) + found.count);

	if (!block)
		return false;
	*block = found;
	memcpy(block->lengths, lengths, found.count);
	/* Another worker may be first. Walks rely on each other's links, so there is one copy. */
	while (!atomic_compare_exchange_weak(bucket, &first, block)) {
		*ret = find(first, bytes.data, mode);
		if (*ret)
			return true;
		block->same_bucket = first;
	}
	*ret = block;
	return true;
}
