/* A tar file compressed with zstd, whose members are all in one folder. */
#pragma once

#include <time.h>

#include "base/file.h"

struct pm_tar;

/* The descriptor and the strings stay the caller's. Every member gets the time `modified`. */
struct pm_error *pm_tar_create(int fd, const char *name, const char *folder, time_t modified,
			       struct pm_tar **ret);
void pm_tar_destroy(struct pm_tar *tar);
PM_DEFINE_AUTO(pm_tar, pm_tar_destroy)

/* Paths are relative to the folder. */
struct pm_error *pm_tar_add_bytes(struct pm_tar *tar, const char *path, struct pm_bytes contents);
struct pm_error *pm_tar_add_file(struct pm_tar *tar, const char *path, int fd);
struct pm_error *pm_tar_add_link(struct pm_tar *tar, const char *path, const char *target);

struct pm_error *pm_tar_finish(struct pm_tar *tar);
