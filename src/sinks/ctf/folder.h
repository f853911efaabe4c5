/* A trace's folder, which is built under a hidden name and then takes the place of the old one. */
#pragma once

#include "base/error.h"

#define PM_CTF_METADATA_NAME "metadata"
#define PM_CTF_STREAM_PREFIX "perf_stream_"

struct pm_ctf_folder {
	char *name; /* for messages */
	char *target_path, *draft_path;
	int fd; /* of the draft */
	bool replace;
};

/* Refuses at once what could not be replaced at the end. Close the folder even after a failure. */
struct pm_error *pm_ctf_folder_open(struct pm_ctf_folder *folder, const char *path, bool replace);

/* Opens a file of the draft for writing, and creates it if need be. */
struct pm_error *pm_ctf_folder_open_file(const struct pm_ctf_folder *folder, const char *file,
					 int *fd);

/* Closes such a file. Network file systems report a full disk only here. */
struct pm_error *pm_ctf_folder_close_file(const struct pm_ctf_folder *folder, int *fd);

struct pm_error *pm_ctf_folder_publish(struct pm_ctf_folder *folder);

/* Removes the draft unless it was published. */
void pm_ctf_folder_close(struct pm_ctf_folder *folder);
