/* The aggregated text that the tools for profile-guided optimization read in place of perf.data. */
#pragma once

#include "sinks/profile/branch_counts.h"
#include "sinks/profile/output_sink.h"

/* The source of each is a struct pm_branch_counts. */
pm_output_writer pm_autofdo_write; /* for create_gcov --profiler=text */
pm_output_writer pm_profgen_write; /* for llvm-profgen --unsymbolized-profile */
pm_output_writer pm_bolt_write;	   /* for perf2bolt -pa */
