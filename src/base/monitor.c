#include "base/monitor.h"

#include <stdarg.h>
#include <stdio.h>

void pm_warn(const struct pm_monitor *monitor, const char *format, ...)
{
	va_list arguments;
	char *message;

	if (!monitor->warn)
		return;
	va_start(arguments, format);
	int length = vasprintf(&message, format, arguments);
	va_end(arguments);
	if (length < 0)
		return;
	monitor->warn(monitor->context, message);
	free(message);
}

struct pm_error *pm_progress(const struct pm_monitor *monitor, uint64_t done, uint64_t total)
{
	if (monitor->progress && !monitor->progress(monitor->context, done, total))
		return pm_error_new(PM_ERROR_CANCELLED, "interrupted");
	return NULL;
}
