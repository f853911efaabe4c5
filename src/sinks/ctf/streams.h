/*
 * The stream files of a trace. Each CPU has one; events that come after later ones of their CPU go
 * to a further stream with the same cpu_id, so that every stream is in time order.
 */
#pragma once

#include "base/appender.h"
#include "base/pool.h"
#include "sinks/ctf/folder.h"
#include "sinks/ctf/metadata.h"

/* Encoded events of one CPU, in time order. */
struct pm_ctf_segment {
	uint32_t cpu;
	uint64_t first_time, last_time;
	uint64_t lost_before; /* events that the recorder lost just before these */
	size_t offset, size;  /* of the events, which may be none */
};

/* Starts as zeros but for the first four members. */
struct pm_ctf_streams {
	const struct pm_ctf_folder *folder;
	bool swap;
	uint8_t uuid[PM_CTF_UUID_SIZE];
	uint32_t expected_count;
	PM_VECTOR(struct pm_ctf_stream *) all;
	struct pm_table first_by_cpu;
	size_t buffered; /* the memory of all streams' unwritten bytes */
};

/* Writes that need no turn. All zeros is none. */
struct pm_ctf_writes {
	PM_VECTOR(struct pm_ctf_write) list;
	size_t memory;
};

/* The segment's offset counts from `events`, which must stay until the writes are run. */
struct pm_error *pm_ctf_streams_add(struct pm_ctf_streams *streams,
				    const struct pm_ctf_segment *segment, const uint8_t *events,
				    struct pm_ctf_writes *writes);

/* Any number of threads may do this at once, beside pm_ctf_streams_add(). */
struct pm_error *pm_ctf_writes_run(struct pm_ctf_writes *writes);
void pm_ctf_writes_free(struct pm_ctf_writes *writes);

/* No writes may be left over. */
struct pm_error *pm_ctf_streams_finish(struct pm_ctf_streams *streams, struct pm_pool *pool);
void pm_ctf_streams_free(struct pm_ctf_streams *streams);
