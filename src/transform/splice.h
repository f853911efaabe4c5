/* Puts new records into a batch that has contexts, and takes others out, in one pass at the end. */
#pragma once

#include "stream/batch.h"

/* All zeros has no changes. Changes must come in the order of their indexes. */
struct pm_splicer {
	PM_VECTOR(struct pm_splice) changes;
	PM_VECTOR(struct pm_record) records;
};

/* The record goes before the one at `index`. Its bytes are copied. */
struct pm_error *pm_splice_insert(struct pm_splicer *splicer, struct pm_batch *batch, size_t index,
				  struct pm_record record);
struct pm_error *pm_splice_remove(struct pm_splicer *splicer, size_t index);

struct pm_error *pm_splicer_apply(struct pm_splicer *splicer, struct pm_batch *batch);
void pm_splicer_free(struct pm_splicer *splicer);
