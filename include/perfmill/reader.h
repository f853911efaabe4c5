/* Opens a recording in any container and pulls its records, in bounded memory. */
#pragma once

#include <perfmill/record.h>

struct perfmill_reader;

/* Without the first three, records come in file order and as they are stored, which is fastest. */
enum perfmill_read_flags {
	/*
	 * Samples as `perf script` shows them: in time order, with deferred call chains merged, and
	 * one for each counter of a group that moved.
	 */
	PERFMILL_READ_TIME_ORDER = 1 << 0,
	PERFMILL_READ_TASKS = 1 << 1,  /* samples have their task's name; implies time order */
	PERFMILL_READ_STACKS = 1 << 2, /* for perfmill_sample_stack(); implies tasks */
	PERFMILL_READ_SALVAGE =
		1 << 3, /* skip damage, with a warning, where it would be an error */
};

/* The reader copies what it needs of these. */
struct perfmill_reader_options {
	size_t size;
	const struct perfmill_filter *filter;
	const struct perfmill_symbol_options *symbols;
	const struct perfmill_callbacks *callbacks;
	uint64_t flags; /* enum perfmill_read_flags */
	/* NULL, or the letters of --itrace, to turn a hardware trace into samples in time order. */
	const char *itrace;
};

/* The path is a file, a directory, a FIFO or "-" for standard input. `options` may be NULL. */
PERFMILL_API struct perfmill_error *
perfmill_reader_open(const char *path, const struct perfmill_reader_options *options,
		     struct perfmill_reader **ret);

/* The descriptor stays the caller's, and must stay open. `name` is what errors call it. */
PERFMILL_API struct perfmill_error *
perfmill_reader_open_fd(int fd, const char *name, const struct perfmill_reader_options *options,
			struct perfmill_reader **ret);

PERFMILL_API void perfmill_reader_close(struct perfmill_reader *reader);

/* Moves to the next record. *ret is NULL at the end. After an error the reader gives no more. */
PERFMILL_API struct perfmill_error *perfmill_reader_next(struct perfmill_reader *reader,
							 const struct perfmill_record **ret);

/* The same, but it passes over other records and decodes the sample. */
PERFMILL_API struct perfmill_error *perfmill_reader_next_sample(struct perfmill_reader *reader,
								const struct perfmill_sample **ret);

/* NULL after the last event. A stream can add events as it is read. */
PERFMILL_API const struct perfmill_event *
perfmill_reader_event_at(const struct perfmill_reader *reader, size_t index);

/* The first event that the `event` filter would select for this name, or NULL. */
PERFMILL_API const struct perfmill_event *
perfmill_reader_event(const struct perfmill_reader *reader, const char *name);

enum perfmill_fact {
	PERFMILL_FACT_HOSTNAME,
	PERFMILL_FACT_KERNEL_RELEASE,
	PERFMILL_FACT_PERF_VERSION,
	PERFMILL_FACT_ARCHITECTURE,
	PERFMILL_FACT_CPU_MODEL,
};

/* What the recording says of its machine, or empty text. Valid until the next record. */
PERFMILL_API struct perfmill_bytes perfmill_reader_fact(const struct perfmill_reader *reader,
							enum perfmill_fact fact);
