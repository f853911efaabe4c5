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
	/* It comes from a live stream that has paused, so stages should not wait for more. */
	bool is_urgent;
	/* Every record was made from a hardware trace. False says nothing. */
	bool is_decoded;
	/* For each record, if tasks were asked for (see system/system.h); else NULL. */
	const struct pm_context **contexts;
	/* The system stage's, for what it holds on the batch's behalf. */
	struct pm_batch_pins *pins;
	void (*release_pins)(struct pm_batch_pins *pins);
};

/* Empties the batch and keeps its memory. Only the serial stage may call these. */
void pm_batch_clear(struct pm_batch *batch);
void pm_batch_free(struct pm_batch *batch);

/* Exchanges the list of records and the data. The arenas and the pins stay. */
static inline void pm_batch_swap_buffers(struct pm_batch *a, struct pm_batch *b)
{
	pm_vector_swap(&a->records, &b->records);
	PM_SWAP(a->data, b->data);
}

/* Copies a record's bytes into the batch's arena and points the record at them. */
struct pm_error *pm_batch_adopt(struct pm_batch *batch, struct pm_record *record);

/* Whether time order has a place for the record. */
PM_INLINE bool pm_order_keeps(const struct pm_record *record)
{
	return record->type != PM_RECORD_FINISHED_ROUND && record->type != PM_RECORD_AUXTRACE;
}

/* A packed record is all that its description points to, in one piece: its bytes, then its member.
 */
#define PM_RECORD_PACKED_LIMIT (PM_RECORD_SIZE_LIMIT + sizeof(struct pm_group_member))

PM_INLINE size_t pm_record_packed_size(const struct pm_record *record)
{
	return record->size + (record->member ? sizeof(*record->member) : 0);
}

PM_INLINE void pm_record_point_at_packed(struct pm_record *record, const uint8_t *packed)
{
	record->bytes = packed;
	if (PM_UNLIKELY(record->member))
		record->member = (const struct pm_group_member *)(packed + record->size);
}

/* Packs a record at `out`, points `copy`, which describes the same record, at it and gives its
 * size. */
PM_INLINE size_t pm_record_pack(const struct pm_record *record, uint8_t *out,
				struct pm_record *copy)
{
	size_t size = pm_record_packed_size(record);

	memcpy(out, record->bytes, record->size);
	if (PM_UNLIKELY(record->member))
		memcpy(out + record->size, record->member, sizeof(*record->member));
	pm_record_point_at_packed(copy, out);
	return size;
}

struct pm_stage {
	/* Fills an empty batch. It stays without records only at the end, and on every call after.
	 */
	struct pm_error *(*next)(struct pm_stage *stage, struct pm_batch *batch);
	/*
	 * Set while the stage has work that needs no turn. It readies one more batch unless
	 * `wanted` are under way, and may exchange buffers with `spare`. Any number of threads may
	 * call it beside next(), also after it is reset.
	 */
	void (*prepare)(struct pm_stage *stage, size_t wanted, struct pm_batch *spare);
	/* Frees this stage alone. */
	void (*destroy)(struct pm_stage *stage);
	struct pm_stage *upstream;
};

static inline struct pm_error *pm_stage_next(struct pm_stage *stage, struct pm_batch *batch)
{
	pm_batch_clear(batch);
	return stage->next(stage, batch);
}
