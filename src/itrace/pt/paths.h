/*
 * A walk's view of the traced task's code. It remembers where an address and a few TNT bits lead,
 * so most packets cost one look-up, however many blocks they pass.
 */
#pragma once

#include "base/hash.h"
#include "itrace/pt/chunk.h"

#define PM_PT_NO_BITS 1 /* a TNT value with only its leading 1 */

/* What a path leaves to its caller. */
enum {
	PM_PT_PATH_PUSHES = 1 << 0,	  /* it ends inside a call that it made */
	PM_PT_PATH_POPS = 1 << 1,	  /* it ends in a return from an earlier call */
	PM_PT_PATH_NEEDS_TARGET = 1 << 2, /* it ends in a branch that takes a TIP */
};

/* Distances are from `ip`. */
struct pm_pt_path {
	uint64_t ip;
	const struct pm_pt_block *first;
	uint32_t key; /* the view and the bits */
	int32_t end, return_address;
	uint8_t instructions, branches;
	uint8_t bits_left;
	uint8_t effects : 3;
	uint8_t blocks : 5; /* 0 if there are more than fit */
};

/* Set `setup` and `cache_limit`, and leave the rest as zeros. */
struct pm_pt_paths {
	/* Two paths with the same hash share a cache line, the later used first. */
	struct pm_pt_path (*cache)[2];
	unsigned hash_shift;
	size_t cache_size, cache_limit; /* in bytes */
	size_t misses, recent_misses;	/* at this size; in the last walk */
	const struct pm_pt_setup *setup;
	struct pm_arena blocks;
	const struct pm_context *context;
	enum pm_pt_mode mode;
	uint32_t view; /* stands for the maps and the mode */
	uint64_t epoch;
	const struct pm_map *map;	 /* of the last look-up */
	const struct pm_binary *missing; /* if that found a map without code */
	uint64_t code_start; /* the address of some code of that map, which is at hand */
	struct pm_bytes code;
	bool failed; /* memory ran out */
	atomic_bool is_claimed;
	PM_CACHE_PADDING;
};

/* Gets ready to walk this many bytes of trace. False means no memory. */
bool pm_pt_paths_prepare(struct pm_pt_paths *paths, size_t trace_size);
void pm_pt_paths_free(struct pm_pt_paths *paths);

void pm_pt_paths_set_view(struct pm_pt_paths *paths, const struct pm_context *context,
			  enum pm_pt_mode mode);

/* NULL if there is no code at the address. */
struct pm_pt_block *pm_pt_paths_block(struct pm_pt_paths *paths, uint64_t ip);

/* Makes the path the first of the pair. Fails if there is no code, or it does not fit the bits. */
bool pm_pt_paths_fetch(struct pm_pt_paths *paths, uint64_t ip, unsigned bits,
		       struct pm_pt_path pair[2]);

/* `bits` are at most six. With none, the path leads towards a branch that takes a TIP. */
PM_INLINE const struct pm_pt_path *pm_pt_paths_find(struct pm_pt_paths *paths, uint64_t ip,
						    unsigned bits)
{
	uint32_t key = paths->view | bits;
	uint32_t hash = (uint32_t)ip * UINT32_C(0x9e3779b1) + key * UINT32_C(0x85ebca6b);
	struct pm_pt_path *path = paths->cache[hash >> paths->hash_shift];

	if (PM_LIKELY(path->ip == ip && path->key == key))
		return path;
	return pm_pt_paths_fetch(paths, ip, bits, path) ? path : NULL;
}

/* Removes the oldest bit of a TNT value that has one. */
PM_INLINE bool pm_pt_take_bit(unsigned *bits)
{
	unsigned below = 1U << (30 - __builtin_clz(*bits));
	bool taken = *bits & below;

	*bits = below | (*bits & (below - 1));
	return taken;
}
