/* What the writer's containers share. */
#pragma once

#include "base/intern.h"
#include "format/file_header.h"
#include "stream/data_output.h"
#include "stream/writer.h"

struct pm_writer {
	struct pm_writer_options options;
	struct pm_data_output output;
	int unseekable_fd; /* the caller's, while `output` goes to a scratch file; else -1 */
	const char *name;

	struct pm_header header;     /* for its events and its features' bodies */
	struct pm_interner file_ids; /* each is an encoded BUILD_ID record */
	size_t stored_file_ids;	     /* how many of them the BUILD_ID feature's body has */
	bool has_started;
	bool has_news; /* the description has changed since a record was last written */

	/* How much of the description is in the output so far. */
	size_t events_written;
	size_t file_ids_written;
	bool feature_written[PM_FEATURE_LIMIT];

	struct pm_file_header layout;
	PM_VECTOR(struct pm_section) aux_index;
};

/* Each container writes what must come before the next record, and what comes after the last. */
struct pm_error *pm_writer_describe_file(struct pm_writer *writer);
struct pm_error *pm_writer_finish_file(struct pm_writer *writer);
struct pm_error *pm_writer_describe_pipe(struct pm_writer *writer);

/* The size of the largest attr, which is that of all where they stand in a table. */
size_t pm_writer_attr_size(const struct pm_writer *writer);

/* Brings the EVENT_DESC and COMPRESSED features up to date. */
struct pm_error *pm_writer_make_own_features(struct pm_writer *writer);

/* Makes a feature present and empty, and gives its body to fill. */
struct pm_buffer *pm_writer_reset_feature(struct pm_writer *writer, unsigned id);

/* Appends a buffer, uncompressed. */
struct pm_error *pm_writer_put_buffer(struct pm_writer *writer, const struct pm_buffer *buffer);
