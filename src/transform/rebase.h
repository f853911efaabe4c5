/*
 * The period of a sample that reads counters is the growth since the last reading. When samples
 * are left out of a recording, their growth must come off all later readings.
 */
#pragma once

#include "format/header.h"
#include "stream/batch.h"

struct pm_counter_base {
	uint64_t last_value;
	uint64_t left_out;
};

/* Set the header and leave the rest zeros. */
struct pm_rebaser {
	const struct pm_header *header;
	struct pm_table counters_by_id; /* each a table from a thread, or 0, to its base */
	struct pm_arena arena;
};

/*
 * Call it for every sample that reads counters, in each counter's order. The events that are true
 * in `kept_events`, by index, keep their periods; the others, or all if it is NULL, stand still.
 * *keep says whether the sample has a kept event.
 */
struct pm_error *pm_rebase(struct pm_rebaser *rebaser, struct pm_batch *batch,
			   struct pm_record *sample, const bool *kept_events, bool *keep);

void pm_rebaser_free(struct pm_rebaser *rebaser);
