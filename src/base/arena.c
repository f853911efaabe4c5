#include "base/arena.h"

#define FIRST_BLOCK_SIZE (4 * PM_KIB)
#define LARGEST_BLOCK_SIZE (256 * PM_KIB)

struct pm_arena_block {
	struct pm_arena_block *older;
	size_t size;
	_Alignas(8) uint8_t data[];
};

void *pm_arena_alloc(struct pm_arena *arena, size_t size)
{
	struct pm_arena_block *block = arena->blocks;

	if (size > PTRDIFF_MAX / 2)
		return NULL;
	size = PM_ROUND_UP(size, 8);
	if (!block || size > block->size - arena->used) {
		size_t usual =
			block ? PM_MIN(2 * block->size, LARGEST_BLOCK_SIZE) : FIRST_BLOCK_SIZE;
		size_t block_size = PM_MAX(size, usual);

		block = malloc(sizeof(*block) + block_size);
		if (!block)
			return NULL;
		block->older = arena->blocks;
		block->size = block_size;
		*arena = (struct pm_arena){.blocks = block};
	}
	arena->used += size;
	return block->data + arena->used - size;
}

char *pm_arena_copy(struct pm_arena *arena, struct pm_bytes bytes)
{
	char *copy = pm_arena_alloc(arena, bytes.size + 1);

	if (!copy)
		return NULL;
	if (bytes.size)
		memcpy(copy, bytes.data, bytes.size);
	copy[bytes.size] = '\0';
	return copy;
}

void pm_arena_reset(struct pm_arena *arena)
{
	while (arena->blocks && arena->blocks->older) {
		struct pm_arena_block *older = arena->blocks->older;

		arena->blocks->older = older->older;
		free(older);
	}
	arena->used = 0;
}

void pm_arena_free(struct pm_arena *arena)
{
	pm_arena_reset(arena);
	free(PM_TAKE(arena->blocks));
}
