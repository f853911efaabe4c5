/* Builds a profile from the workers' tallies, run after run. */
#pragma once

#include "sinks/profile/event_set.h"
#include "sinks/profile/tally.h"

/* Each interner numbers the profile's list of the same name. */
struct pm_profile_builder {
	struct pm_profile profile;
	struct pm_event_set events;
	struct pm_interner threads, modules, functions, locations;
	struct pm_interner trunks;
	struct pm_table stack_numbers; /* each index plus one */
	struct pm_table module_by_binary, names_by_address;
	struct pm_arena frames;
};

/* The builder starts as zeros, and needs pm_profile_builder_free() even after a failure. */
struct pm_error *pm_profile_builder_init(struct pm_profile_builder *builder,
					 const struct pm_profile_options *options);
void pm_profile_builder_free(struct pm_profile_builder *builder);

/* Adds a run. A worker that had no batch has a NULL tally. */
struct pm_error *pm_profile_builder_merge(struct pm_profile_builder *builder,
					  const struct pm_run *run, struct pm_tally *const *tallies,
					  size_t count);

/* Lists the events, with the totals of the stacks that are left. */
struct pm_error *pm_profile_builder_finish(struct pm_profile_builder *builder);
