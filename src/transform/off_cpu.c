#include "transform/off_cpu.h"

#include <inttypes.h>

#include "format/sample.h"
#include "format/thread_map.h"
#include "transform/plain_transform.h"

#define RECIPE "record with: perf record -e sched:sched_switch --switch-events -g COMMAND"

/* prev_state: dead or a zombie, as every kernel numbers them. Before 4.14 the last is "dead" too.
 */
#define STATE_ENDED 0x70

#define FLUSH_RECORDS 1024

/* A thread that has been seen to leave the CPU. */
struct waiter {
	bool is_waiting;
	bool is_borrowed; /* the sample's bytes are in the batch at hand, and not yet in `copy` */
	struct pm_record sample;
	struct pm_buffer copy;
};

struct off_cpu_stage {
	struct pm_stage stage;
	const struct pm_run *run;
	const struct pm_event *event;
	const struct pm_field *prev_pid, *prev_state, *next_pid;
	/* With them, sched_switch samples say only when a wait starts. */
	bool has_switch_records;

	struct pm_table waiters; /* by tid */
	PM_VECTOR(uint32_t) borrowers;
	uint64_t last_time;
	uint64_t ended_waits, unseen_returns;
	bool lost_records;
	bool follows_threads; /* and not whole CPUs */

	bool drained;
	PM_VECTOR(struct waiter *) unfinished; /* once drained; the next to pass on is last */
};

static struct pm_error *no_returns_error(void)
{
	return pm_error_new(PM_ERROR_USAGE,
			    "--weight=off-cpu needs to see threads come back to the CPU, and this "
			    "recording does not show that; " RECIPE);
}

/* Makes the waiter's sample the next record of the batch, which must have room for it. */
static struct pm_error *pass_on(struct off_cpu_stage *self, struct waiter *waiter, uint64_t time,
				struct pm_batch *batch)
{
	struct pm_record *record = &batch->records.items[batch->records.count];
	struct pm_group_member *wait = pm_arena_alloc(&batch->arena, sizeof(*wait));

	PM_TRY_ALLOC(wait);
	*record = waiter->sample;
	*wait = (struct pm_group_member){
		.event = self->event,
		.id = pm_record_origin(record).id,
		.period = time > record->time ? time - record->time : 0,
	};
	record->member = wait;
	if (!waiter->is_borrowed)
		PM_TRY(pm_batch_adopt(batch, record));
	batch->records.count++;
	waiter->is_waiting = waiter->is_borrowed = false;
	return NULL;
}

static struct pm_error *end_wait(struct off_cpu_stage *self, uint32_t tid, uint64_t time,
				 struct pm_batch *batch)
{
	struct waiter *waiter = pm_table_pointer(&self->waiters, tid);

	if (!waiter || !waiter->is_waiting)
		return NULL;
	self->ended_waits++;
	return pass_on(self, waiter, time, batch);
}

static struct pm_error *start_wait(struct off_cpu_stage *self, uint32_t tid,
				   const struct pm_record *sample)
{
	struct waiter *waiter = pm_table_pointer(&self->waiters, tid);

	if (!waiter) {
		union pm_table_value *slot = pm_table_add(&self->waiters, tid);

		PM_TRY_ALLOC(slot && (slot->pointer = waiter = calloc(1, sizeof(*waiter))));
	}
	self->unseen_returns += waiter->is_waiting;
	waiter->sample = *sample;
	waiter->is_waiting = waiter->is_borrowed = true;
	PM_TRY_ALLOC(pm_vector_push(&self->borrowers, tid));
	return NULL;
}

static void free_waiter(struct waiter *waiter)
{
	if (waiter)
		pm_buffer_free(&waiter->copy);
	free(waiter);
}

static void forget_thread(struct off_cpu_stage *self, uint32_t tid)
{
	struct waiter *waiter = pm_table_pointer(&self->waiters, tid);

	if (!waiter)
		return;
	self->unseen_returns += waiter->is_waiting;
	free_waiter(waiter);
	pm_table_remove(&self->waiters, tid);
}

static struct pm_error *take_sched_switch(struct off_cpu_stage *self,
					  const struct pm_record *record, struct pm_batch *batch)
{
	struct pm_sample sample;

	PM_TRY(pm_sample_decode(record, &sample));
	/* In a pid namespace, a tracepoint's fields and a record's origin number threads apart. */
	int32_t tid = sample.origin.tid;
	if (!self->has_switch_records) {
		tid = pm_field_number(self->prev_pid, sample.raw);
		PM_TRY(end_wait(self, pm_field_number(self->next_pid, sample.raw), record->time,
				batch));
	}
	if (pm_field_number(self->prev_state, sample.raw) & STATE_ENDED)
		forget_thread(self, tid);
	else if (tid > 0) /* the idle task waits for nothing */
		return start_wait(self, tid, record);
	return NULL;
}

/* Adds at most one record to the batch. */
static struct pm_error *take_record(struct off_cpu_stage *self, const struct pm_record *record,
				    struct pm_batch *batch)
{
	self->last_time = PM_MAX(self->last_time, record->time);
	switch (record->type) {
	case PM_RECORD_SAMPLE:
		return pm_record_counted_event(record) == self->event
			       ? take_sched_switch(self, record, batch)
			       : NULL;
	case PM_RECORD_SWITCH:
	case PM_RECORD_SWITCH_CPU_WIDE:
		return pm_switch_decode(record).out
			       ? NULL
			       : end_wait(self, pm_record_origin(record).tid, record->time, batch);
	case PM_RECORD_EXIT:
		forget_thread(self, pm_fork_decode(record).tid);
		break;
	case PM_RECORD_LOST:
		self->lost_records = true;
		break;
	case PM_RECORD_THREAD_MAP:
		self->follows_threads |= pm_thread_map_names_threads(record);
		if (!self->has_switch_records && self->follows_threads)
			return no_returns_error();
		break;
	default:
		break;
	}
	batch->records.items[batch->records.count++] = *record;
	return NULL;
}

/* Most waits end within their batch, so only those that outlast it are copied. */
static struct pm_error *copy_borrowed_samples(struct off_cpu_stage *self)
{
	pm_vector_each(tid, &self->borrowers) {
		struct waiter *waiter = pm_table_pointer(&self->waiters, *tid);

		if (!waiter || !waiter->is_borrowed)
			continue;
		waiter->copy.size = 0;
		pm_buffer_append(&waiter->copy, waiter->sample.bytes, waiter->sample.size);
		PM_TRY(pm_buffer_check(&waiter->copy));
		waiter->sample.bytes = waiter->copy.data;
		waiter->is_borrowed = false;
	}
	self->borrowers.count = 0;
	return NULL;
}

static struct pm_error *rewrite_batch(struct off_cpu_stage *self, struct pm_batch *batch)
{
	size_t count = batch->records.count;

	batch->records.count = 0;
	for (size_t i = 0; i < count; i++) {
		struct pm_record record = batch->records.items[i];

		PM_TRY(take_record(self, &record, batch));
	}
	return copy_borrowed_samples(self);
}

static int compare_latest_first(const void *left, const void *right)
{
	const struct waiter *const *a = left, *const *b = right;

	return PM_COMPARE((*b)->sample.position, (*a)->sample.position);
}

/* A thread that never came back, as in a deadlock, waited at least until the last record. */
static struct pm_error *list_unfinished(struct off_cpu_stage *self)
{
	struct pm_table_entry *entry;

	self->drained = true;
	for (size_t position = 0; (entry = pm_table_next(&self->waiters, &position));) {
		struct waiter *waiter = entry->value.pointer;

		if (waiter->is_waiting)
			PM_TRY_ALLOC(pm_vector_push(&self->unfinished, waiter));
	}
	pm_vector_sort(&self->unfinished, compare_latest_first);

	/* An old recorder does not say that it followed threads, but the missing returns show it.
	 */
	if (!self->has_switch_records && !self->lost_records &&
	    self->unseen_returns > self->ended_waits)
		return no_returns_error();
	if (self->unseen_returns)
		pm_warn(self->run->monitor,
			"%" PRIu64 " of %" PRIu64
			" waits are left out, because the recording lacks "
			"their end",
			self->unseen_returns,
			self->unseen_returns + self->ended_waits + self->unfinished.count);
	/* Threads that all wait leave no more records, and nothing says when recording stopped. */
	if (self->follows_threads && self->unfinished.count &&
	    self->unfinished.count == self->waiters.count)
		pm_warn(self->run->monitor,
			"every thread was waiting at the last record, so the last wait of each "
			"(%zu in all) counts only until then, and may have been much longer",
			self->unfinished.count);
	return NULL;
}

static struct pm_error *pass_on_unfinished(struct off_cpu_stage *self, struct pm_batch *batch)
{
	PM_TRY_ALLOC(pm_vector_reserve(&batch->records, FLUSH_RECORDS));
	while (self->unfinished.count && batch->records.count < FLUSH_RECORDS)
		PM_TRY(pass_on(self, self->unfinished.items[--self->unfinished.count],
			       self->last_time, batch));
	return NULL;
}

static struct pm_error *next(struct pm_stage *stage, struct pm_batch *batch)
{
	struct off_cpu_stage *self = PM_CONTAINER_OF(stage, struct off_cpu_stage, stage);

	while (!self->drained) {
		PM_TRY(pm_stage_next(stage->upstream, batch));
		PM_TRY(batch->records.count ? rewrite_batch(self, batch) : list_unfinished(self));
		if (batch->records.count)
			return NULL;
	}
	return pass_on_unfinished(self, batch);
}

static void destroy_stage(struct pm_stage *stage)
{
	struct off_cpu_stage *self = PM_CONTAINER_OF(stage, struct off_cpu_stage, stage);
	struct pm_table_entry *entry;

	for (size_t position = 0; (entry = pm_table_next(&self->waiters, &position));)
		free_waiter(entry->value.pointer);
	pm_table_free(&self->waiters);
	pm_vector_free(&self->borrowers);
	pm_vector_free(&self->unfinished);
	free(self);
}

static bool is_sched_switch(const struct pm_event *event)
{
	if (!event->tracepoint)
		return strcmp(event->name, "sched:sched_switch") == 0;
	return strcmp(event->tracepoint->system, "sched") == 0 &&
	       strcmp(event->tracepoint->name, "sched_switch") == 0;
}

static struct pm_error *find_events(struct off_cpu_stage *self, const struct pm_header *header)
{
	const uint64_t needed = PM_SAMPLE_TID | PM_SAMPLE_TIME | PM_SAMPLE_RAW;

	pm_vector_each(event, &header->events) {
		self->has_switch_records |= ((*event)->attr.flags & PM_ATTR_CONTEXT_SWITCH) != 0;
		if (!self->event && is_sched_switch(*event))
			self->event = *event;
	}
	if (!self->event)
		return pm_error_new(PM_ERROR_USAGE,
				    "--weight=off-cpu needs sched:sched_switch "
				    "samples, and this recording has none; " RECIPE);

	const struct pm_attr *attr = &self->event->attr;
	const struct pm_tracepoint *format = self->event->tracepoint;
	if (format) {
		self->prev_pid = pm_tracepoint_field(format, "prev_pid");
		self->prev_state = pm_tracepoint_field(format, "prev_state");
		self->next_pid = pm_tracepoint_field(format, "next_pid");
	}
	if ((attr->sample_type & needed) != needed || !self->prev_pid || !self->prev_state ||
	    !self->next_pid)
		return pm_error_new(PM_ERROR_USAGE,
				    "--weight=off-cpu needs the thread, time and fields of each "
				    "sched:sched_switch, and this recording lacks some; " RECIPE);
	if (attr->flags & PM_ATTR_FREQ || attr->sample_period > 1)
		return pm_error_new(PM_ERROR_USAGE,
				    "--weight=off-cpu needs every sched:sched_switch, and -F or -c "
				    "made this recording skip some; " RECIPE);
	return NULL;
}

static struct pm_error *create_stage(PM_UNUSED struct pm_transform *transform, struct pm_run *run,
				     struct pm_stage **ret)
{
	PM_AUTO_FREE struct off_cpu_stage *self = calloc(1, sizeof(*self));

	PM_TRY_ALLOC(self);
	PM_TRY(find_events(self, run->header));
	self->stage = (struct pm_stage){.next = next, .destroy = destroy_stage};
	self->run = run;
	*ret = &PM_TAKE(self)->stage;
	return NULL;
}

struct pm_error *pm_off_cpu_transform_create(struct pm_transform **ret)
{
	PM_TRY_ALLOC(*ret = malloc(sizeof(**ret)));
	**ret = (struct pm_transform){
		.place = PM_PLACE_BEFORE_TASKS,
		/* perf's order would put a sample with a deferred chain after its thread's return.
		 */
		.needs = PM_NEED_SAMPLES | PM_NEED_STRICT_ORDER | PM_NEED_WHOLE_CHAINS,
		.create_stage = create_stage,
		.destroy = pm_transform_free,
	};
	return NULL;
}
