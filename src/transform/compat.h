/* Makes what the newest perf records readable by perf 6.1. */
#pragma once

#include "pipeline/pipeline.h"
#include "transform/edit.h"

/*
 * Adds the stages that this recording needs to the plan, and gives the edit for the sink.
 * `is_pipe` says that the output is in pipe format, where unknown features are in the way.
 */
struct pm_error *pm_compat_plan(struct pm_plan *plan, const struct pm_header *header, bool is_pipe,
				struct pm_edit **ret);
