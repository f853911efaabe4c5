#include "transform/rebase.h"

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
	struct pm_table *last_values = pm_readings_of(&rebaser->last_values, &fields);
	struct pm_table *left_outs = pm_readings_of(&rebaser->left_out, &fields);

	PM_TRY_ALLOC(last_values && left_outs);
	for (size_t i = 0; i < fields.counters.count; i++) {
		struct pm_counter counter = pm_counter_at(&fields.counters, i);
		const struct pm_event *event = pm_header_event_by_id(rebaser->header, counter.id);
		union pm_table_value *last = pm_table_add(last_values, counter.id);
		union pm_table_value *left_out = pm_table_add(left_outs, counter.id);

		PM_TRY_ALLOC(last && left_out);
		if (kept_events && event && kept_events[event->index])
			*keep = true;
		else
			left_out->number += counter.value - last->number;
		last->number = counter.value;
		if (kept_events)
			pm_store64((uint8_t *)fields.counters.words.data +
					   8 * pm_counter_value_index(&fields.counters, i),
				   counter.value - left_out->number, sample->swap);
	}
	return NULL;
}

void pm_rebaser_forget(struct pm_rebaser *rebaser, int32_t tid)
{
	pm_readings_forget(&rebaser->last_values, tid);
	pm_readings_forget(&rebaser->left_out, tid);
}

void pm_rebaser_free(struct pm_rebaser *rebaser)
{
	pm_readings_free(&rebaser->last_values);
	pm_readings_free(&rebaser->left_out);
}
