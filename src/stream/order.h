/*
 * The stage that puts records in time order; equal times keep file order.
 *
 * A file is scanned once for its runs, which are then read again and merged, so its order is exact
 * whatever its rounds say. A stream is held back by its rounds and a margin; a record that comes
 * later still is marked late.
 */
#pragma once

#include "stream/reader.h"

#define PM_ORDER_DEFAULT_BUDGET (32 * PM_MIB)

struct pm_order_options {
	struct pm_reader *reader;
	size_t memory_budget;
	bool drop_samples;
	/* Optional: gets the earliest time other than 0, before the first batch is given. */
	uint64_t *first_time;
	/* Optional: is told how many records came late. */
	const struct pm_monitor *monitor;
};

struct pm_error *pm_order_create(const struct pm_order_options *options, struct pm_stage **ret);
