#include "itrace/pt/paths.h"

#define FIRST_CACHE_SIZE (128 * PM_KIB)
#define TOLERABLE_BYTES_PER_MISS 256
#define CACHE_LINE_SIZE 64
#define KEY_BITS 7
#define MODE_BITS 2
#define SERIAL_BITS (32 - KEY_BITS - MODE_BITS)
#define PATH_LIMIT 128 /* instructions, after which no block is added */
#define COUNTED_BLOCK_LIMIT 31
#define DISTANCE_LIMIT (INT32_C(1) << 30)

/* Misses in a cache that has been filled are for want of room. */
static bool is_cramped(const struct pm_pt_paths *paths, size_t trace_size)
{
	return paths->misses > paths->cache_size / sizeof(struct pm_pt_path) &&
	       paths->recent_misses > trace_size / TOLERABLE_BYTES_PER_MISS;
}

static bool renew_cache(struct pm_pt_paths *paths, size_t size)
{
	unsigned bits = 63 - __builtin_clzll(size / sizeof(*paths->cache));

	free(paths->cache);
	paths->cache_size = sizeof(*paths->cache) << bits;
	paths->cache =
		aligned_alloc(CACHE_LINE_SIZE, PM_ROUND_UP(paths->cache_size, CACHE_LINE_SIZE));
	paths->hash_shift = 32 - bits;
	paths->misses = 0;
	paths->epoch = UINT64_MAX; /* the first view clears the cache */
	return paths->cache;
}

bool pm_pt_paths_prepare(struct pm_pt_paths *paths, size_t trace_size)
{
	bool grows = 2 * paths->cache_size <= paths->cache_limit && is_cramped(paths, trace_size);

	paths->recent_misses = 0;
	if (!paths->cache || grows)
		return renew_cache(paths, paths->cache ? 2 * paths->cache_size : FIRST_CACHE_SIZE);
	/*
	 * Other jobs have had the core since. Each look-up waits for the one before, so fetching
	 * all in a row is cheaper than fetching a part on demand.
	 */
	if (paths->cache_size / CACHE_LINE_SIZE <= 2 * trace_size)
		for (size_t at = 0; at < paths->cache_size; at += CACHE_LINE_SIZE)
			__builtin_prefetch((const char *)paths->cache + at, 0, 2);
	return true;
}

void pm_pt_paths_free(struct pm_pt_paths *paths)
{
	pm_arena_free(&paths->blocks);
	free(paths->cache);
}

void pm_pt_paths_set_view(struct pm_pt_paths *paths, const struct pm_context *context,
			  enum pm_pt_mode mode)
{
	if (paths->epoch != context->maps_serial >> SERIAL_BITS) {
		paths->epoch = context->maps_serial >> SERIAL_BITS;
		memset(paths->cache, 0, paths->cache_size);
	}
	paths->context = context;
	paths->mode = mode;
	paths->view = (uint32_t)(context->maps_serial << MODE_BITS | mode) << KEY_BITS;
	paths->map = NULL;
	paths->code.size = 0;
}

static bool is_in_map(const struct pm_map *map, uint64_t ip)
{
	return map && ip >= map->start && ip < map->end;
}

static void find_code(struct pm_pt_paths *paths, uint64_t ip)
{
	const struct pm_trace *trace = paths->setup->trace;
	const struct pm_context *context = paths->context;

	paths->code_start = ip;
	paths->code.size = 0;
	paths->map = pm_address_space_find(
		ip < trace->kernel_start ? context->user : context->kernel, ip);
	if (!paths->map || paths->mode == PM_PT_MODE_GUEST)
		return;
	const struct pm_binary *binary = pm_binary_of(trace->symbolizer, paths->map);

	paths->failed |= !binary;
	if (binary)
		paths->code = pm_binary_code(binary, paths->map, ip);
	if (!paths->code.size)
		paths->missing = binary;
}

struct pm_pt_block *pm_pt_paths_block(struct pm_pt_paths *paths, uint64_t ip)
{
	struct pm_pt_block *block = NULL;

	paths->missing = NULL;
	if (ip - paths->code_start >= paths->code.size)
		find_code(paths, ip);
	size_t skip = ip - paths->code_start;

	if (paths->code.size &&
	    !pm_pt_code_block(paths->setup->code,
			      (struct pm_bytes){paths->code.data + skip, paths->code.size - skip},
			      paths->mode, &paths->blocks, &block))
		paths->failed = true;
	return block;
}

/* Other processes share the link, so it is made only where the file has the same distance. */
static struct pm_pt_block *follow(struct pm_pt_paths *paths, struct pm_pt_block *block, bool taken,
				  uint64_t target)
{
	struct pm_pt_block *next = pm_pt_block_next(block, taken);

	if (!is_in_map(paths->map, target))
		return NULL;
	if (next)
		return next;
	next = pm_pt_paths_block(paths, target);
	if (!next || (uintptr_t)next->bytes != (uintptr_t)block->bytes + block->distance[taken])
		return NULL;
	atomic_store_explicit(&block->next[taken], next, memory_order_release);
	return next;
}

/* A path holds one open call, and a return must have a bit that says "taken", or no bit. */
static bool fits(const struct pm_pt_block *block, unsigned bits, bool in_call)
{
	switch (block->exit) {
	case PM_PT_EXIT_CONDITION:
		return bits != PM_PT_NO_BITS;
	case PM_PT_EXIT_RETURN:
		return bits == PM_PT_NO_BITS ? !in_call : pm_pt_take_bit(&bits);
	case PM_PT_EXIT_CALL:
	case PM_PT_EXIT_INDIRECT_CALL:
		return !in_call;
	default:
		return true;
	}
}

/* Adds a block that fits. Gives the next one, or NULL if the path must end. */
static struct pm_pt_block *extend(struct pm_pt_paths *paths, struct pm_pt_path *path,
				  struct pm_pt_block *block, struct pm_pt_block **caller)
{
	unsigned bits = path->bits_left;
	bool had_bits = bits != PM_PT_NO_BITS, taken = block->exit != PM_PT_EXIT_NONE;

	if (block->exit == PM_PT_EXIT_CONDITION || (block->exit == PM_PT_EXIT_RETURN && had_bits))
		taken = pm_pt_take_bit(&bits);
	path->bits_left = bits;
	path->instructions += block->count;
	path->branches += taken;
	if (block->exit == PM_PT_EXIT_CALL || block->exit == PM_PT_EXIT_INDIRECT_CALL) {
		*caller = block;
		path->return_address = path->end + block->distance[0];
		path->effects = PM_PT_PATH_PUSHES;
	}
	if (block->exit == PM_PT_EXIT_RETURN && *caller) {
		block = PM_TAKE(*caller);
		taken = false;
		path->end = path->return_address;
		path->effects = 0;
	} else if (block->exit >= PM_PT_EXIT_RETURN) {
		path->effects |= block->exit == PM_PT_EXIT_RETURN ? PM_PT_PATH_POPS : 0;
		if (block->exit != PM_PT_EXIT_RETURN || !had_bits)
			path->effects |= PM_PT_PATH_NEEDS_TARGET;
		return NULL;
	} else {
		path->end += block->distance[taken];
	}
	if ((had_bits && bits == PM_PT_NO_BITS) || path->instructions >= PATH_LIMIT ||
	    llabs(path->end) >= DISTANCE_LIMIT)
		return NULL;
	block = follow(paths, block, taken, path->ip + path->end);
	return block && llabs(block->distance[1]) < DISTANCE_LIMIT ? block : NULL;
}

bool pm_pt_paths_fetch(struct pm_pt_paths *paths, uint64_t ip, unsigned bits,
		       struct pm_pt_path pair[2])
{
	if (pair[1].ip == ip && pair[1].key == (paths->view | bits)) {
		PM_SWAP(pair[0], pair[1]);
		return true;
	}
	struct pm_pt_block *block = pm_pt_paths_block(paths, ip), *caller = NULL;

	if (!block || !fits(block, bits, false))
		return false;
	struct pm_pt_path path = {
		.ip = ip, .first = block, .key = paths->view | bits, .bits_left = bits};
	unsigned blocks = 0;

	do {
		block = extend(paths, &path, block, &caller);
		blocks++;
	} while (block && fits(block, path.bits_left, caller));
	path.blocks = blocks <= COUNTED_BLOCK_LIMIT ? blocks : 0;
	paths->misses++;
	paths->recent_misses++;
	pair[1] = pair[0];
	pair[0] = path;
	return true;
}
