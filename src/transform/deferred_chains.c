#include "transform/deferred_chains.h"

#include <sys/queue.h>

#include "base/table.h"
#include "format/sample.h"
#include "format/sideband.h"

/* Past this, the oldest samples are taken to have lost their records. */
#define WAITING_LIMIT (16 * PM_MIB)

struct waiting_sample {
	TAILQ_ENTRY(waiting_sample) by_age;
	/* A thread's samples form a ring, which the table enters at the newest. */
	struct waiting_sample *next_of_thread;
	uint32_t tid;
	struct pm_record record;
	uint8_t packed[];
};

struct deferred_chains {
	struct pm_stage stage;
	TAILQ_HEAD(, waiting_sample) waiting;
	struct pm_table newest_by_thread;
	size_t waiting_size;
	PM_VECTOR(struct pm_record) records;
	struct pm_buffer chain, encoded;
};

static bool ends_in_cookie(struct pm_words chain)
{
	return chain.count >= 2 && pm_word_at(chain, chain.count - 2) == PM_CHAIN_USER_DEFERRED;
}

static size_t memory_of(const struct pm_record *record)
{
	return sizeof(struct waiting_sample) + pm_record_packed_size(record);
}

static struct pm_error *hold(struct deferred_chains *chains, const struct pm_record *record,
			     uint32_t tid)
{
	union pm_table_value *slot = pm_table_add(&chains->newest_by_thread, tid);
	struct waiting_sample *added = slot ? malloc(memory_of(record)) : NULL;

	PM_TRY_ALLOC(added);
	struct waiting_sample *newest = slot->pointer;
	*added = (struct waiting_sample){.next_of_thread = newest ? newest->next_of_thread : added,
					 .tid = tid,
					 .record = *record};
	pm_record_pack(record, added->packed, &added->record);
	if (newest)
		newest->next_of_thread = added;
	slot->pointer = added;
	TAILQ_INSERT_TAIL(&chains->waiting, added, by_age);
	chains->waiting_size += memory_of(record);
	return NULL;
}

/* Gives the sample with `addresses` in place of its cookie, if that is `cookie`. */
static struct pm_error *give(struct deferred_chains *chains, struct pm_record record,
			     uint64_t cookie, struct pm_words addresses, struct pm_batch *batch)
{
	struct pm_record stored = record;
	struct pm_sample sample;

	stored.member = NULL;
	PM_TRY(pm_sample_decode(&stored, &sample));
	size_t kept = sample.callchain.count - 1;
	size_t added = pm_word_at(sample.callchain, kept) == cookie ? addresses.count : 0;
	added = PM_MIN(added, (size_t)(PM_RECORD_SIZE_LIMIT - record.size) / 8);

	chains->chain.size = chains->encoded.size = 0;
	pm_buffer_append(&chains->chain, sample.callchain.data, 8 * kept);
	pm_buffer_append(&chains->chain, addresses.data, 8 * added);
	PM_TRY(pm_buffer_check(&chains->chain));
	sample.callchain = (struct pm_words){chains->chain.data, kept + added, record.swap};
	PM_TRY(pm_sample_encode(&sample, record.event, record.swap, &chains->encoded));
	record.bytes = chains->encoded.data;
	record.size = chains->encoded.size;
	PM_TRY(pm_batch_adopt(batch, &record));
	PM_TRY_ALLOC(pm_vector_push(&chains->records, record));
	return NULL;
}

static struct pm_error *release_oldest(struct deferred_chains *chains, uint32_t tid,
				       uint64_t cookie, struct pm_words addresses,
				       struct pm_batch *batch)
{
	struct waiting_sample *newest = pm_table_pointer(&chains->newest_by_thread, tid);
	PM_AUTO_FREE struct waiting_sample *oldest = newest->next_of_thread;

	newest->next_of_thread = oldest->next_of_thread;
	if (oldest == newest)
		pm_table_remove(&chains->newest_by_thread, tid);
	TAILQ_REMOVE(&chains->waiting, oldest, by_age);
	chains->waiting_size -= memory_of(&oldest->record);
	return give(chains, oldest->record, cookie, addresses, batch);
}

static struct pm_error *release_thread(struct deferred_chains *chains, uint32_t tid,
				       uint64_t cookie, struct pm_words addresses,
				       struct pm_batch *batch)
{
	while (pm_table_pointer(&chains->newest_by_thread, tid))
		PM_TRY(release_oldest(chains, tid, cookie, addresses, batch));
	return NULL;
}

static struct pm_error *take(struct deferred_chains *chains, const struct pm_record *record,
			     struct pm_batch *batch)
{
	if (record->type == PM_RECORD_SAMPLE &&
	    (record->event->attr.flags & PM_ATTR_DEFER_CALLCHAIN)) {
		struct pm_sample sample;

		PM_TRY(pm_sample_decode(record, &sample));
		if (ends_in_cookie(sample.callchain))
			return hold(chains, record, sample.origin.tid);
	} else if (record->type == PM_RECORD_CALLCHAIN_DEFERRED) {
		struct pm_cursor body = pm_record_body(record);
		uint64_t cookie = pm_cursor_u64(&body);
		struct pm_words addresses = pm_cursor_words(&body, pm_cursor_u64(&body));

		if (body.overrun)
			return pm_record_error(record, "a deferred call chain overruns its record");
		PM_TRY(release_thread(chains, pm_record_origin(record).tid, cookie, addresses,
				      batch));
	} else if (record->type == PM_RECORD_EXIT) {
		PM_TRY(release_thread(chains, pm_fork_decode(record).tid, 0, (struct pm_words){0},
				      batch));
	}
	PM_TRY_ALLOC(pm_vector_push(&chains->records, *record));
	return NULL;
}

static struct pm_error *next_batch(struct pm_stage *stage, struct pm_batch *batch)
{
	struct deferred_chains *chains = PM_CONTAINER_OF(stage, struct deferred_chains, stage);
	struct waiting_sample *oldest;

	chains->records.count = 0;
	do {
		PM_TRY(pm_stage_next(stage->upstream, batch));
		pm_vector_each(record, &batch->records)
			PM_TRY(take(chains, record, batch));
		size_t limit = batch->records.count
				       ? WAITING_LIMIT
				       : chains->waiting_size -
						 PM_MIN(chains->waiting_size, PM_BATCH_SIZE);
		while ((oldest = TAILQ_FIRST(&chains->waiting)) && chains->waiting_size > limit)
			PM_TRY(release_oldest(chains, oldest->tid, 0, (struct pm_words){0}, batch));
	} while (batch->records.count && !chains->records.count);
	pm_vector_swap(&batch->records, &chains->records);
	batch->in_file = false;
	if (oldest)
		batch->watermark =
			PM_MIN(batch->watermark, oldest->record.time - !!oldest->record.time);
	return NULL;
}

static void destroy(struct pm_stage *stage)
{
	struct deferred_chains *chains = PM_CONTAINER_OF(stage, struct deferred_chains, stage);

	for (struct waiting_sample *sample = TAILQ_FIRST(&chains->waiting), *next; sample;
	     sample = next) {
		next = TAILQ_NEXT(sample, by_age);
		free(sample);
	}
	pm_table_free(&chains->newest_by_thread);
	pm_vector_free(&chains->records);
	pm_buffer_free(&chains->chain);
	pm_buffer_free(&chains->encoded);
	free(chains);
}

struct pm_error *pm_deferred_chains_create(struct pm_stage **ret)
{
	struct deferred_chains *chains = malloc(sizeof(*chains));

	PM_TRY_ALLOC(chains);
	*chains = (struct deferred_chains){.stage = {.next = next_batch, .destroy = destroy}};
	TAILQ_INIT(&chains->waiting);
	*ret = &chains->stage;
	return NULL;
}
