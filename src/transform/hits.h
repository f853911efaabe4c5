/* Finds the maps that samples have addresses in, at the cost of a compare for most addresses. */
#pragma once

#include "format/sample.h"
#include "system/system.h"

#define PM_HIT_CACHE_SIZE 4096
#define PM_HIT_RECENT_OWNERS 32

/* Set `on_hit`; the rest starts as zeros. */
struct pm_hit_finder {
	/* Called for a process's first hit in a map, and now and then for later ones. */
	struct pm_error *(*on_hit)(struct pm_hit_finder *finder, const struct pm_map *map,
				   const struct pm_record *record,
				   const struct pm_context *context);
	struct pm_known_range {
		uint64_t owner; /* stands for a process and its address spaces */
		uint64_t start, size;
	} known[PM_HIT_CACHE_SIZE];
	/* The last hit in each half of the address space. Most frames are in one of the two. */
	struct pm_recent_hits {
		uint64_t owner;
		uint64_t start[2], size[2];
	} recent[PM_HIT_RECENT_OWNERS];
};

/*
 * For a sample or a deferred chain. Hits are its ip, data address, call chain and branches and, if
 * it has stack memory, every map of its process: any of them may turn up when it is unwound.
 */
struct pm_error *pm_hits_find(struct pm_hit_finder *finder, const struct pm_record *record,
			      const struct pm_context *context);

/* The map that an MMAP or MMAP2 record has just made, or NULL if it made none. */
const struct pm_map *pm_map_made_by(const struct pm_record *record,
				    const struct pm_context *context);
