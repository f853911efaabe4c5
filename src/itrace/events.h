/* The events that decoded samples belong to. */
#pragma once

#include "itrace/trace.h"

/* Adds the events that the options ask for to the header. */
struct pm_error *pm_trace_add_events(struct pm_trace *trace, uint64_t instruction_period,
				     bool has_power_packets);
