/* --focus and --hide. */
#pragma once

#include <regex.h>

#include "sinks/profile/profile.h"

struct pm_pattern {
	bool is_set;
	regex_t expression;
};

/* All zeros selects everything. */
struct pm_focus {
	struct pm_pattern focus, hide;
};

struct pm_error *pm_focus_compile(struct pm_focus *patterns,
				  const struct pm_profile_options *options);
void pm_focus_free(struct pm_focus *patterns);

/* Drops the stacks that are out of focus, and then the hidden frames of those that are left. */
struct pm_error *pm_focus_apply(const struct pm_focus *patterns, struct pm_profile *profile);
