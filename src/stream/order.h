/*
 * The stage that puts records in time order; equal times keep file order.
 *
 * A file is scanned once for its runs, which are then read again and merged, so its order is exact
 * whatever its rounds say. A stream is held back by its rounds and a margin; a record that comes
 * later still is marked late.
 */
#pragma once

#include "stream/reader.h"

#define PM_ORDER_DEFAULT_BUDGET (20 * PM_MIB)

/* The earliest and the latest real time that has been read. 0 is none yet. */
struct pm_time_span {
	uint64_t first, last;
};

/* Takes in the batch's times. Once records have been given, `first` stays as it is. */
void pm_time_span_extend(struct pm_time_span *span, const struct pm_batch *batch, bool moves_first);

struct pm_order_options {
	struct pm_reader *reader;
	size_t memory_budget;
	bool drop_samples;
	bool ignore_rounds;	   /* an overwritable buffer can hold records of any age */
	struct pm_time_span *span; /* optional: is extended by the input */
	/* Optional: is told how many records came late. */
	const struct pm_monitor *monitor;
};

struct pm_error *pm_order_create(const struct pm_order_options *options, struct pm_stage **ret);
