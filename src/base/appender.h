/*
 * Appends to a file as fast as the page cache allows: in aligned pieces, which get large pages, and
 * into space that was reserved ahead. On ext4 that halves the time of plain writes.
 */
#pragma once

#include "base/file.h"

/* Starts as zeros but for the first two members, at the start of a regular file that is empty. */
struct pm_appender {
	int fd;
	const char *name; /* for messages */
	uint64_t written, reserved;
	struct pm_buffer tail; /* appended, but short of the next aligned piece */
};

#define PM_APPENDER_PARTS_LIMIT 4

struct pm_error *pm_appender_add(struct pm_appender *appender, const struct pm_bytes *parts,
				 size_t count);

/* Writes the tail and gives back the unused space. Appending may go on afterwards. */
struct pm_error *pm_appender_flush(struct pm_appender *appender);

static inline void pm_appender_free(struct pm_appender *appender)
{
	pm_buffer_free(&appender->tail);
}
