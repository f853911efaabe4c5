/* Stages that say which build of each file a recording was made with. */
#pragma once

#include "pipeline/pipeline.h"

/* The strings must outlive the plan. */
struct pm_build_id_options {
	/* For every file that is mapped, and not just those that samples hit. */
	bool all;
	const char *symfs; /* or NULL */
	const char *cache; /* if not NULL, the files also enter this build-id cache */
};

/* Puts a BUILD_ID record before the first record that needs each file. */
struct pm_error *pm_build_id_records_plan(struct pm_plan *plan,
					  const struct pm_build_id_options *options);

/*
 * Turns map records into MMAP2 records with build ids. Without `all`, a process's map is left out
 * until just before its first hit.
 */
struct pm_error *pm_build_id_maps_plan(struct pm_plan *plan,
				       const struct pm_build_id_options *options);
