/* The aggregated text that the tools for profile-guided optimization read in place of perf.data. */
#pragma once

#include "sinks/profile/branch_counts.h"
#include "sinks/profile/output_sink.h"

/* The source of each is a struct pm_branch_counts. */
extern const struct pm_output_format pm_autofdo_format; /* for create_gcov --profiler=text */
extern const struct pm_output_format pm_profgen_format; /* llvm-profgen --unsymbolized-profile */
extern const struct pm_output_format pm_bolt_format;	/* perf2bolt -pa */
