#include "transform/splice.h"

struct pm_splice {
	size_t index;
	struct pm_record record; /* without bytes, a removal */
};

struct pm_error *pm_splice_insert(struct pm_splicer *splicer, struct pm_batch *batch, size_t index,
				  struct pm_record record)
{
	PM_TRY(pm_batch_adopt(batch, &record));
	PM_TRY_ALLOC(pm_vector_push(&splicer->changes, (struct pm_splice){index, record}));
	return NULL;
}

struct pm_error *pm_splice_remove(struct pm_splicer *splicer, size_t index)
{
	PM_TRY_ALLOC(pm_vector_push(&splicer->changes, (struct pm_splice){.index = index}));
	return NULL;
}

struct pm_error *pm_splicer_apply(struct pm_splicer *splicer, struct pm_batch *batch)
{
	if (!splicer->changes.count)
		return NULL;
	size_t most = batch->records.count + splicer->changes.count;
	const struct pm_context **contexts =
		pm_arena_alloc(&batch->arena, most * sizeof(*contexts));
	const struct pm_splice *change = splicer->changes.items;
	const struct pm_splice *changes_end = change + splicer->changes.count;
	size_t count = 0;

	PM_TRY_ALLOC(contexts && pm_vector_reserve(&splicer->records, most));
	for (size_t i = 0; i < batch->records.count; i++) {
		bool stays = true;

		for (; change < changes_end && change->index == i; change++) {
			stays &= change->record.bytes != NULL;
			contexts[count] = change->record.event ? batch->contexts[i] : NULL;
			splicer->records.items[count] = change->record;
			count += change->record.bytes != NULL;
		}
		contexts[count] = batch->contexts[i];
		splicer->records.items[count] = batch->records.items[i];
		count += stays;
	}
	splicer->records.count = count;
	splicer->changes.count = 0;
	pm_vector_swap(&batch->records, &splicer->records);
	batch->contexts = contexts;
	batch->in_file = false;
	return NULL;
}

void pm_splicer_free(struct pm_splicer *splicer)
{
	pm_vector_free(&splicer->changes);
	pm_vector_free(&splicer->records);
}
