/*
 * Prints a row's call graph. No tree is built: the row's paths are split by their next frame on the
 * way down, so the many branches below the threshold cost next to nothing.
 */
#pragma once

#include "base/parallel_text.h"
#include "sinks/report/rows.h"

/* Paths that have been the same so far. */
struct pm_branch_of_graph {
	struct pm_path *paths;
	uint32_t path_count;
	uint32_t depth; /* the frames that they have passed */
	uint64_t weight, samples;
	const struct pm_place_in_code *place; /* where it parts from its siblings */
};

/* Set the first two, and leave the rest as zeros. */
struct pm_graph_printer {
	struct pm_rows *rows; /* printing uses up a row's paths */
	struct pm_text_part *part;

	const struct pm_row *row;
	uint64_t total;			 /* the weight that the threshold is a share of */
	struct pm_table branch_by_place; /* while paths are split: an index in `branches` */
	/* A stack with the branches of each node on the way down. */
	PM_VECTOR(struct pm_branch_of_graph) branches;
	PM_VECTOR(struct pm_path) moved_paths;
	PM_VECTOR(struct pm_branch_of_graph) leaves;
	struct pm_buffer margin;
};

struct pm_error *pm_graph_print(struct pm_graph_printer *printer, const struct pm_row *row);
void pm_graph_printer_free(struct pm_graph_printer *printer);
