#include "stream/batch.h"

void pm_batch_clear(struct pm_batch *batch)
{
	if (batch->pins)
		batch->release_pins(PM_TAKE(batch->pins));
	batch->contexts = NULL;
	batch->records.count = 0;
	batch->data.size = 0;
	pm_arena_reset(&batch->arena);
	batch->watermark = 0;
	batch->in_file = batch->is_urgent = batch->is_decoded = false;
}

void pm_batch_free(struct pm_batch *batch)
{
	pm_batch_clear(batch);
	pm_vector_free(&batch->records);
	pm_buffer_free(&batch->data);
	pm_arena_free(&batch->arena);
}

struct pm_error *pm_batch_adopt(struct pm_batch *batch, struct pm_record *record)
{
	uint8_t *copy = pm_arena_alloc(&batch->arena, pm_record_packed_size(record));

	PM_TRY_ALLOC(copy);
	pm_record_pack(record, copy, record);
	return NULL;
}
