/* Writes a new recording, or one made of another's records. It appears whole or not at all. */
#pragma once

#include <perfmill/reader.h>

struct perfmill_writer;

enum perfmill_container {
	PERFMILL_CONTAINER_DEFAULT, /* version 2, or pipe format for "-" */
	PERFMILL_CONTAINER_V2,
	PERFMILL_CONTAINER_V3, /* only perfmill reads it */
	PERFMILL_CONTAINER_PIPE,
};

enum perfmill_write_flags {
	PERFMILL_WRITE_REPLACE = 1 << 0, /* without it, a file that exists is refused */
};

struct perfmill_writer_options {
	size_t size;
	/*
	 * For a copy: the reader whose events, features and byte order the output takes. It must
	 * read in file order, and stay open until the writer has finished.
	 */
	struct perfmill_reader *source;
	const struct perfmill_callbacks *callbacks;
	enum perfmill_container container;
	int32_t compression_level; /* zstd's, up to 22; 0: none */
	uint64_t flags;		   /* enum perfmill_write_flags */
};

/* The path "-" is standard output. `options` may be NULL. */
PERFMILL_API struct perfmill_error *
perfmill_writer_open(const char *path, const struct perfmill_writer_options *options,
		     struct perfmill_writer **ret);

/*
 * Adds an event to a recording without a source, before its first record. `attr` is a struct
 * perf_event_attr of `attr_size` bytes, whose sample_type says which fields of a sample are stored.
 * The writer gives it an id, and sets PERF_SAMPLE_IDENTIFIER and sample_id_all.
 */
PERFMILL_API struct perfmill_error *perfmill_writer_add_event(struct perfmill_writer *writer,
							      const void *attr, size_t attr_size,
							      const char *name,
							      const struct perfmill_event **ret);

/*
 * The sample's event is one that was added. Its `comm` is not stored: put a task for that. If
 * `misc` names no mode, it is the kernel's for an `ip` with the top bit set, and else the user's.
 */
PERFMILL_API struct perfmill_error *
perfmill_writer_put_sample(struct perfmill_writer *writer, const struct perfmill_sample *sample);
PERFMILL_API struct perfmill_error *perfmill_writer_put_task(struct perfmill_writer *writer,
							     const struct perfmill_task *task);
PERFMILL_API struct perfmill_error *perfmill_writer_put_map(struct perfmill_writer *writer,
							    const struct perfmill_map *map);

/* Appends the record that the source is at, and any hardware trace that follows it. */
PERFMILL_API struct perfmill_error *perfmill_writer_copy(struct perfmill_writer *writer,
							 const struct perfmill_record *record);

/* Completes the file and gives it its name. It fails if an earlier write did. */
PERFMILL_API struct perfmill_error *perfmill_writer_finish(struct perfmill_writer *writer);

/* Removes what was written, unless the writer has finished. */
PERFMILL_API void perfmill_writer_close(struct perfmill_writer *writer);
