/* How the library talks to its caller during long work. It never prints. */
#pragma once

#include "base/error.h"

/* Any callback may be NULL. They are called one at a time, from any thread of the work. */
struct pm_monitor {
	/* The message may hold untrusted bytes. */
	void (*warn)(void *context, const char *message);
	/* `total` is 0 when it is unknown. Returning false cancels the work. */
	bool (*progress)(void *context, uint64_t done, uint64_t total);
	void *context;
};

PM_PRINTF(2) void pm_warn(const struct pm_monitor *monitor, const char *format, ...);

/* Gives PM_ERROR_CANCELLED if the caller wants the work to stop. */
struct pm_error *pm_progress(const struct pm_monitor *monitor, uint64_t done, uint64_t total);
