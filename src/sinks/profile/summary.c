#include "sinks/profile/summary.h"

bool pm_summary_shows_event(const struct pm_summary *summary, const struct pm_profile_event *event)
{
	return event->samples && (!summary->compares || event->inputs > 1);
}

uint32_t pm_summary_choose_event(const struct pm_summary *summary, const struct pm_output *output)
{
	const struct pm_profile_event *chosen = NULL;
	size_t others = 0;

	pm_vector_each(event, &summary->profile->events) {
		if (!pm_summary_shows_event(summary, event))
			continue;
		others += chosen != NULL;
		chosen = chosen ?: event;
	}
	if (others)
		pm_warn(summary->monitor,
			"%s holds one event, so it has %s, the first of %zu with samples; --event "
			"chooses another",
			output->name, chosen->name, others + 1);
	return chosen ? chosen - summary->profile->events.items : 0;
}

void pm_summary_title(const struct pm_summary *summary, struct pm_buffer *title)
{
	const struct pm_profile *profile = summary->profile;

	pm_buffer_text(title, profile->inputs.items[0]);
	if (profile->inputs.count == 2)
		pm_buffer_printf(title, " %s %s", summary->compares ? "to" : "and",
				 profile->inputs.items[1]);
	else if (profile->inputs.count > 2)
		pm_buffer_printf(title, " and %zu more", profile->inputs.count - 1);
}

const char *pm_summary_unit(const struct pm_summary *summary, const struct pm_profile_event *event)
{
	if (summary->profile->weight == PM_WEIGHT_SAMPLES)
		return "samples";
	return event->is_time ? "ns" : "events";
}

/* The first event with samples on one side of a comparison, or NULL. */
static const char *sampled_event(const struct pm_summary *summary, size_t side)
{
	pm_vector_each(stack, &summary->profile->stacks) {
		if (pm_summary_side(summary, stack) == side)
			return summary->profile->events.items[stack->event].name;
	}
	return NULL;
}

static bool shows_any_event(const struct pm_summary *summary)
{
	pm_vector_each(event, &summary->profile->events) {
		if (pm_summary_shows_event(summary, event))
			return true;
	}
	return false;
}

/* All of a cost can go, as under --focus, but a filter like --pid also fits one side alone. */
static struct pm_error *check_sides(const struct pm_summary *summary)
{
	const char *const *inputs = summary->profile->inputs.items;
	const char *before = sampled_event(summary, 0), *after = sampled_event(summary, 1);

	if (!shows_any_event(summary))
		return pm_error_new(
			PM_ERROR_USAGE, "the two have no event in common: %s has %s, and %s has %s",
			inputs[0], before ?: "no samples", inputs[1], after ?: "no samples");
	if (!before || !after)
		pm_warn(summary->monitor, "%s has no samples, or none is selected",
			inputs[before != NULL]);
	return NULL;
}

/* An empty picture, or an empty table of changes, would pass for an answer. */
static struct pm_error *check_events(const struct pm_summary *summary)
{
	PM_AUTO(pm_buffer_free) struct pm_buffer title = {0};

	if (summary->profile->stacks.count)
		return summary->compares ? check_sides(summary) : NULL;
	pm_summary_title(summary, &title);
	return pm_error_new(PM_ERROR_USAGE, "%s: there are no samples, or none is selected",
			    pm_buffer_string(&title));
}

struct pm_error *pm_summary_write(const void *source, struct pm_output *output)
{
	const struct pm_summary *summary = source;

	PM_TRY(check_events(summary));
	return summary->format->write(summary, output);
}
