#include "itrace/pt/paths.h"

#define KEY_BITS 7
#define MODE_BITS 2
#define SERIAL_BITS (32 - KEY_BITS - MODE_BITS)
#define PATH_LIMIT 128 /* instructions, after which no block is added */
#define DISTANCE_LIMIT (INT32_C(1) << 30)

void pm_pt_paths_set_view(struct pm_pt_paths *paths, const struct pm_context *context,
			  enum pm_pt_mode mode)
{
	if (paths->epoch != context->maps_serial >> SERIAL_BITS) {
		paths->epoch = context->maps_serial >> SERIAL_BITS;
		memset(paths->cache, 0, sizeof(paths->cache));
	}
	paths->context = context;
	paths->mode = mode;
	paths->view = (uint32_t)(context->maps_serial << MODE_BITS | mode) << KEY_BITS;
	paths->map = NULL;
}

static bool is_in_map(const struct pm_map *map, uint64_t ip)
{
	return map && ip >= map->start && ip < map->end;
}

struct pm_pt_block *pm_pt_paths_block(struct pm_pt_paths *paths, uint64_t ip)
{
	const struct pm_trace *trace = paths->setup->trace;
	const struct pm_context *context = paths->context;
	struct pm_pt_block *block = NULL;

	paths->missing = NULL;
	if (paths->mode == PM_PT_MODE_GUEST)
		return NULL;
	if (!is_in_map(paths->map, ip))
		paths->map = pm_address_space_find(
			ip < trace->kernel_start ? context->user : context->kernel, ip);
	if (!paths->map)
		return NULL;
	const struct pm_binary *binary = pm_binary_of(trace->symbolizer, paths->map);
	struct pm_bytes bytes =
		binary ? pm_binary_code(binary, paths->map, ip) : (struct pm_bytes){0};

	if (!bytes.size)
		paths->missing = binary;
	if (!binary || (bytes.size && !pm_pt_code_block(paths->setup->code, bytes, paths->mode,
							&paths->blocks, &block)))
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

bool pm_pt_paths_build(struct pm_pt_paths *paths, uint64_t ip, unsigned bits,
		       struct pm_pt_path *path)
{
	struct pm_pt_block *block = pm_pt_paths_block(paths, ip), *caller = NULL;

	if (!block || !fits(block, bits, false))
		return false;
	*path = (struct pm_pt_path){
		.ip = ip, .first = block, .key = paths->view | bits, .bits_left = bits};
	do
		block = extend(paths, path, block, &caller);
	while (block && fits(block, path->bits_left, caller));
	return true;
}
