/* Build ids of files on this machine, and perf's build-id cache. */
#pragma once

#include "base/buffer.h"
#include "system/address_space.h"

/* Each gives false if there is no such file, or it has no id. */
bool pm_build_id_of_file(const char *path, struct pm_build_id *id);
bool pm_build_id_of_running_kernel(struct pm_build_id *id);

/*
 * The id of what an object stands for on this machine: its file (under `symfs` unless that is NULL,
 * or in its process's mount namespace), or the running kernel, module or vDSO. A file that is known
 * to have replaced the mapped one gives false. The object's own build_id is not looked at.
 */
bool pm_build_id_of_object(const struct pm_object *object, const char *symfs,
			   struct pm_build_id *id);

/* $PERF_BUILDID_DIR, or else ~/.debug, or else NULL. The caller frees it. */
char *pm_build_id_cache_default(void);

/*
 * Puts what pm_build_id_of_object() read into the cache, in perf's layout, unless it is there. It
 * does nothing for objects without a file or whose file does not have this id.
 */
struct pm_error *pm_build_id_cache_add(const char *cache, const struct pm_object *object,
				       const struct pm_build_id *id);

/* Appends "XX/REST", the form of an id in a .build-id directory. */
void pm_buffer_build_id_path(struct pm_buffer *path, const struct pm_build_id *id);
