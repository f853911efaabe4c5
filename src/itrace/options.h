/* What to make of a hardware trace: the letters of --itrace. */
#pragma once

#include "base/error.h"

#define PM_ITRACE_STACK_LIMIT 1024

enum pm_period_unit {
	PM_PERIOD_NANOSECONDS,
	PM_PERIOD_TICKS,
	PM_PERIOD_INSTRUCTIONS,
};

struct pm_itrace_options {
	bool instructions;
	enum pm_period_unit unit;
	uint64_t period;      /* 0: every instruction */
	unsigned branch_flow; /* a branch with any of these bits of enum pm_flow is a sample */
	bool transactions, ptwrites, power;
	bool errors, hide_overflows, hide_losses;
	unsigned chain_size, branch_stack_size; /* 0: none */
	uint64_t skip;
	unsigned quickness; /* 1: only the addresses in the trace; 2: only those at sync points */
	bool timeless;
};

/* NULL and "" give the default, "ibxwpe". */
struct pm_error *pm_itrace_options_parse(const char *letters, struct pm_itrace_options *options);
