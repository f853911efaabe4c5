#include "transform/counter_deltas.h"

#include "transform/readings.h"

struct counter_deltas {
	struct pm_stage stage;
	const struct pm_header *header;
	struct pm_readings readings;
	PM_VECTOR(struct pm_record) records;
};

static struct pm_error *split(struct counter_deltas *deltas, struct pm_record record,
			      struct pm_batch *batch)
{
	struct pm_sample sample;

	PM_TRY(pm_sample_decode(&record, &sample));
	struct pm_table *last_values = pm_readings_of(&deltas->readings, &sample);
	PM_TRY_ALLOC(last_values);
	for (size_t i = 0; i < sample.counters.count; i++) {
		struct pm_counter counter = pm_counter_at(&sample.counters, i);
		const struct pm_event *event = pm_header_event_by_id(deltas->header, counter.id);

		if (!event)
			continue;
		union pm_table_value *last = pm_table_add(last_values, counter.id);
		PM_TRY_ALLOC(last);
		if (counter.value == last->number)
			continue;
		struct pm_group_member *member = pm_arena_alloc(&batch->arena, sizeof(*member));
		PM_TRY_ALLOC(member);
		*member = (struct pm_group_member){event, counter.id, counter.value - last->number};
		last->number = counter.value;
		record.member = member;
		PM_TRY_ALLOC(pm_vector_push(&deltas->records, record));
	}
	return NULL;
}

static struct pm_error *next_batch(struct pm_stage *stage, struct pm_batch *batch)
{
	struct counter_deltas *deltas = PM_CONTAINER_OF(stage, struct counter_deltas, stage);

	deltas->records.count = 0;
	do {
		PM_TRY(pm_stage_next(stage->upstream, batch));
		pm_vector_each(record, &batch->records) {
			if (record->type == PM_RECORD_SAMPLE &&
			    pm_event_reads_counters(record->event)) {
				PM_TRY(split(deltas, *record, batch));
				continue;
			}
			/* The next thread with this tid counts from 0. */
			if (record->type == PM_RECORD_EXIT)
				pm_readings_forget(&deltas->readings, pm_fork_decode(record).tid);
			PM_TRY_ALLOC(pm_vector_push(&deltas->records, *record));
		}
	} while (batch->records.count && !deltas->records.count);
	pm_vector_swap(&batch->records, &deltas->records);
	batch->in_file = false;
	return NULL;
}

static void destroy(struct pm_stage *stage)
{
	struct counter_deltas *deltas = PM_CONTAINER_OF(stage, struct counter_deltas, stage);

	pm_readings_free(&deltas->readings);
	pm_vector_free(&deltas->records);
	free(deltas);
}

struct pm_error *pm_counter_deltas_create(const struct pm_header *header, struct pm_stage **ret)
{
	struct counter_deltas *deltas = malloc(sizeof(*deltas));

	PM_TRY_ALLOC(deltas);
	*deltas = (struct counter_deltas){.stage = {.next = next_batch, .destroy = destroy},
					  .header = header};
	*ret = &deltas->stage;
	return NULL;
}
