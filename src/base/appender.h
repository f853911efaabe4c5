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

#define PM_APPENDER_PIECE_SIZE (128 * PM_KIB)
#define PM_APPENDER_PARTS_LIMIT 4

struct pm_error *pm_appender_add(struct pm_appender *appender, const struct pm_bytes *parts,
				 size_t count);

/* Writes the tail and gives back the unused space. Appending may go on afterwards. */
struct pm_error *pm_appender_flush(struct pm_appender *appender);

static inline void pm_appender_free(struct pm_appender *appender)
{
	pm_buffer_free(&appender->tail);
}

/* A write that has its place in the file, so that any thread can do it at any time. */
struct pm_placed_write {
	uint64_t offset;
	struct pm_buffer tail; /* taken from the appender */
	struct pm_bytes more;
	uint64_t to_reserve;
};

/* Takes the tail and `more` for a later write. An appender is used this way or the other. */
struct pm_placed_write pm_appender_place(struct pm_appender *appender, struct pm_bytes more,
					 bool reserves);

/* Frees the write's tail, even when it fails. */
struct pm_error *pm_placed_write_run(struct pm_placed_write *write, int fd, const char *name);
