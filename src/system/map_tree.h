/*
 * Changes to address spaces. A space is the root of an AVL tree whose nodes count their references,
 * so versions share all but the path to a change, and a node with one owner is changed in place.
 * Only one thread may hold, release or change the spaces of a pool.
 */
#pragma once

#include "base/arena.h"
#include "system/address_space.h"

struct pm_address_space {
	struct pm_map map;
	struct pm_address_space *children[2]; /* lower and higher addresses */
	uint32_t references;
	uint32_t height;
};

/* All zeros is empty. */
struct pm_map_pool {
	struct pm_address_space *spare; /* linked by their first child */
	size_t spare_count;
	struct pm_arena arena;
};

/* Takes one more reference, which keeps this version as it is. */
static inline struct pm_address_space *pm_address_space_hold(struct pm_address_space *space)
{
	if (space)
		space->references++;
	return space;
}

void pm_address_space_release(struct pm_map_pool *pool, struct pm_address_space *space);

/* Replaces *space by a version with the map, which trims or splits those that it overlaps. */
struct pm_error *pm_address_space_map(struct pm_map_pool *pool, struct pm_address_space **space,
				      const struct pm_map *map);

/* Replaces *space by a version with nothing from `start` up to `end`. */
struct pm_error *pm_address_space_unmap(struct pm_map_pool *pool, struct pm_address_space **space,
					uint64_t start, uint64_t end);

/* Ends every space of the pool, held or not. */
void pm_map_pool_free(struct pm_map_pool *pool);
