/* The resolver's state, for the files that implement it. */
#pragma once

#include "symbols/private.h"

/* The caches are direct-mapped: an entry gives way to the next with the same hash. */
#define PM_MAP_CACHE_SIZE 1024
#define PM_SITE_CACHE_SIZE 16384

/* The map is alive as long as a context with the same serial is. */
struct pm_cached_map {
	uint64_t maps_serial;
	uint64_t start, size;
	uint64_t shift; /* from an address to a site's offset */
	const struct pm_address_space *space;
	const struct pm_map *map;
	const struct pm_binary *binary;
};

struct pm_cached_site {
	const struct pm_binary *binary;
	uint64_t offset;
	const void *value;
};

struct pm_resolver {
	struct pm_symbolizer *symbolizer;
	size_t max_stack;
	PM_VECTOR(struct pm_frame) frames;
	struct pm_symbols_totals totals;
	PM_VECTOR(struct pm_sample_counts) counts; /* by the index of the binary */

	struct pm_cached_map kernel; /* the kernel's own */
	struct pm_cached_map maps[PM_MAP_CACHE_SIZE];
	struct pm_cached_site rules[PM_SITE_CACHE_SIZE];
	struct pm_cached_site locations[PM_SITE_KINDS][PM_SITE_CACHE_SIZE];
};

PM_INLINE struct pm_cached_site *pm_site_slot(struct pm_cached_site *cache,
					      const struct pm_binary *binary, uint64_t offset)
{
	return &cache[pm_hash_word(offset + ((uintptr_t)binary << 16)) % PM_SITE_CACHE_SIZE];
}

/* Each of these gives false when memory runs out. */

/* Fills in the site and the map of a frame that has the rest. */
bool pm_resolver_place(struct pm_resolver *resolver, const struct pm_context *context,
		       uint64_t time, struct pm_frame *frame);

/* Counts a sample by its first frame. */
bool pm_resolver_count(struct pm_resolver *resolver, const struct pm_site *site);
