/* The resolver's state, for the files that implement it. */
#pragma once

#include "symbols/private.h"

/* That cache is direct-mapped: an entry gives way to the next with the same hash. */
#define PM_MAP_CACHE_SIZE 1024

/* The map is alive as long as a context with the same serial is. */
struct pm_cached_map {
	uint64_t maps_serial;
	uint64_t start, size;
	uint64_t shift; /* from an address to a site's offset */
	const struct pm_address_space *space;
	const struct pm_map *map;
	const struct pm_binary *binary;
};

/* What a resolver knows of one binary. Each table is by offset. */
struct pm_binary_cache {
	const struct pm_binary *binary; /* NULL until it is met */
	struct pm_table rules;
	struct pm_table locations[PM_SITE_KINDS];
	/* Whether a site has a symbol is found out late: the caller may never want symbols. */
	struct pm_table sample_counts;
};

struct pm_resolver {
	struct pm_symbolizer *symbolizer;
	size_t max_stack;
	PM_VECTOR(struct pm_frame) frames;
	struct pm_symbols_totals totals;

	PM_VECTOR(struct pm_binary_cache) binaries; /* by index */
	size_t cached_count;			    /* in all their tables */
	struct pm_interner rules;		    /* the few distinct ones */

	struct pm_cached_map kernel; /* the kernel's own */
	struct pm_cached_map maps[PM_MAP_CACHE_SIZE];
};

/* The pointer holds until the next call. NULL means no memory. */
struct pm_binary_cache *pm_resolver_add_binary(struct pm_resolver *resolver,
					       const struct pm_binary *binary);

PM_INLINE struct pm_binary_cache *pm_resolver_cache(struct pm_resolver *resolver,
						    const struct pm_binary *binary)
{
	if (PM_LIKELY(binary->index < resolver->binaries.count &&
		      resolver->binaries.items[binary->index].binary))
		return &resolver->binaries.items[binary->index];
	return pm_resolver_add_binary(resolver, binary);
}

/* For a rule that is not in the cache. NULL means no memory. */
const struct pm_unwind_rule *pm_resolver_add_rule(struct pm_resolver *resolver,
						  struct pm_binary_cache *cache, uint64_t offset);

/* Each of these gives false when memory runs out. */

/* Fills in the site and the map of a frame that has the rest. */
bool pm_resolver_place(struct pm_resolver *resolver, const struct pm_context *context,
		       uint64_t time, struct pm_frame *frame);

/* Counts a sample by its first frame. */
bool pm_resolver_count(struct pm_resolver *resolver, const struct pm_site *site);
