/* --focus and --hide. */
#pragma once

#include <regex.h>

#include "sinks/profile/profile.h"

struct pm_pattern {
	bool is_set;
	regex_t expression;
};

/* All zeros selects everything. */
struct pm_selection {
	struct pm_pattern focus, hide;
};

struct pm_error *pm_selection_compile(struct pm_selection *selection,
				      const struct pm_profile_options *options);
void pm_selection_free(struct pm_selection *selection);

/* Drops the stacks that are out of focus, and then the hidden frames of those that are left. */
struct pm_error *pm_selection_apply(const struct pm_selection *selection,
				    struct pm_profile *profile);
