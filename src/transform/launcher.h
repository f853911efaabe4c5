/*
 * Takes out what a launcher did before it became the workload, so that the recording starts at the
 * workload's own exec, as it would have without one.
 */
#pragma once

#include "pipeline/pipeline.h"

/* Nothing is dropped unless the first exec in the recording is that of a file of this name. */
struct pm_error *pm_launcher_filter_plan(struct pm_plan *plan, const char *file_name);
