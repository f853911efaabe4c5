/* The rows of one table: the stacks of an event, or of a group of events, summed by sort key. */
#pragma once

#include "sinks/report/stacks.h"

struct pm_sums {
	uint64_t weight, samples; /* of the stacks that end in a row */
	uint64_t with_children;	  /* the weight of all that pass through it */
};

/* The frames of a stack that a row's call graph shows, as a range of pm_rows.frames. */
struct pm_path {
	uint32_t next, end;
	uint32_t stack; /* of the first member */
};

struct pm_row {
	uint32_t index; /* in order of first appearance */
	uint32_t thread, place;
	uint32_t depth; /* of the longest path */
	uint32_t first_path, path_count;
};

/* Set the first four, and leave the rest as zeros. */
struct pm_rows {
	const struct pm_view *view;
	const struct pm_event_stacks *members; /* those with samples; the first has the graphs */
	size_t member_count;
	bool has_graphs;

	PM_VECTOR(struct pm_row) list;
	struct pm_sums *sums; /* by row index, and then by member */
	uint32_t *frames;     /* graph places, stack after stack */
	struct pm_path *paths;
};

struct pm_error *pm_rows_build(struct pm_rows *rows);
/* Puts the list in the order to print. */
struct pm_error *pm_rows_sort(struct pm_rows *rows);
void pm_rows_free(struct pm_rows *rows);

static inline const struct pm_sums *pm_row_sums(const struct pm_rows *rows,
						const struct pm_row *row)
{
	return &rows->sums[row->index * rows->member_count];
}

static inline struct pm_subject pm_row_subject(const struct pm_rows *rows, const struct pm_row *row)
{
	const struct pm_view *view = rows->view;

	return (struct pm_subject){&view->profile->threads.items[view->named_threads[row->thread]],
				   &view->places.items[row->place]};
}

static inline double pm_percent(uint64_t part, uint64_t whole)
{
	return whole ? 100 * (double)part / (double)whole : 0;
}
