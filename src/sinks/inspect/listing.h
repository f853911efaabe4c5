/* Sinks that watch a recording and print a list of what it holds at the end of the run. */
#pragma once

#include "base/output.h"
#include "pipeline/pipeline.h"
#include "sinks/inspect/json.h"

/* `report --stats`. Each of these borrows the output. */
struct pm_error *pm_stats_plan(struct pm_plan *plan, struct pm_output *output, bool json);

/* Deeper tasks are indented no further, or a long chain of forks would print gigabytes. */
#define PM_TASK_INDENT_LIMIT 1024

struct pm_task_tree_options {
	bool maps, times, json;
};

/* `report --tasks`. */
struct pm_error *pm_task_tree_plan(struct pm_plan *plan, struct pm_output *output,
				   const struct pm_task_tree_options *options);

/* `buildid-list -H`: the files that samples hit. */
struct pm_error *pm_hit_files_plan(struct pm_plan *plan, struct pm_output *output, bool json);

/* `buildid-list`: the ids that the header has. It needs no run. */
struct pm_error *pm_file_ids_text(const struct pm_header *header, bool json, struct pm_buffer *out);

/* What these sinks start with. */
struct pm_listing {
	struct pm_sink sink;
	const struct pm_run *run; /* until `end` returns */
	const struct pm_monitor *monitor;
	struct pm_output *output;
	struct pm_buffer text;
	bool json;
};

static inline struct pm_error *pm_listing_begin(struct pm_sink *sink, const struct pm_run *run)
{
	struct pm_listing *listing = PM_CONTAINER_OF(sink, struct pm_listing, sink);

	listing->run = run;
	listing->monitor = run->monitor;
	return NULL;
}

/* Writes the text out. The monitor first hears that the reading is over, and may cancel. */
static inline struct pm_error *pm_listing_flush(struct pm_listing *listing)
{
	PM_TRY(pm_progress(listing->monitor, 1, 1));
	return pm_output_drain(listing->output, &listing->text);
}

/* Call it between lines, so that a long list takes little memory. */
static inline struct pm_error *pm_listing_flush_if_full(struct pm_listing *listing)
{
	return listing->text.size >= 64 * PM_KIB ? pm_listing_flush(listing) : NULL;
}
