/* Whole reads and writes. `name` is what an error calls the file. */
#pragma once

#include <sys/stat.h>
#include <sys/uio.h>

#include "base/buffer.h"

/* A range of an open file that someone else owns. */
struct pm_file_range {
	int fd;
	uint64_t offset;
	uint64_t size;
};

/* Opens a path for reading only if it is a regular file, as a path from a recording must be. */
struct pm_error *pm_file_open_regular(const char *path, int *fd, struct stat *status);

#define PM_SCRATCH_NAME "a temporary file (TMPDIR picks its place)"

/* Opens a private file without a name in $TMPDIR, or else /var/tmp. */
struct pm_error *pm_file_open_scratch(int *fd);

/* Reads exactly `size` bytes: a file that has shrunk is an error. */
struct pm_error *pm_file_read_at(int fd, const char *name, void *data, size_t size,
				 uint64_t offset);

/* Appends a regular file of at most `limit` bytes. Files in /proc, which state no size, work. */
struct pm_error *pm_file_read_whole(const char *path, size_t limit, struct pm_buffer *contents);

struct pm_error *pm_file_write(int fd, const char *name, const void *data, size_t size);

/* Writes the parts in order, and uses them up. */
struct pm_error *pm_file_write_parts(int fd, const char *name, struct iovec *parts, size_t count);
struct pm_error *pm_file_write_parts_at(int fd, const char *name, struct iovec *parts, size_t count,
					uint64_t offset);

struct pm_error *pm_file_write_at(int fd, const char *name, const void *data, size_t size,
				  uint64_t offset);

static inline bool pm_file_is_same(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* Whether the path leads to that file. */
bool pm_file_is_at(const char *path, const struct stat *file);
