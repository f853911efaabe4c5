/*
 * Packs a recording with its symbols. The folder has the recording as `data` and the symbols under
 * `symfs/`, and links that make the folder itself serve as perf's --symfs.
 */
#pragma once

#include "sinks/archive/needs.h"
#include "sinks/archive/tar.h"

struct pm_archive_contents {
	int recording_fd;
	const struct pm_symbol_needs *needs;
	/* Whole files, which decoding a trace takes, in place of their symbols alone. */
	bool has_code;
	const char *recording_directory; /* if not NULL, its kcore_dir goes in too */
	const struct pm_monitor *monitor;
};

/* *file_count is the number of files with symbols. */
struct pm_error *pm_archive_write(struct pm_tar *tar, const struct pm_archive_contents *contents,
				  size_t *file_count);
