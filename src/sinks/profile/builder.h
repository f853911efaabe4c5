/* A profile that is being made, and its lists of named things. merge.h adds the stacks. */
#pragma once

#include "base/worker_arenas.h"
#include "sinks/profile/event_set.h"
#include "sinks/profile/preloader.h"

struct pm_profile_builder {
	struct pm_profile profile;
	struct pm_event_set events;
	/* Each numbers the profile's list of the same name. */
	struct pm_interner threads, modules, functions, locations;
	struct pm_table module_by_binary, names_by_address;
	struct pm_arena frames;

	struct pm_worker_arenas trunk_arenas;
	PM_VECTOR(struct pm_tally_stack) stacks; /* they become the profile's at the finish */
	uint64_t first_time, last_time;		 /* of the present run */
};

/* The builder starts as zeros, and needs pm_profile_builder_free() even after a failure. */
struct pm_error *pm_profile_builder_init(struct pm_profile_builder *builder,
					 const struct pm_profile_options *options);
void pm_profile_builder_free(struct pm_profile_builder *builder);

struct pm_error *pm_profile_builder_begin_run(struct pm_profile_builder *builder,
					      const struct pm_run *run);

/* Each of these two gives the index in the profile, where it adds what is new. */
struct pm_error *pm_profile_builder_location(struct pm_profile_builder *builder,
					     const struct pm_tally_site *site,
					     struct pm_site_names names, uint32_t *index);
struct pm_error *pm_profile_builder_thread(struct pm_profile_builder *builder,
					   const struct pm_atom *tallied, uint32_t *index);

/* After the last run: the stacks, and then the events with the totals of those that are left. */
struct pm_error *pm_profile_builder_list_stacks(struct pm_profile_builder *builder);
struct pm_error *pm_profile_builder_list_events(struct pm_profile_builder *builder);
