/* What this machine can tell of the objects in a recording that was made on it. */
#pragma once

#include "base/buffer.h"
#include "system/address_space.h"

/* This process's vDSO, or nothing. */
struct pm_bytes pm_host_vdso(void);

/* The pid that a running process has in its own namespace, or else `pid`. */
int32_t pm_host_inner_pid(int32_t pid);

enum pm_file_identity {
	PM_FILE_UNKNOWN, /* overlays and subvolumes give a file other numbers than its maps have */
	PM_FILE_IS_MAPPED_ONE,
	PM_FILE_IS_ANOTHER,
};

/* Compares the file at a path with the device and inode that the object was mapped from. */
enum pm_file_identity pm_host_file_identity(const char *path, const struct pm_object *object);
