/* A profile that is being made, and its lists of named things. merge.h adds the stacks. */
#pragma once

#include "base/worker_arenas.h"
#include "sinks/profile/event_set.h"
#include "sinks/profile/preloader.h"

/* What tells locations apart. It has no padding. */
struct pm_location_key {
	uint64_t offset;
	uint32_t symbol; /* the index of its atom */
	uint32_t kind;
};

struct pm_profile_builder {
	struct pm_profile profile;
	struct pm_event_set events;
	struct pm_interner modules; /* it numbers the profile's list */
	struct pm_interner functions;
	PM_VECTOR(struct pm_location_key) location_keys;
	struct pm_table module_by_binary, names_by_address;
	struct pm_arena frames;

	struct pm_worker_arenas arenas; /* for trunks and the keys of threads */
	/* These two become the profile's lists at the finish. */
	PM_VECTOR(struct pm_bytes) thread_keys; /* as in a tally, with a NUL after each */
	PM_VECTOR(struct pm_tally_stack) stacks;
	uint64_t first_time, last_time; /* of the present run */
};

/* The builder starts as zeros, and needs pm_profile_builder_free() even after a failure. */
struct pm_error *pm_profile_builder_init(struct pm_profile_builder *builder,
					 const struct pm_profile_options *options);
void pm_profile_builder_free(struct pm_profile_builder *builder);

struct pm_error *pm_profile_builder_begin_run(struct pm_profile_builder *builder,
					      const struct pm_run *run);

/* The profile's copy of a name. NULL stays NULL. */
struct pm_error *pm_profile_keep_name(struct pm_profile *profile, const char *name,
				      const char **ret);

/* Each of these two gives indexes in the profile, where it adds what is new. */
struct pm_error *pm_profile_builder_module(struct pm_profile_builder *builder,
					   const struct pm_binary *binary, uint32_t *index);
struct pm_error *pm_profile_builder_locations(struct pm_profile_builder *builder,
					      const struct pm_tally_site *const *sites,
					      size_t count, uint32_t *indexes);

/* After the last run. The events get the totals of the stacks that are left by then. */
struct pm_error *pm_profile_builder_list_threads(struct pm_profile_builder *builder);
struct pm_error *pm_profile_builder_list_stacks(struct pm_profile_builder *builder);
struct pm_error *pm_profile_builder_list_events(struct pm_profile_builder *builder);
