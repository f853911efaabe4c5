/*
 * The stage that puts records in time order; equal times keep file order.
 *
 * A file is indexed and then read again in slices of time, so its order is exact whatever its
 * rounds say. Where too many buffers overlap for that, its pieces go through the merge. So does a
 * stream, which is held back by its rounds and a margin; a record that comes later still is marked
 * late.
 */
#pragma once

#include "base/pool.h"
#include "stream/reader.h"
#include "stream/time_span.h"

#define PM_ORDER_DEFAULT_BUDGET (20 * PM_MIB)

struct pm_order_options {
	struct pm_reader *reader;
	struct pm_pool *pool;
	bool follows_reader; /* no stage before it needs to see the records */
	size_t memory_budget;
	bool drop_samples;
	bool ignore_rounds;	   /* an overwritable buffer can hold records of any age */
	struct pm_time_span *span; /* is extended by the input */
	/* Optional: is told how many records came late. */
	const struct pm_monitor *monitor;
};

struct pm_error *pm_order_create(const struct pm_order_options *options, struct pm_stage **ret);
