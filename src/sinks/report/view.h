/* A profile as a report's options see it: which threads, and which places, count as the same. */
#pragma once

#include "sinks/report/columns.h"

/* Set the first five, and leave the rest as zeros. */
struct pm_view {
	const struct pm_profile *profile;
	const struct pm_report_options *options;
	bool children;	   /* a row sums the stacks that pass through it too */
	bool caller_first; /* the order of frames in a call graph */
	bool is_unwound;   /* user frames come from copies of the stack */

	/* Each location's frames, innermost first, and then the location as a sample's ip. */
	PM_VECTOR(struct pm_place_in_code) places;
	uint32_t *first_place; /* by location, and one more for the end */
	/* Those that the sort keys cannot tell apart have the same class. */
	uint32_t *thread_classes, *place_classes;
	/* For each thread, the one of its class whose name a row shows. */
	uint32_t *named_threads;
	/* For each place, the first one that is the same node in a call graph. */
	uint32_t *graph_places;
};

struct pm_error *pm_view_build(struct pm_view *view);
void pm_view_free(struct pm_view *view);

/* The symbol that was sampled, with the line of the innermost frame. */
static inline uint32_t pm_view_sampled_place(const struct pm_view *view, uint32_t location)
{
	return view->first_place[location + 1] - 1;
}

/* The filters let a stack through if they do both its thread and its leaf. */
bool pm_view_selects_thread(const struct pm_view *view, uint32_t thread);
bool pm_view_selects_leaf(const struct pm_view *view, uint32_t location);
