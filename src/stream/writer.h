/*
 * Writes a recording as version 2, version 3 or pipe format. Describe events and features before
 * the records that need them. One thread at a time may use a writer, and after an error it can
 * only be destroyed.
 */
#pragma once

#include "base/file.h"
#include "base/monitor.h"
#include "format/header.h"

#define PM_COMPRESSION_LEVEL_LIMIT 22

struct pm_writer_options {
	enum pm_container container;
	bool swap;	       /* the byte order of all that is given to it, and of the output */
	int compression_level; /* zstd's; 0 for none */
	unsigned helpers;      /* the threads that will call pm_writer_help() */
	struct pm_monitor monitor;
};

struct pm_writer;

/*
 * The descriptor and its name stay the caller's (base/output.h makes a file appear whole). Where
 * it cannot seek, version 2 and 3 go through a scratch file.
 */
struct pm_error *pm_writer_create(int fd, const char *name, const struct pm_writer_options *options,
				  struct pm_writer **ret);

void pm_writer_destroy(struct pm_writer *writer);
PM_DEFINE_AUTO(pm_writer, pm_writer_destroy)

/*
 * Adds an event. `stored_attr` is in the output's byte order; `name` may be NULL. *ret, which
 * gives the layout for pm_sample_encode(), lives as long as the writer.
 */
struct pm_error *pm_writer_add_event(struct pm_writer *writer, struct pm_bytes stored_attr,
				     const char *name, const uint64_t *ids, size_t id_count,
				     const struct pm_event **ret);

/*
 * Copies a feature's body, in place of any earlier one. The bodies that describe the container
 * (EVENT_DESC, AUXTRACE, DIR_FORMAT and COMPRESSED) are ignored: the writer makes its own.
 */
struct pm_error *pm_writer_set_feature(struct pm_writer *writer, unsigned id, struct pm_bytes body);

/* Adds an event with the name and the ids of one from a reader's header. */
struct pm_error *pm_writer_copy_event(struct pm_writer *writer, const struct pm_event *event,
				      struct pm_bytes stored_attr);

/* Adds a file to the list of build ids, unless it is there. BUILD_ID records do the same. */
struct pm_error *pm_writer_add_file_id(struct pm_writer *writer, const struct pm_file_id *file);

/*
 * Appends records, of which `bytes`, `size` and `type` are read. Neighbours in memory are written
 * without a copy. The types that the reader absorbs, and AUXTRACE, are refused.
 */
struct pm_error *pm_writer_put(struct pm_writer *writer, const struct pm_record *records,
			       size_t count);

/* The same for the bytes of whole records of the kernel's types, which it need not look at. */
struct pm_error *pm_writer_put_run(struct pm_writer *writer, struct pm_bytes records);

/* Appends a FINISHED_ROUND record. */
struct pm_error *pm_writer_end_round(struct pm_writer *writer);

/* Appends an AUXTRACE record and its trace. */
struct pm_error *pm_writer_put_aux(struct pm_writer *writer, const struct pm_auxtrace *record,
				   struct pm_file_range trace);

/* Does some of the compression that waits. Any thread may call it beside the writer's user. */
void pm_writer_help(struct pm_writer *writer);

/* Writes out the records that it holds, for a reader at the other end of a pipe. */
struct pm_error *pm_writer_flush(struct pm_writer *writer);

/* Writes what is left. Until then, a version 2 or 3 file has no header. */
struct pm_error *pm_writer_finish(struct pm_writer *writer);

/* The bytes written so far. */
uint64_t pm_writer_size(const struct pm_writer *writer);

/* Reads "v2", "v3" or "pipe", in either case. */
struct pm_error *pm_container_parse(const char *text, enum pm_container *container);
