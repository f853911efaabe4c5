#include "transform/strip.h"

#include "format/trace.h"

struct strip_edit {
	struct pm_edit edit;
	const struct pm_header *header;
	size_t recorded_events; /* the decoder adds its own after these */
};

struct strip_stage {
	struct pm_stage stage;
	const struct pm_run *run;
	size_t recorded_events;
	struct pm_buffer scratch;
	bool has_mapped_gaps;
};

static bool is_apart_from_trace(const struct pm_edit *edit PM_UNUSED, uint32_t type)
{
	return type != PM_RECORD_AUX && type != PM_RECORD_ITRACE_START &&
	       type != PM_RECORD_AUX_OUTPUT_HW_ID && type != PM_RECORD_AUXTRACE &&
	       type != PM_RECORD_AUXTRACE_INFO && type != PM_RECORD_ID_INDEX;
}

static struct pm_error *count_events(struct pm_edit *edit, const struct pm_run *run)
{
	struct strip_edit *self = PM_CONTAINER_OF(edit, struct strip_edit, edit);

	self->header = run->header;
	self->recorded_events = run->header->events.count;
	return NULL;
}

static bool is_decoded_event(struct pm_edit *edit, const struct pm_event *event)
{
	return event->index >= PM_CONTAINER_OF(edit, struct strip_edit, edit)->recorded_events;
}

static bool has_branch_stacks(const struct pm_header *header, size_t first_event)
{
	for (size_t i = first_event; i < header->events.count; i++)
		if (pm_event_has(header->events.items[i], PM_SAMPLE_BRANCH_STACK))
			return true;
	return false;
}

static bool is_still_true(struct pm_edit *edit, unsigned feature)
{
	const struct strip_edit *self = PM_CONTAINER_OF(edit, struct strip_edit, edit);

	return feature != PM_FEATURE_BRANCH_STACK ||
	       has_branch_stacks(self->header, self->recorded_events);
}

static void destroy_edit(struct pm_edit *edit)
{
	free(PM_CONTAINER_OF(edit, struct strip_edit, edit));
}

static struct pm_error *create_edit(const struct pm_edit_ops *ops, struct pm_edit **ret)
{
	struct strip_edit *self = calloc(1, sizeof(*self));

	PM_TRY_ALLOC(self);
	self->edit.ops = ops;
	*ret = &self->edit;
	return NULL;
}

struct pm_error *pm_trace_removal_create(struct pm_edit **ret)
{
	static const struct pm_edit_ops ops = {.keeps_type = is_apart_from_trace,
					       .destroy = destroy_edit};

	return create_edit(&ops, ret);
}

struct pm_error *pm_strip_edit_create(struct pm_edit **ret)
{
	static const struct pm_edit_ops ops = {.begin = count_events,
					       .keeps_event = is_decoded_event,
					       .keeps_feature = is_still_true,
					       .destroy = destroy_edit};

	return create_edit(&ops, ret);
}

/* For a record of the recording's own. */
static bool stays(uint32_t type)
{
	switch (type) {
	case PM_RECORD_SAMPLE:
	case PM_RECORD_SAMPLE_WITHOUT_EVENT:
	case PM_RECORD_CALLCHAIN_DEFERRED:
	case PM_RECORD_READ:
	case PM_RECORD_THROTTLE:
	case PM_RECORD_UNTHROTTLE:
	case PM_RECORD_LOST_SAMPLES:
	case PM_RECORD_SWITCH:
	case PM_RECORD_SWITCH_CPU_WIDE:
	case PM_RECORD_FINISHED_INIT: /* older readers stop at it */
		return false;
	default:
		return is_apart_from_trace(NULL, type);
	}
}

static uint64_t first_id(const struct pm_event *event)
{
	return event->ids.count ? event->ids.items[0] : 0;
}

static struct pm_error *require_decoded_event(const struct strip_stage *self)
{
	if (self->run->header->events.count > self->recorded_events)
		return NULL;
	return pm_error_new(PM_ERROR_USAGE,
			    "%s: --strip would leave no event, as no samples are made from a trace",
			    pm_reader_facts(self->run->reader)->name);
}

/* Ends the record in the scratch buffer with its event's trailer, and moves it to the batch. */
static struct pm_error *finish_record(struct strip_stage *self, struct pm_batch *batch,
				      const struct pm_origin *origin, struct pm_record *record)
{
	pm_record_put_trailer(&self->scratch, record->event, origin, record->swap);
	PM_TRY(pm_record_end(&self->scratch, 0, record->swap));
	record->bytes = self->scratch.data;
	record->size = self->scratch.size;
	return pm_batch_adopt(batch, record);
}

/* Gives a record of the kernel's the trailer of the first decoded event. */
static struct pm_error *reassign(struct strip_stage *self, struct pm_batch *batch,
				 struct pm_record *record)
{
	PM_TRY(require_decoded_event(self));
	const struct pm_event *event = self->run->header->events.items[self->recorded_events];
	struct pm_origin origin = pm_record_origin(record);
	struct pm_cursor body = pm_record_body(record);
	struct pm_buffer *out = &self->scratch;

	origin.id = origin.stream_id = first_id(event);
	out->size = 0;
	pm_record_start(out, record->type, pm_record_misc(record), record->swap);
	if (record->type == PM_RECORD_LOST) {
		pm_cursor_u64(&body);
		pm_buffer_u64(out, origin.id, record->swap);
	}
	pm_buffer_bytes(out, pm_cursor_rest(&body));
	pm_buffer_fill(out, 0, -out->size % 8);
	record->event = event;
	return finish_record(self, batch, &origin, record);
}

static struct pm_error *strip_batch(struct strip_stage *self, struct pm_batch *batch)
{
	struct pm_record *records = batch->records.items;
	size_t count = batch->records.count, kept = 0;

	for (size_t i = 0; i < count; i++) {
		if (PM_UNLIKELY(!pm_record_is_decoded(&records[i]))) {
			if (!stays(records[i].type))
				continue;
			if (records[i].event)
				PM_TRY(reassign(self, batch, &records[i]));
		}
		if (kept != i)
			records[kept] = records[i];
		kept++;
	}
	batch->records.count = kept;
	batch->in_file = false;
	return NULL;
}

/*
 * A branch stack has address 0 where tracing stopped or resumed. AutoFDO refuses a recording in
 * which one sample in twenty has an address outside every map, so this maps it in every process.
 * perf ignores a kernel map that is named neither as the kernel nor as a module.
 */
static struct pm_error *map_gaps(struct strip_stage *self, struct pm_batch *batch, size_t index)
{
	const struct pm_event *event = batch->records.items[index].event;
	struct pm_mmap map = {.pid = -1, .length = 1, .path = pm_bytes_of("untraced")};
	struct pm_origin origin = {.id = first_id(event)};
	struct pm_record record = {
		.event = event, .type = PM_RECORD_MMAP2, .swap = self->run->header->swap};
	struct pm_buffer *out = &self->scratch;

	out->size = 0;
	pm_record_start(out, record.type, PM_CPUMODE_KERNEL, record.swap);
	pm_mmap2_encode(&map, record.swap, 0, out);
	PM_TRY(finish_record(self, batch, &origin, &record));
	PM_TRY_ALLOC(pm_vector_push(&batch->records, record));
	struct pm_record *place = batch->records.items + index;

	memmove(place + 1, place, (batch->records.count - 1 - index) * sizeof(*place));
	*place = record;
	self->has_mapped_gaps = true;
	return NULL;
}

/* Processes inherit that map only if it comes before their first record. The kernel's stay first.
 */
static struct pm_error *place_gap_map(struct strip_stage *self, struct pm_batch *batch)
{
	if (self->has_mapped_gaps || !has_branch_stacks(self->run->header, self->recorded_events))
		return NULL;
	pm_vector_each(record, &batch->records) {
		bool is_map = record->type == PM_RECORD_MMAP || record->type == PM_RECORD_MMAP2;

		if (record->event && !(is_map && pm_record_cpumode(record) == PM_CPUMODE_KERNEL))
			return map_gaps(self, batch, record - batch->records.items);
	}
	return NULL;
}

static struct pm_error *next(struct pm_stage *stage, struct pm_batch *batch)
{
	struct strip_stage *self = PM_CONTAINER_OF(stage, struct strip_stage, stage);

	do {
		PM_TRY(pm_stage_next(stage->upstream, batch));
		if (!batch->records.count)
			return require_decoded_event(self);
		if (!batch->is_decoded)
			PM_TRY(strip_batch(self, batch));
	} while (!batch->records.count);
	return place_gap_map(self, batch);
}

static void destroy_stage(struct pm_stage *stage)
{
	struct strip_stage *self = PM_CONTAINER_OF(stage, struct strip_stage, stage);

	pm_buffer_free(&self->scratch);
	free(self);
}

static struct pm_error *create_stage(struct pm_transform *transform PM_UNUSED, struct pm_run *run,
				     struct pm_stage **ret)
{
	struct strip_stage *self = malloc(sizeof(*self));

	PM_TRY_ALLOC(self);
	*self = (struct strip_stage){.stage = {.next = next, .destroy = destroy_stage},
				     .run = run,
				     .recorded_events = run->header->events.count};
	*ret = &self->stage;
	return NULL;
}

static void destroy_transform(struct pm_transform *transform)
{
	free(transform);
}

struct pm_error *pm_strip_transform_create(struct pm_transform **ret)
{
	PM_TRY_ALLOC(*ret = malloc(sizeof(**ret)));
	**ret = (struct pm_transform){.place = PM_PLACE_AFTER_ORDER,
				      .create_stage = create_stage,
				      .destroy = destroy_transform};
	return NULL;
}
