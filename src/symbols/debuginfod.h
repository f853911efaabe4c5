/* Asks the servers in DEBUGINFOD_URLS, through elfutils' client, which is loaded only here. */
#pragma once

#include "format/sideband.h"

enum pm_debuginfod_file {
	PM_DEBUGINFOD_EXECUTABLE,
	PM_DEBUGINFOD_DEBUG
};

/* The path of the file in the client's cache, which the caller frees, or NULL. */
char *pm_debuginfod_fetch(enum pm_debuginfod_file file, const struct pm_build_id *id);
