/* Labels each sample of a tracepoint with its text. */
#pragma once

#include "sinks/profile/profile.h"
#include "sinks/tracepoint/text.h"

struct pm_trace_labeler {
	struct pm_labeler labeler;
	struct pm_trace_compiler compiler;
	PM_VECTOR(const struct pm_trace_plan *) plans; /* by event; NULL for other kinds */
};

void pm_trace_labeler_init(struct pm_trace_labeler *labeler);

/* For each event in turn, while no worker runs. */
struct pm_error *pm_trace_labeler_add_event(struct pm_trace_labeler *labeler,
					    const struct pm_event *event);

void pm_trace_labeler_free(struct pm_trace_labeler *labeler);
