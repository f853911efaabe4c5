/* The Intel PT decoder. */
#pragma once

#include "itrace/trace.h"

/* Whether the trace has times that can be put on perf's clock. */
bool pm_pt_has_time(const struct pm_trace *trace);

/* Adds the decoded events to the header. *ret is set even when it fails. */
struct pm_error *pm_pt_decoder_create(struct pm_trace *trace, struct pm_trace_decoder **ret);
