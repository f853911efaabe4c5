/* The outputs that are made from a profile. */
#pragma once

#include "sinks/profile/output_sink.h"
#include "sinks/profile/profile.h"

/* What to show, and how. */
struct pm_summary {
	const struct pm_summary_format *format;
	const struct pm_profile *profile;
	const struct pm_monitor *monitor;
	bool compares; /* the profile's two inputs */
};

struct pm_summary_format {
	unsigned details; /* that the profile must have */
	bool is_binary;
	bool holds_one_event;
	struct pm_error *(*write)(const struct pm_summary *summary, struct pm_output *output);
};

extern const struct pm_summary_format pm_folded_format;
extern const struct pm_summary_format pm_flame_page_format, pm_flame_svg_format;
extern const struct pm_summary_format pm_pprof_format;
/* The uncompressed profile.proto that pprof expects of the program perf_to_profile. */
extern const struct pm_summary_format pm_perf_to_profile_format;
/* These two compare. */
extern const struct pm_summary_format pm_diff_text_format, pm_diff_json_format;

/* The details for a comparison, in any format. Names of threads may differ between two builds. */
#define PM_PROFILE_FOR_COMPARISON (PM_PROFILE_CALLERS | PM_PROFILE_INLINES | PM_PROFILE_INPUTS)

/* Its source is a struct pm_summary. */
pm_output_writer pm_summary_write;

/* The rest is for the formats. */

/* It has samples and, in a comparison, both inputs recorded it. */
bool pm_summary_shows_event(const struct pm_summary *summary, const struct pm_profile_event *event);

/* For a format that holds one event: the first that is shown, with a warning if there are more. */
uint32_t pm_summary_choose_event(const struct pm_summary *summary, const struct pm_output *output);

/* 0 for a stack from before, or when nothing is compared; 1 for one from after. */
static inline unsigned pm_summary_side(const struct pm_summary *summary,
				       const struct pm_profile_stack *stack)
{
	return summary->compares && summary->profile->threads.items[stack->thread].input > 0;
}

/* Appends the names of the inputs, not escaped. */
void pm_summary_title(const struct pm_summary *summary, struct pm_buffer *title);

/* "ns", "samples" or "events". */
const char *pm_summary_unit(const struct pm_summary *summary, const struct pm_profile_event *event);

/* Writes the buffer out and empties it, if it has grown large. */
static inline struct pm_error *pm_summary_spill(struct pm_output *output, struct pm_buffer *buffer)
{
	return buffer->size < 256 * PM_KIB ? NULL : pm_output_drain(output, buffer);
}
