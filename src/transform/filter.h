/*
 * The one stage behind --time, --pid, --tid, --comm, --cpu and --event. It drops samples, and the
 * deferred chains that only dropped samples wait for.
 *
 * Where nothing asks for counter deltas, records leave as they are stored, and what passes must be
 * a recording of its own: a slice. Counters are then rebased so that the samples keep their
 * periods, switches and losses outside the selection go, and so do the task and map records that
 * come after its end.
 */
#pragma once

#include "pipeline/pipeline.h"
#include "transform/selection.h"

struct pm_filter {
	struct pm_transform transform;
	struct pm_selection selection; /* fill it before the first run */
	uint64_t skipped;	       /* samples, in all runs */
};

/* Adds a filter that lets everything through. The plan owns it. */
struct pm_error *pm_filter_plan(struct pm_plan *plan, struct pm_filter **ret);

/* Whether it has a hardware trace. A stream shows one only as it is read. */
bool pm_recording_holds_trace(struct pm_reader *reader);

/* For a slice that would keep such a trace undecoded. */
struct pm_error *pm_filter_refuse_trace(struct pm_reader *reader);
