/* What a rewrite leaves out once a hardware trace is decoded. */
#pragma once

#include "transform/edit.h"

/* Removes the trace and the records that describe it. */
struct pm_error *pm_trace_removal_create(struct pm_edit **ret);

/*
 * Removes the recording's own events too, with their samples and the context switches. The records
 * that stay are given to the first decoded event. The transform goes after the decoder and the edit
 * into the same plan's perf.data sink.
 */
struct pm_error *pm_strip_transform_create(struct pm_transform **ret);
struct pm_error *pm_strip_edit_create(struct pm_edit **ret);
