/* Records put aside in a temporary file, each after its description. */
#pragma once

#include "stream/batch.h"

/* Starts as zeros but for the first member. */
struct pm_spill {
	int fd; /* -1 until it is needed */
	uint64_t size;
	struct pm_buffer staging;
};

/* Records that were appended one after another. */
struct pm_spill_range {
	uint64_t start, end;
};

struct pm_error *pm_spill_append(struct pm_spill *spill, const struct pm_batch *batch);

/* Moves about `size` bytes, and at least one record, from a range to an empty batch. */
struct pm_error *pm_spill_take(const struct pm_spill *spill, struct pm_spill_range *range,
			       size_t size, struct pm_batch *batch);

/* Gives the disk space back where the file system can. */
void pm_spill_release(const struct pm_spill *spill, struct pm_spill_range range);

void pm_spill_free(struct pm_spill *spill);
