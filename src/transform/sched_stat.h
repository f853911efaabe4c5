/*
 * `inject -s`: each sched:sched_stat_* sample becomes its task's last sched:sched_switch sample,
 * with the time and the period of the former. Stacks then weigh as much as the wait that followed.
 */
#pragma once

#include "pipeline/pipeline.h"

struct pm_error *pm_sched_stat_plan(struct pm_plan *plan);
