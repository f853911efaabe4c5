/* Where the bytes come from: a file, the files of a directory, or a stream. */
#pragma once

#include "base/file.h"
#include "base/monitor.h"
#include "base/vector.h"

/* A position is a part's index and an offset in it, so positions rise in reading order. */
#define PM_POSITION_OFFSET_BITS 44
#define PM_POSITION(part, offset) ((uint64_t)(part) << PM_POSITION_OFFSET_BITS | (offset))
#define PM_POSITION_PART(position) ((size_t)((position) >> PM_POSITION_OFFSET_BITS))
#define PM_POSITION_OFFSET(position) ((position) & (PM_BIT(PM_POSITION_OFFSET_BITS) - 1))

struct pm_source_part {
	char *name;
	int fd; /* -1 for a directory's later files, which are opened for each read */
	uint64_t file_size;
	/* Where the records are. A stated end is the header's, so no record may cross it. */
	uint64_t start, end;
	bool end_is_stated;
};

/* All zeros is closed. */
struct pm_source {
	PM_VECTOR(struct pm_source_part) parts; /* the first has the header */
	struct stat status;			/* the first part's */
	bool is_directory;
	bool is_stream; /* it has one part, which can only be read in order */
	const struct pm_monitor *monitor;
};

struct pm_error *pm_source_open(struct pm_source *source, const char *path);
struct pm_error *pm_source_open_fd(struct pm_source *source, int fd, const char *name);
void pm_source_close(struct pm_source *source);

/* Whether the file is the recording at `input` ("-" too), or a part of that directory recording. */
bool pm_source_includes(const char *input, const struct stat *file);

/* Adds data.0, data.1 and so on from the folder of the first part. */
struct pm_error *pm_source_add_data_files(struct pm_source *source);

/* Turns a stream, whose first bytes were read already, into a temporary file. */
struct pm_error *pm_source_spool(struct pm_source *source, struct pm_bytes already_read);

/* A descriptor that lasts until the source is closed. */
struct pm_error *pm_source_descriptor(struct pm_source *source, size_t part, int *fd);

/* Appends exactly `size` bytes of a file. */
struct pm_error *pm_source_read_at(const struct pm_source *source, uint64_t position, size_t size,
				   struct pm_buffer *out);

/*
 * Appends `size` bytes of a stream, or fewer at its end, which sets *ended. With `prompt`, it also
 * settles for fewer, but not for none, when the writer is slow.
 */
struct pm_error *pm_source_read_stream(struct pm_source *source, size_t size, bool prompt,
				       struct pm_buffer *out, bool *ended);
