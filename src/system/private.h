/* The system's state, for the files that implement it. */
#pragma once

#include "system/objects.h"
#include "system/tasks.h"

struct pm_kernel_maps {
	struct pm_address_space *maps;
	uint64_t serial; /* changes with the maps */
};

struct pm_system {
	struct pm_system_options options;
	struct pm_tasks tasks;
	struct pm_objects objects;
	struct pm_map_pool map_pool;
	struct pm_kernel_maps host;
	struct pm_table guests; /* from a pid to its struct pm_kernel_maps */
	struct pm_arena arena;
	uint64_t last_serial;
	uint64_t batch_number;
	struct pm_batch_pins *spare_pins;
};

PM_INLINE bool pm_is_from_guest(const struct pm_record *record)
{
	enum pm_cpumode mode = pm_record_cpumode(record);

	return mode == PM_CPUMODE_GUEST_KERNEL || mode == PM_CPUMODE_GUEST_USER;
}

/* Applies a kernel record, and gives the task that it belongs to. */
struct pm_error *pm_system_apply_to_task(struct pm_system *system, const struct pm_record *record,
					 struct pm_task **task);
