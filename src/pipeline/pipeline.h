/* Joins the stages that the sinks need, and runs them. */
#pragma once

#include "pipeline/sink.h"

/* All zeros is an empty plan with the defaults. It owns its transforms and sinks. */
struct pm_plan {
	PM_VECTOR(struct pm_transform *) transforms;
	PM_VECTOR(struct pm_sink *) sinks;
	unsigned needs;	      /* beyond those of the two lists */
	unsigned threads;     /* 0: one for each CPU */
	size_t memory_budget; /* for ordering; 0: the default. It never changes a result. */
	struct pm_monitor monitor;
};

/* Each takes over its argument, even when it fails. */
struct pm_error *pm_plan_add_transform(struct pm_plan *plan, struct pm_transform *transform);
struct pm_error *pm_plan_add_sink(struct pm_plan *plan, struct pm_sink *sink);

/* Sends a recording through the plan. Call it for each input, then pm_plan_finish(). */
struct pm_error *pm_plan_run(struct pm_plan *plan, struct pm_reader *reader);

/* Finishes every sink, and only then publishes them. */
struct pm_error *pm_plan_finish(struct pm_plan *plan);

void pm_plan_free(struct pm_plan *plan);
