#include "transform/sched_stat.h"

#include "format/sample.h"
#include "transform/plain_transform.h"

/* In prev_state: a zombie or a dead task, which will never wait again. */
#define TASK_GONE 0x30

enum role {
	ROLE_OTHER,
	ROLE_SWITCH,
	ROLE_STAT,
	ROLE_EXIT
};

struct event_role {
	enum role role;
	const struct pm_field *field; /* a switch's prev_state, or a statistic's pid; or NULL */
};

struct held_switch {
	struct pm_record record;
	struct pm_buffer bytes;
};

struct sched_stat_stage {
	struct pm_stage stage;
	const struct pm_header *header;
	PM_VECTOR(struct event_role) roles; /* by event */
	struct pm_table held;		    /* by thread */
};

static enum role role_of(const struct pm_event *event)
{
	const struct pm_tracepoint *tracepoint = event->tracepoint;

	if (!tracepoint || strcmp(tracepoint->system, "sched") != 0)
		return ROLE_OTHER;
	if (strcmp(tracepoint->name, "sched_switch") == 0)
		return ROLE_SWITCH;
	if (strcmp(tracepoint->name, "sched_process_exit") == 0)
		return ROLE_EXIT;
	return pm_bytes_start_with(pm_bytes_of(tracepoint->name), "sched_stat_") ? ROLE_STAT
										 : ROLE_OTHER;
}

static struct pm_error *learn_new_events(struct sched_stat_stage *self)
{
	while (self->roles.count < self->header->events.count) {
		const struct pm_event *event = self->header->events.items[self->roles.count];
		struct event_role role = {role_of(event), NULL};
		bool has_fields = event->layout.sample.tid && event->layout.sample.time &&
				  event->layout.period;

		if (role.role == ROLE_SWITCH && !has_fields)
			return pm_error_new(PM_ERROR_USAGE,
					    "-s needs the thread, the time and the period in the "
					    "samples of '%s'; record without -c, or with -P",
					    event->name);
		if (role.role != ROLE_OTHER)
			role.field = pm_tracepoint_field(
				event->tracepoint, role.role == ROLE_SWITCH ? "prev_state" : "pid");
		PM_TRY_ALLOC(pm_vector_push(&self->roles, role));
	}
	return NULL;
}

static void free_held(struct held_switch *held)
{
	if (held)
		pm_buffer_free(&held->bytes);
	free(held);
}

static void forget(struct sched_stat_stage *self, uint32_t tid)
{
	free_held(pm_table_pointer(&self->held, tid));
	pm_table_remove(&self->held, tid);
}

static struct pm_error *hold(struct sched_stat_stage *self, uint32_t tid,
			     const struct pm_record *record)
{
	union pm_table_value *slot = pm_table_add(&self->held, tid);

	PM_TRY_ALLOC(slot);
	if (!slot->pointer)
		PM_TRY_ALLOC(slot->pointer = calloc(1, sizeof(struct held_switch)));
	struct held_switch *held = slot->pointer;
	held->bytes.size = 0;
	pm_buffer_append(&held->bytes, record->bytes, record->size);
	held->record = *record;
	held->record.bytes = held->bytes.data;
	return pm_buffer_check(&held->bytes);
}

static struct pm_error *replace(struct pm_batch *batch, struct pm_record *record, uint64_t period,
				const struct held_switch *held)
{
	struct pm_record made = held->record;
	const struct pm_layout *layout = &made.event->layout;

	made.time = record->time;
	made.position = record->position;
	made.late = record->late;
	PM_TRY(pm_batch_adopt(batch, &made));
	pm_store64((uint8_t *)made.bytes + layout->sample.time, made.time, made.swap);
	pm_store64((uint8_t *)made.bytes + layout->period, period, made.swap);
	*record = made;
	return NULL;
}

static struct pm_error *take_sample(struct sched_stat_stage *self, struct pm_batch *batch,
				    struct pm_record *record, bool *keep)
{
	struct event_role role = self->roles.items[record->event->index];
	struct pm_sample sample;

	if ((*keep = role.role == ROLE_OTHER))
		return NULL;
	PM_TRY(pm_sample_decode(record, &sample));
	uint64_t value = role.field ? pm_field_number(role.field, sample.raw) : 0;

	if (role.role == ROLE_STAT) {
		const struct held_switch *held = pm_table_pointer(&self->held, (uint32_t)value);

		*keep = held;
		return held ? replace(batch, record, sample.period, held) : NULL;
	}
	if (role.role == ROLE_SWITCH && !(value & TASK_GONE))
		return hold(self, sample.origin.tid, record);
	forget(self, sample.origin.tid);
	return NULL;
}

static struct pm_error *next(struct pm_stage *stage, struct pm_batch *batch)
{
	struct sched_stat_stage *self = PM_CONTAINER_OF(stage, struct sched_stat_stage, stage);
	size_t kept = 0;

	while (!kept) {
		PM_TRY(pm_stage_next(stage->upstream, batch));
		if (!batch->records.count)
			break;
		PM_TRY(learn_new_events(self));
		pm_vector_each(record, &batch->records) {
			bool keep = true;

			if (record->type == PM_RECORD_SAMPLE)
				PM_TRY(take_sample(self, batch, record, &keep));
			if (keep)
				batch->records.items[kept++] = *record;
		}
		batch->records.count = kept;
		batch->in_file = false;
	}
	return NULL;
}

static void destroy_stage(struct pm_stage *stage)
{
	struct sched_stat_stage *self = PM_CONTAINER_OF(stage, struct sched_stat_stage, stage);
	size_t position = 0;

	for (struct pm_table_entry *entry; (entry = pm_table_next(&self->held, &position));)
		free_held(entry->value.pointer);
	pm_table_free(&self->held);
	pm_vector_free(&self->roles);
	free(self);
}

static struct pm_error *create_stage(PM_UNUSED struct pm_transform *transform, struct pm_run *run,
				     struct pm_stage **ret)
{
	bool has_role[ROLE_EXIT + 1] = {0};

	pm_vector_each(event, &run->header->events)
		has_role[role_of(*event)] = true;
	if (!has_role[ROLE_SWITCH] || !has_role[ROLE_STAT])
		pm_warn(run->monitor,
			"-s finds no waits: they need `perf record -e sched:sched_switch "
			"-e sched:sched_stat_sleep -e sched:sched_process_exit -g`");
	struct sched_stat_stage *self = malloc(sizeof(*self));
	PM_TRY_ALLOC(self);
	*self = (struct sched_stat_stage){.stage = {.next = next, .destroy = destroy_stage},
					  .header = run->header};
	*ret = &self->stage;
	return NULL;
}

struct pm_error *pm_sched_stat_plan(struct pm_plan *plan)
{
	struct pm_transform transform = {.place = PM_PLACE_BEFORE_TASKS,
					 .needs = PM_NEED_SAMPLES | PM_NEED_ORDER,
					 .create_stage = create_stage};

	return pm_plan_add_plain_transform(plan, transform);
}
