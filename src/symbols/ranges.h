/* Address ranges that may nest or overlap, searched by address. All zeros is empty. */
#pragma once

#include "base/vector.h"

struct pm_range {
	uint64_t start, end;
	uint64_t reach; /* the highest end in the part of the search tree that this range heads */
	size_t item;	/* the owner's number for it */
};

struct pm_ranges {
	PM_VECTOR(struct pm_range) all;
};

/* Each of these two gives false when memory runs out. */
static inline bool pm_ranges_add(struct pm_ranges *ranges, uint64_t start, uint64_t end,
				 size_t item)
{
	return pm_vector_push(&ranges->all, (struct pm_range){start, end, end, item});
}

/* By start. Equal starts keep their order. */
bool pm_ranges_sort(struct pm_ranges *ranges);

/* Makes sorted ranges ready for searching. */
void pm_ranges_link(struct pm_ranges *ranges);

static inline bool pm_ranges_finish(struct pm_ranges *ranges)
{
	if (!pm_ranges_sort(ranges))
		return false;
	pm_ranges_link(ranges);
	return true;
}

/* Calls `visit` for each range that holds the address, in sorted order. */
void pm_ranges_visit(const struct pm_ranges *ranges, uint64_t address,
		     void (*visit)(void *context, const struct pm_range *range), void *context);

/* Of the ranges that hold the address, the one with the highest item, or NULL. */
const struct pm_range *pm_ranges_find(const struct pm_ranges *ranges, uint64_t address);

void pm_ranges_free(struct pm_ranges *ranges);
