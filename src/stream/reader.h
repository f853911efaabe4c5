/* Opens a recording in any container and gives its records in file order. */
#pragma once

#include <time.h>

#include "base/file.h"
#include "base/monitor.h"
#include "format/header.h"
#include "stream/batch.h"

struct pm_reader_options {
	bool salvage;	  /* skip damage, with a warning, where it would be an error */
	bool check_owner; /* refuse a file that belongs to neither the user nor root */
	struct pm_monitor monitor;
};

/* The trace that followed an AUXTRACE record: in the recording, or copied from a stream. */
struct pm_aux_buffer {
	struct pm_auxtrace record;
	uint64_t position; /* the record's */
	struct pm_file_range bytes;
};

/* What the reader has seen so far. */
struct pm_reader_facts {
	const char *name;		    /* the path, or "standard input" */
	const char *directory;		    /* the path if it is a directory, else NULL */
	struct stat status;		    /* of the file with the header */
	uint64_t size;			    /* of the data in all files; 0 for a stream */
	uint64_t bytes_read, bytes_to_read; /* for progress: a second pass counts again */
	bool is_compressed;
	/* Records that end in the header or hold others, and so are in no batch, by type. */
	uint64_t absorbed[PM_RECORD_USER_END];
	uint64_t samples_without_event; /* see PM_RECORD_SAMPLE_WITHOUT_EVENT */
	PM_VECTOR(struct pm_aux_buffer) aux_buffers;
};

struct pm_reader;

/*
 * The path is a file, a directory, a FIFO or "-". When this returns, the header has the events and
 * features of a stream too. ATTR, FEATURE, TRACING_DATA and compressed records are absorbed.
 */
struct pm_error *pm_reader_open(const char *path, const struct pm_reader_options *options,
				struct pm_reader **ret);

/* The same for a descriptor, which stays the caller's. */
struct pm_error *pm_reader_open_fd(int fd, const char *name,
				   const struct pm_reader_options *options, struct pm_reader **ret);

void pm_reader_destroy(struct pm_reader *reader);
PM_DEFINE_AUTO(pm_reader, pm_reader_destroy)

struct pm_header *pm_reader_header(struct pm_reader *reader);
const struct pm_reader_facts *pm_reader_facts(const struct pm_reader *reader);

/* The first stage of a pipeline. It lives as long as the reader. */
struct pm_stage *pm_reader_stage(struct pm_reader *reader);

/* From now on, a stream that pauses ends a batch. Batches then depend on timing. */
void pm_reader_be_prompt(struct pm_reader *reader);

/* For progress: the records will be read again, and some more of them have been. */
void pm_reader_expect_second_pass(struct pm_reader *reader);
void pm_reader_count_read(struct pm_reader *reader, uint64_t size);

/* Tells the monitor how far the reading is. Long work calls it, so that it can be cancelled. */
struct pm_error *pm_reader_report(const struct pm_reader *reader);

/* Starts again at the first record, for a second pass. Fails for a stream. */
struct pm_error *pm_reader_rewind(struct pm_reader *reader);

/* Whether the next records probably lie plainly in a file, and if so from where to where. */
bool pm_reader_plain_ahead(const struct pm_reader *reader, uint64_t *position, uint64_t *end);

/* Moves past such records, which must be only the kernel's and rounds. */
struct pm_error *pm_reader_skip_to(struct pm_reader *reader, uint64_t position);

/* Appends bytes of a file. Any number of threads may call it at once. */
struct pm_error *pm_reader_read_at(const struct pm_reader *reader, uint64_t position, size_t size,
				   struct pm_buffer *out);

/* Puts the file and the offset before an error from pm_record_error(). Others pass unchanged. */
struct pm_error *pm_reader_locate(const struct pm_reader *reader, struct pm_error *error);
