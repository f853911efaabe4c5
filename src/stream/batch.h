/* Records travel in batches, which each stage pulls from the one before. */
#pragma once

#include "base/arena.h"
#include "format/record.h"

/* The bytes of records that a stage aims for: large for system calls, small for the L2 cache. */
#define PM_BATCH_SIZE (256 * PM_KIB)

/* All zeros is empty. A batch owns the bytes of its records. */
struct pm_batch {
	PM_VECTOR(struct pm_record) records;
	struct pm_buffer data; /* must not grow once a record points into it */
	struct pm_arena arena; /* for records that a stage makes or changes */
	/* Later batches hold no record older than this, late ones aside. */
	uint64_t watermark;
	/* Each record's bytes are in a file at its position, where they can be read again. */
	bool in_file;
	/* For each record, if tasks were asked for (see system/system.h); else NULL. */
	const struct pm_context **contexts;
	/* The system stage's, for what it holds on the batch's behalf. */
	struct pm_batch_pins *pins;
	void (*release_pins)(struct pm_batch_pins *pins);
};

/* Empties the batch and keeps its memory. Only the pipeline's own thread may call these. */
void pm_batch_clear(struct pm_batch *batch);
void pm_batch_free(struct pm_batch *batch);

/* Copies a record's bytes into the batch's arena and points the record at them. */
struct pm_error *pm_batch_adopt(struct pm_batch *batch, struct pm_record *record);

struct pm_stage {
	/* Fills an empty batch. It stays without records only at the end, and on every call after.
	 */
	struct pm_error *(*next)(struct pm_stage *stage, struct pm_batch *batch);
	/* Frees this stage alone. */
	void (*destroy)(struct pm_stage *stage);
	struct pm_stage *upstream;
};

static inline struct pm_error *pm_stage_next(struct pm_stage *stage, struct pm_batch *batch)
{
	pm_batch_clear(batch);
	return stage->next(stage, batch);
}
