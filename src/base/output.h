/*
 * An output file that appears whole or not at all. It is written under a hidden name beside its
 * target, readable by its owner alone, and takes its name in pm_output_commit().
 */
#pragma once

#include "base/file.h"

/* What happens to a regular file that already has the name. */
enum pm_existing {
	PM_EXISTING_REFUSE,
	PM_EXISTING_REPLACE,
	PM_EXISTING_BACK_UP, /* it becomes NAME.old */
};

struct pm_output {
	int fd;
	const char *name; /* for messages */
	/* NULL for standard output, a device or a FIFO, which are written in place. */
	char *draft_path;
	char *target_path;
	enum pm_existing existing;
	bool sync; /* set it to have the data on disk before it takes the name */
};

/* "-" or /dev/stdout. */
bool pm_output_is_standard(const char *path);

/* The path "-" is standard output. `path` must outlive the output. */
struct pm_error *pm_output_open(const char *path, enum pm_existing existing,
				struct pm_output **ret);

/* Writes the buffer out and empties it. */
struct pm_error *pm_output_drain(struct pm_output *output, struct pm_buffer *buffer);

struct pm_error *pm_output_commit(struct pm_output *output);

/* Removes what was written unless it was committed. */
void pm_output_destroy(struct pm_output *output);
PM_DEFINE_AUTO(pm_output, pm_output_destroy)

/*
 * For other kinds of output: the path that a write to `path` would reach, through symbolic links,
 * and a mkstemp() template beside it. The caller frees both.
 */
struct pm_error *pm_output_paths(const char *path, char **target_path, char **draft_template);

/* The refusal of an output that exists. */
PM_FAILURE struct pm_error *pm_output_exists_error(const char *path);

/* The refusal of an output that would replace what it is made from. */
PM_FAILURE struct pm_error *pm_output_is_input_error(const char *path);
