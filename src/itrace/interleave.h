/*
 * Merges the samples of every queue with the recording's own records. The serial stage only decides
 * where each run of samples goes, a few batches ahead, and workers write them there. With two or
 * three threads, it writes them itself.
 */
#pragma once

#include "itrace/trace.h"

/* Set the first two, and leave the rest as zeros. */
struct pm_interleaver {
	struct pm_trace *trace;
	struct pm_trace_decoder *decoder;
	struct pm_spool_cursor records;
	struct pm_queue_head *heads;
	size_t *order; /* the queues, earliest first */
	uint64_t to_skip;
	uint64_t watermark;
	struct pm_batch_draft *drafts; /* a ring */
	size_t draft_count;
	uint64_t started, finished; /* counts of drafts */
	bool has_ended;
};

struct pm_error *pm_interleaver_start(struct pm_interleaver *interleaver,
				      const struct pm_spool *records);

/* As a stage's next(). */
struct pm_error *pm_interleaver_next(struct pm_interleaver *interleaver, struct pm_batch *batch);
void pm_interleaver_free(struct pm_interleaver *interleaver);
