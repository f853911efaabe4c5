/* Adds the workers' tallies to a profile, on all of the profile's threads. */
#pragma once

#include "sinks/profile/builder.h"

/*
 * The tallies must hold just the batches that follow those of the last merge. Any may be NULL, and
 * all are destroyed. A run's last merge gets its header, and earlier ones get NULL.
 */
struct pm_error *pm_profile_merge(struct pm_profile_builder *builder, struct pm_tally **tallies,
				  size_t count, const struct pm_header *header);
