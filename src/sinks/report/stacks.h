/*
 * The stacks that the filters let through, by event. Those that differ only in ways that the report
 * does not show, such as the instruction within a function, are summed first.
 */
#pragma once

#include "sinks/report/view.h"

struct pm_report_stack {
	uint64_t weight, samples;
	const struct pm_profile_stack *example;
};

struct pm_event_stacks {
	uint32_t event;
	PM_VECTOR(struct pm_report_stack) stacks;
	uint64_t weight, samples; /* what its percentages are of */
};

/* `events` starts as zeros, with an item for each of the profile's. The caller frees the stacks. */
struct pm_error *pm_report_stacks_sum(const struct pm_view *view, struct pm_event_stacks *events);
