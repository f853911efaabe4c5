#include "itrace/timeline.h"

#include "format/sample.h"

/* A thread while it keeps to one queue. */
struct thread {
	struct pm_stacks stacks;
	size_t queue;
	unsigned references;
};

struct lane {
	pm_stays stays;
	size_t first; /* those before it are released */
	uint64_t needed_from;
};

struct pm_timeline {
	struct pm_trace *trace;
	struct pm_system *system;
	struct pm_spool_cursor cursor;
	struct pm_table threads;      /* by tid */
	struct pm_table queue_by_cpu; /* those that follow the CPU from task to task */
	struct lane lanes[];
};

static void release_thread(struct thread *thread)
{
	if (!thread || --thread->references)
		return;
	pm_stacks_free(&thread->stacks);
	free(thread);
}

static void release_stay(struct pm_timeline *timeline, struct pm_stay *stay)
{
	if (--stay->references)
		return;
	if (stay->context)
		pm_system_release(timeline->system, stay->context);
	release_thread(PM_CONTAINER_OF(stay->stacks, struct thread, stacks));
	free(stay);
}

void pm_timeline_release(struct pm_timeline *timeline, pm_stays *stays)
{
	while (stays->count)
		release_stay(timeline, stays->items[--stays->count]);
}

static void trim(struct pm_timeline *timeline, struct lane *lane)
{
	pm_stays *stays = &lane->stays;

	while (lane->first + 1 < stays->count &&
	       stays->items[lane->first + 1]->since <= lane->needed_from)
		release_stay(timeline, stays->items[lane->first++]);
	if (lane->first <= stays->count / 2)
		return;
	stays->count -= lane->first;
	memmove(stays->items, stays->items + lane->first, stays->count * sizeof(*stays->items));
	lane->first = 0;
}

static void forget_thread(struct pm_timeline *timeline, int32_t tid)
{
	release_thread(pm_table_pointer(&timeline->threads, (uint32_t)tid));
	pm_table_remove(&timeline->threads, (uint32_t)tid);
}

/* As in perf, a thread's stacks start afresh on another queue. Each CPU has its own idle task. */
static struct thread *find_thread(struct pm_timeline *timeline, size_t queue, int32_t tid)
{
	union pm_table_value *slot = pm_table_add(
		&timeline->threads, tid > 0 ? (uint64_t)tid : (uint64_t)(queue + 1) << 32);
	struct thread *thread = slot ? slot->pointer : NULL;

	if (!slot || (thread && thread->queue == queue))
		return thread;
	release_thread(thread);
	slot->pointer = thread = calloc(1, sizeof(*thread));
	if (thread)
		*thread = (struct thread){.queue = queue, .references = 1};
	return thread;
}

static bool is_same_stay(const struct pm_stay *a, const struct pm_stay *b)
{
	return a->stacks == b->stacks && a->context->pid == b->context->pid &&
	       a->context->tid == b->context->tid &&
	       a->context->maps_serial == b->context->maps_serial;
}

static struct pm_error *begin_stay(struct pm_timeline *timeline, size_t queue, uint64_t since,
				   const struct pm_origin *task, struct thread *thread)
{
	struct lane *lane = &timeline->lanes[queue];
	struct pm_stay *stay = thread ? malloc(sizeof(*stay)) : NULL;

	PM_TRY_ALLOC(stay);
	if (lane->stays.count) /* a record can be late, or have no time */
		since = PM_MAX(since, (*pm_vector_last(&lane->stays))->since);
	*stay = (struct pm_stay){.since = since, .stacks = &thread->stacks, .references = 1};
	thread->references++;
	struct pm_error *error =
		pm_system_hold(timeline->system, task->pid, task->tid, &stay->context);

	if (!error && !(lane->stays.count && is_same_stay(*pm_vector_last(&lane->stays), stay))) {
		if (pm_vector_push(&lane->stays, stay))
			stay->references++;
		else
			error = pm_error_no_memory();
	}
	release_stay(timeline, stay);
	trim(timeline, lane);
	return error;
}

static struct pm_error *switch_to(struct pm_timeline *timeline, uint64_t instant,
				  const struct pm_origin *task)
{
	const union pm_table_value *queue =
		pm_table_find(&timeline->queue_by_cpu, (uint32_t)task->cpu);

	if (!queue)
		return NULL;
	return begin_stay(timeline, queue->number, instant, task,
			  find_thread(timeline, queue->number, task->tid));
}

/* The tasks of this process (any, for -1) have changed. `restarted` has no stacks any more. */
static struct pm_error *renew_stays(struct pm_timeline *timeline, uint64_t instant, int32_t pid,
				    int32_t restarted)
{
	for (size_t queue = 0; queue < timeline->trace->queues.count; queue++) {
		const struct pm_stay *stay = *pm_vector_last(&timeline->lanes[queue].stays);
		struct pm_origin task = {.pid = stay->context->pid, .tid = stay->context->tid};
		struct thread *thread = PM_CONTAINER_OF(stay->stacks, struct thread, stacks);

		if (restarted > 0 && task.tid == restarted)
			thread = find_thread(timeline, queue, task.tid);
		else if (pid != -1 && task.pid != pid && task.pid != -1)
			continue;
		PM_TRY(begin_stay(timeline, queue, instant, &task, thread));
	}
	return NULL;
}

static struct pm_error *follow_tracepoint(struct pm_timeline *timeline, uint64_t instant,
					  const struct pm_record *record)
{
	const struct pm_tracepoint *tracepoint = record->event->tracepoint;
	struct pm_sample sample;

	if (timeline->trace->info.switches != PM_SWITCHES_TRACEPOINT || !tracepoint ||
	    strcmp(tracepoint->name, "sched_switch") != 0)
		return NULL;
	const struct pm_field *next = pm_tracepoint_field(tracepoint, "next_pid");

	if (!next)
		return NULL;
	PM_TRY(pm_sample_decode(record, &sample));
	sample.origin.pid = -1;
	sample.origin.tid = (int32_t)pm_field_number(next, sample.raw);
	return switch_to(timeline, instant, &sample.origin);
}

static struct pm_error *follow_switch(struct pm_timeline *timeline, uint64_t instant,
				      const struct pm_record *record)
{
	struct pm_origin task = pm_record_origin(record);

	if (record->type == PM_RECORD_ITRACE_START) {
		struct pm_cursor body = pm_record_body(record);

		task.pid = pm_cursor_u32(&body);
		task.tid = pm_cursor_u32(&body);
	} else if (pm_switch_decode(record).out) {
		if (record->type != PM_RECORD_SWITCH_CPU_WIDE)
			return NULL;
		task.pid = pm_switch_decode(record).other_pid;
		task.tid = pm_switch_decode(record).other_tid;
	}
	return switch_to(timeline, instant, &task);
}

static struct pm_error *follow(struct pm_timeline *timeline, uint64_t instant,
			       const struct pm_record *record)
{
	struct pm_comm comm;

	if (record->type == PM_RECORD_SAMPLE)
		return follow_tracepoint(timeline, instant, record);
	PM_TRY(pm_system_apply(timeline->system, record));
	switch (record->type) {
	case PM_RECORD_ITRACE_START:
	case PM_RECORD_SWITCH:
	case PM_RECORD_SWITCH_CPU_WIDE:
		return follow_switch(timeline, instant, record);
	case PM_RECORD_MMAP:
	case PM_RECORD_MMAP2:
		return renew_stays(timeline, instant, pm_mmap_decode(record).pid, -1);
	case PM_RECORD_KSYMBOL:
		return renew_stays(timeline, instant, -1, -1);
	case PM_RECORD_FORK:
		return renew_stays(timeline, instant, pm_fork_decode(record).pid, -1);
	case PM_RECORD_COMM:
		comm = pm_comm_decode(record);
		if (comm.exec)
			forget_thread(timeline, comm.tid);
		return renew_stays(timeline, instant, comm.pid, comm.exec ? comm.tid : -1);
	case PM_RECORD_EXIT:
		forget_thread(timeline, pm_fork_decode(record).tid);
		return NULL;
	default:
		return NULL;
	}
}

void pm_timeline_forget(struct pm_timeline *timeline, size_t queue, uint64_t instant)
{
	timeline->lanes[queue].needed_from = instant;
	trim(timeline, &timeline->lanes[queue]);
}

struct pm_error *pm_timeline_take(struct pm_timeline *timeline, size_t queue, uint64_t end,
				  pm_stays *stays)
{
	struct pm_spool_cursor *cursor = &timeline->cursor;
	const struct lane *lane = &timeline->lanes[queue];

	while (cursor->record.bytes && pm_trace_instant(timeline->trace, cursor) <= end) {
		PM_TRY(follow(timeline, pm_trace_instant(timeline->trace, cursor),
			      &cursor->record));
		PM_TRY(pm_spool_next(cursor));
	}
	for (size_t i = lane->first; i < lane->stays.count; i++) {
		struct pm_stay *stay = lane->stays.items[i];

		if (i > lane->first && stay->since > end)
			break;
		PM_TRY_ALLOC(pm_vector_push(stays, stay));
		stay->references++;
	}
	return NULL;
}

/* Without times, the maps to trust are the last that the thread had. */
static struct pm_error *place_timeless_queues(struct pm_trace *trace,
					      const struct pm_spool *records)
{
	PM_AUTO(pm_spool_cursor_free) struct pm_spool_cursor cursor = {.spool = records};

	pm_vector_each(queue, &trace->queues)
		queue->instant = PM_INSTANT_END;
	for (;;) {
		PM_TRY(pm_spool_next(&cursor));
		if (!cursor.record.bytes)
			return NULL;
		if (cursor.record.type != PM_RECORD_EXIT)
			continue;
		pm_vector_each(queue, &trace->queues)
			if (queue->tid == pm_fork_decode(&cursor.record).tid)
				queue->instant = PM_MIN(queue->instant, cursor.ordinal - 1);
	}
}

static struct pm_error *start_lane(struct pm_timeline *timeline, size_t index)
{
	const struct pm_trace *trace = timeline->trace;
	const struct pm_trace_queue *queue = &trace->queues.items[index];
	struct pm_origin task = {.pid = -1, .tid = queue->tid};

	if (queue->cpu != -1 && (queue->tid == -1 || trace->info.switches)) {
		union pm_table_value *slot =
			pm_table_add(&timeline->queue_by_cpu, (uint32_t)queue->cpu);

		PM_TRY_ALLOC(slot);
		slot->number = index;
		task.tid = -1;
	}
	return begin_stay(timeline, index, 0, &task, find_thread(timeline, index, task.tid));
}

struct pm_error *pm_timeline_create(struct pm_trace *trace, const struct pm_spool *records)
{
	struct pm_timeline *timeline =
		calloc(1, sizeof(*timeline) + trace->queues.count * sizeof(timeline->lanes[0]));

	PM_TRY_ALLOC(trace->timeline = timeline);
	timeline->trace = trace;
	timeline->cursor.spool = records;
	PM_TRY(pm_system_create(trace->run->header, &(struct pm_system_options){.maps = true},
				&timeline->system));
	for (size_t i = 0; i < trace->queues.count; i++)
		PM_TRY(start_lane(timeline, i));
	if (trace->timeless)
		PM_TRY(place_timeless_queues(trace, records));
	return pm_spool_next(&timeline->cursor);
}

void pm_timeline_destroy(struct pm_timeline *timeline)
{
	struct pm_table_entry *entry;

	if (!timeline)
		return;
	for (size_t i = 0; i < timeline->trace->queues.count; i++) {
		struct lane *lane = &timeline->lanes[i];

		while (lane->first < lane->stays.count)
			release_stay(timeline, lane->stays.items[lane->first++]);
		pm_vector_free(&lane->stays);
	}
	for (size_t position = 0; (entry = pm_table_next(&timeline->threads, &position));)
		release_thread(entry->value.pointer);
	pm_table_free(&timeline->threads);
	pm_table_free(&timeline->queue_by_cpu);
	pm_spool_cursor_free(&timeline->cursor);
	pm_system_destroy(timeline->system);
	free(timeline);
}
