#include "transform/readings.h"

struct pm_table *pm_readings_of(struct pm_readings *readings, const struct pm_sample *sample)
{
	if (!(sample->event->attr.flags & PM_ATTR_INHERIT) ||
	    !pm_event_has(sample->event, PM_SAMPLE_TID))
		return &readings->shared;
	union pm_table_value *slot =
		pm_table_add(&readings->by_thread, (uint32_t)sample->origin.tid);

	if (slot && !slot->pointer)
		slot->pointer = calloc(1, sizeof(struct pm_table));
	return slot ? slot->pointer : NULL;
}

static void destroy_table(struct pm_table *table)
{
	if (table)
		pm_table_free(table);
	free(table);
}

void pm_readings_forget(struct pm_readings *readings, int32_t tid)
{
	destroy_table(pm_table_pointer(&readings->by_thread, (uint32_t)tid));
	pm_table_remove(&readings->by_thread, (uint32_t)tid);
}

void pm_readings_free(struct pm_readings *readings)
{
	struct pm_table_entry *thread;

	for (size_t position = 0; (thread = pm_table_next(&readings->by_thread, &position));)
		destroy_table(thread->value.pointer);
	pm_table_free(&readings->by_thread);
	pm_table_free(&readings->shared);
}
