/* Which samples a user asked for, parsed from the text that perf's options take. */
#pragma once

#include "base/error.h"
#include "base/intern.h"

enum pm_criterion {
	PM_BY_TIME,
	PM_BY_PID,
	PM_BY_TID,
	PM_BY_CPU,
	PM_BY_COMM,
	PM_BY_EVENT,
};

/* Both ends are inside. */
struct pm_range {
	uint64_t first, last;
};

/* Ranges that are sorted and apart. */
struct pm_number_set {
	PM_VECTOR(struct pm_range) ranges;
};

/* A part of the time from a recording's first sample (0) to its last (1). */
struct pm_share {
	double start, end;
};

/* All zeros selects everything. A sample must meet every criterion that is not empty. */
struct pm_selection {
	struct pm_number_set times; /* in nanoseconds */
	PM_VECTOR(struct pm_share) shares;
	struct pm_number_set pids, tids, cpus; /* as uint32_t */
	struct pm_interner comms;
	struct pm_interner event_patterns;
};

/* Adds to what the criterion already lets through. */
struct pm_error *pm_selection_add(struct pm_selection *selection, enum pm_criterion criterion,
				  const char *text);

void pm_selection_free(struct pm_selection *selection);

/* Adds the selected times to `times`, for a recording whose samples cover `span`. */
struct pm_error *pm_selection_times(const struct pm_selection *selection, struct pm_range span,
				    struct pm_number_set *times);

/* "cycles" matches "cycles:P" and "cpu_core/cycles/"; the shell's wildcards work too. */
bool pm_event_name_matches(const char *pattern, const char *name);

/* An empty set stands for no criterion, so it lets every number through. */
PM_INLINE bool pm_number_set_allows(const struct pm_number_set *set, uint64_t number)
{
	const struct pm_range *range = set->ranges.items;

	if (!set->ranges.count)
		return true;
	for (size_t count = set->ranges.count; count > 1; count -= count / 2) {
		if (range[count / 2].first <= number)
			range += count / 2;
	}
	return range->first <= number && number <= range->last;
}
