/*
 * The k-way merge of runs: stretches of records that are each in time order. A run lies in memory,
 * in the recording or in a spill file. When those of the first two kinds hold more memory than the
 * budget, they are merged into one of the third.
 */
#pragma once

#include "stream/reader.h"

/* Consecutive records in the recording. */
struct pm_extent {
	uint64_t position, size;
	uint64_t min_time, max_time;
	bool sorted;
};

struct pm_merge_heap {
	PM_VECTOR(struct pm_merge_head) heads;
};

/* Starts as zeros but for the first three members. */
struct pm_merge {
	struct pm_reader *reader;
	size_t budget;
	int spill_fd; /* -1 until it is needed */
	uint64_t spill_size;
	size_t held; /* by the runs that count against the budget */
	uint64_t runs_made;
	struct pm_merge_heap heap;
};

/* Whether time order has a place for the record. */
PM_INLINE bool pm_merge_keeps(const struct pm_record *record)
{
	return record->type != PM_RECORD_FINISHED_ROUND && record->type != PM_RECORD_AUXTRACE;
}

/* Adds the batch's records, which have `size` bytes and any order. It may take the batch's memory.
 */
struct pm_error *pm_merge_add_batch(struct pm_merge *merge, struct pm_batch *batch, size_t size);

/* Adds an extent, to be read `window_size` bytes at a time if it is sorted, and else whole. */
struct pm_error *pm_merge_add_extent(struct pm_merge *merge, const struct pm_extent *extent,
				     size_t window_size);

/* Moves records no later than `until` to the batch, oldest first, until it is full. */
struct pm_error *pm_merge_take(struct pm_merge *merge, uint64_t until, struct pm_batch *batch);

static inline bool pm_merge_batch_is_full(const struct pm_batch *batch)
{
	return batch->data.size >= PM_BATCH_SIZE;
}

void pm_merge_free(struct pm_merge *merge);
