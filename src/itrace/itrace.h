/* The stage that turns a hardware trace into ordinary samples. */
#pragma once

#include "itrace/options.h"
#include "pipeline/sink.h"

struct pm_symbols;

/*
 * With `is_required`, a trace that cannot be decoded at all is an error, not a warning. A recording
 * without a trace passes unchanged. `symbols` must outlive the transform.
 */
struct pm_error *pm_itrace_create(const struct pm_itrace_options *options, bool is_required,
				  struct pm_symbols *symbols, struct pm_transform **ret);
