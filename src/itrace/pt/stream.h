/* A queue's buffers as one stream of bytes, which is cut into chunks at PSBs. */
#pragma once

#include "itrace/pt/chunk.h"

struct pm_pt_extent {
	struct pm_file_range bytes;
	uint64_t position;
	uint64_t padding;   /* left out before it */
	uint64_t reference; /* the TSC when the recorder copied it */
	uint64_t trace_end; /* the position where the unbroken trace that it belongs to ends */
};

/* All zeros before pm_pt_stream_open(). */
struct pm_pt_stream {
	const char *name;
	PM_VECTOR(struct pm_pt_extent) extents;
	/* The next chunk. */
	uint64_t position, previous_position, tsc;
	bool is_first, has_ended;
};

struct pm_error *pm_pt_stream_open(struct pm_pt_stream *stream, const struct pm_trace *trace,
				   const struct pm_trace_queue *queue);
void pm_pt_stream_free(struct pm_pt_stream *stream);

/* Takes the next chunk, which ends at the first PSB after `size` bytes. */
struct pm_error *pm_pt_stream_cut(struct pm_pt_stream *stream, size_t size,
				  struct pm_pt_chunk *chunk);

/* Reads the bytes that the cut did not need to see, and the lead-in. A worker may call it. */
struct pm_error *pm_pt_stream_load(struct pm_pt_chunk *chunk);

/* perf's offset for a position. It counts the buffers' padding. */
uint64_t pm_pt_stream_offset(const struct pm_pt_stream *stream, uint64_t position);
