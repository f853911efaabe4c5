/*
 * The period of a sample that reads counters is the growth since the last reading. When samples
 * are left out of a recording, their growth must come off all later readings.
 */
#pragma once

#include "format/header.h"
#include "stream/batch.h"
#include "transform/readings.h"

/* Set the header and leave the rest zeros. */
struct pm_rebaser {
	const struct pm_header *header;
	struct pm_readings last_values;
	struct pm_readings left_out;
};

/*
 * Call it for every sample that reads counters, in time order. The events that are true
 * in `kept_events`, by index, keep their periods; the others, or all if it is NULL, stand still.
 * *keep says whether the sample has a kept event.
 */
struct pm_error *pm_rebase(struct pm_rebaser *rebaser, struct pm_batch *batch,
			   struct pm_record *sample, const bool *kept_events, bool *keep);

/* Call it for every EXIT record. */
void pm_rebaser_forget(struct pm_rebaser *rebaser, int32_t tid);

void pm_rebaser_free(struct pm_rebaser *rebaser);
