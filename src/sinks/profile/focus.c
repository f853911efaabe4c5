#include "sinks/profile/focus.h"

static struct pm_error *compile(struct pm_pattern *pattern, const char *option, const char *text)
{
	int failure = text ? regcomp(&pattern->expression, text, REG_EXTENDED | REG_NOSUB) : 0;
	char cause[128];

	pattern->is_set = text && !failure;
	if (!failure)
		return NULL;
	regerror(failure, &pattern->expression, cause, sizeof(cause));
	return pm_error_new(PM_ERROR_USAGE, "%s '%s' is not a regular expression: %s", option, text,
			    cause);
}

struct pm_error *pm_focus_compile(struct pm_focus *patterns,
				  const struct pm_profile_options *options)
{
	PM_TRY(compile(&patterns->focus, "--focus", options->focus));
	return compile(&patterns->hide, "--hide", options->hide);
}

void pm_focus_free(struct pm_focus *patterns)
{
	if (patterns->focus.is_set)
		regfree(&patterns->focus.expression);
	if (patterns->hide.is_set)
		regfree(&patterns->hide.expression);
}

static bool matches(const struct pm_pattern *pattern, const char *name)
{
	return name && regexec(&pattern->expression, name, 0, NULL, 0) == 0;
}

/* For each function, whether it matches. NULL means no memory. */
static bool *match_functions(const struct pm_pattern *pattern, const struct pm_profile *profile)
{
	bool *matched = calloc(profile->functions.count + 1, sizeof(*matched));

	for (size_t i = 0; matched && i < profile->functions.count; i++) {
		const struct pm_profile_function *function = &profile->functions.items[i];

		matched[i] = matches(pattern, function->name) ||
			     matches(pattern, profile->modules.items[function->module].short_name);
	}
	return matched;
}

static bool has_match(const struct pm_profile *profile, const struct pm_profile_stack *stack,
		      const bool *matched)
{
	for (size_t i = 0; i < stack->depth; i++) {
		const struct pm_profile_location *location =
			&profile->locations.items[pm_profile_stack_at(stack, i)];

		for (size_t j = 0; j < location->frame_count; j++) {
			if (matched[location->frames[j].function])
				return true;
		}
	}
	return false;
}

static struct pm_error *focus(const struct pm_pattern *pattern, struct pm_profile *profile)
{
	PM_AUTO_FREE bool *matched = match_functions(pattern, profile);
	size_t kept = 0;

	PM_TRY_ALLOC(matched);
	pm_vector_each(stack, &profile->stacks) {
		if (has_match(profile, stack, matched))
			profile->stacks.items[kept++] = *stack;
	}
	profile->stacks.count = kept;
	return NULL;
}

static struct pm_error *hide(const struct pm_pattern *pattern, struct pm_profile *profile)
{
	PM_AUTO_FREE bool *matched = match_functions(pattern, profile);

	PM_TRY_ALLOC(matched);
	pm_vector_each(location, &profile->locations) {
		uint32_t kept = 0;

		for (size_t i = 0; i < location->frame_count; i++) {
			if (!matched[location->frames[i].function])
				location->frames[kept++] = location->frames[i];
		}
		location->frame_count = kept;
	}
	return NULL;
}

struct pm_error *pm_focus_apply(const struct pm_focus *patterns, struct pm_profile *profile)
{
	if (patterns->focus.is_set)
		PM_TRY(focus(&patterns->focus, profile));
	return patterns->hide.is_set ? hide(&patterns->hide, profile) : NULL;
}
