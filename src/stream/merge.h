/*
 * The k-way merge of runs: stretches of records that are each in time order. When the runs in
 * memory hold more than the budget, they are merged into one run in a spill file.
 */
#pragma once

#include "stream/reader.h"
#include "stream/spill.h"

struct pm_merge_heap {
	PM_VECTOR(struct pm_merge_head) heads;
};

/* Starts as zeros but for the first three members. */
struct pm_merge {
	struct pm_reader *reader;
	size_t budget;
	struct pm_spill spill;
	size_t held; /* by the runs that count against the budget */
	/* Set it if records will be taken before all have come. The oldest runs are then not
	 * spilled. */
	bool releases_early;
	uint64_t runs_made, first_to_spill;
	size_t spilled_runs;
	struct pm_merge_heap heap;
};

/* Adds the batch's records, which have `size` bytes and any order. It may take the batch's memory.
 */
struct pm_error *pm_merge_add_batch(struct pm_merge *merge, struct pm_batch *batch, size_t size);

/* Moves records no later than `until` to the batch, oldest first, until it is full. */
struct pm_error *pm_merge_take(struct pm_merge *merge, uint64_t until, struct pm_batch *batch);

static inline bool pm_merge_batch_is_full(const struct pm_batch *batch)
{
	return batch->data.size >= PM_BATCH_SIZE;
}

void pm_merge_free(struct pm_merge *merge);
