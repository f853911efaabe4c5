/*
 * The output for a `perf record --kcore` directory: a directory again, with the rewritten `data`
 * and a copy of kcore_dir. Like a file, it appears whole or not at all, and leaves NAME.old.
 */
#pragma once

#include "base/output.h"

/* All zeros can be closed. */
struct cli_kcore_output {
	const char *input, *name;
	char *target_path, *draft_path;
	struct pm_buffer old_path, data_path;
};

/* Whether the input has a kcore_dir, and the output's name is one that a directory can take. */
bool cli_kcore_output_is_needed(const char *input, const char *output);

/* *data is the recording's file in the directory. Destroy it before closing the directory. */
struct pm_error *cli_kcore_output_open(struct cli_kcore_output *self, const char *input,
				       const char *output, struct pm_output **data);

struct pm_error *cli_kcore_output_commit(struct cli_kcore_output *self, struct pm_output *data);

/* Removes what was written unless it was committed. */
void cli_kcore_output_close(struct cli_kcore_output *self);
