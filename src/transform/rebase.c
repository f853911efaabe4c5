#include "transform/rebase.h"

#include "format/sample.h"

/* What the table has under the key, made of zeros if it is new. NULL means no memory. */
static void *find_or_add(struct pm_rebaser *rebaser, struct pm_table *table, uint64_t key,
			 size_t size)
{
	void *found = pm_table_pointer(table, key);

	if (found)
		return found;
	void *added = pm_arena_alloc(&rebaser->arena, size);
	union pm_table_value *value = added ? pm_table_add(table, key) : NULL;

	if (!value)
		return NULL;
	value->pointer = memset(added, 0, size);
	return added;
}

static struct pm_counter_base *find_base(struct pm_rebaser *rebaser, const struct pm_event *event,
					 uint64_t id, int32_t tid)
{
	/* An inherited counter counts apart in each thread. */
	bool is_per_thread =
		event->attr.flags & PM_ATTR_INHERIT && pm_event_has(event, PM_SAMPLE_TID);
	struct pm_table *threads =
		find_or_add(rebaser, &rebaser->counters_by_id, id, sizeof(*threads));

	return threads ? find_or_add(rebaser, threads, is_per_thread ? tid : 0,
				     sizeof(struct pm_counter_base))
		       : NULL;
}

struct pm_error *pm_rebase(struct pm_rebaser *rebaser, struct pm_batch *batch,
			   struct pm_record *sample, const bool *kept_events, bool *keep)
{
	struct pm_sample fields;

	*keep = false;
	if (kept_events) {
		PM_TRY(pm_batch_adopt(batch, sample));
		batch->in_file = false;
	}
	PM_TRY(pm_sample_decode(sample, &fields));
	for (size_t i = 0; i < fields.counters.count; i++) {
		struct pm_counter counter = pm_counter_at(&fields.counters, i);
		const struct pm_event *event = pm_header_event_by_id(rebaser->header, counter.id);

		event = event && counter.id ? event : sample->event;
		struct pm_counter_base *base =
			find_base(rebaser, event, counter.id, fields.origin.tid);

		PM_TRY_ALLOC(base);
		if (kept_events && kept_events[event->index])
			*keep = true;
		else
			base->left_out += counter.value - base->last_value;
		base->last_value = counter.value;
		if (kept_events)
			pm_store64((uint8_t *)fields.counters.words.data +
					   8 * pm_counter_value_index(&fields.counters, i),
				   counter.value - base->left_out, sample->swap);
	}
	return NULL;
}

void pm_rebaser_free(struct pm_rebaser *rebaser)
{
	size_t position = 0;

	for (struct pm_table_entry *entry;
	     (entry = pm_table_next(&rebaser->counters_by_id, &position));)
		pm_table_free(entry->value.pointer);
	pm_table_free(&rebaser->counters_by_id);
	pm_arena_free(&rebaser->arena);
}
