/* The branches that were taken in one binary, which compilers' profiles are made from. */
#pragma once

#include "sinks/profile/profile.h"
#include "symbols/elf_file.h"

/* Places are offsets in the file. This one stands for any that is not in the binary's code. */
#define PM_OUTSIDE UINT32_MAX

enum pm_branch_mark {
	PM_MARK_SAMPLE = 1 << 0, /* no branch, but a sample's ip, which is in `to` */
	PM_MARK_NEWEST = 1 << 1, /* of its stack, so it has no `end` */
	PM_MARK_MISPREDICTED = 1 << 2,
	PM_MARK_REPEATS_NEWEST = 1 << 3, /* some CPUs record the newest branch twice */
};

/* A branch, and the straight run from its target to the next branch at `end`. */
struct pm_branch_run {
	uint32_t from, to, end;
	uint16_t marks;
	uint16_t event;
};

struct pm_branch_count {
	struct pm_branch_run run;
	uint64_t count;
};

struct pm_branch_counts {
	const struct pm_elf *elf;
	const struct pm_monitor *monitor;
	/* Of the first event with branches in the binary, or else with samples. In no useful order.
	 */
	PM_VECTOR(struct pm_branch_count) runs;
	bool has_branches;
};

/*
 * Adds what counts them to the plan, which owns them. They are whole in the `finish` of later
 * sinks. A map is the binary's if it has its build id or, without one, its base name.
 */
struct pm_error *pm_branch_counts_plan(struct pm_plan *plan, const char *binary_path,
				       const struct pm_branch_counts **ret);
