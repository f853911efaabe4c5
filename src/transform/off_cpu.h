/* Turns context switches into waits. */
#pragma once

#include "pipeline/sink.h"

/*
 * Each sched_switch sample is held until its thread runs again, and then passed on with the
 * nanoseconds between the two as its period. Other samples are dropped.
 */
struct pm_error *pm_off_cpu_transform_create(struct pm_transform **ret);
