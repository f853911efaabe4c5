#include "transform/strip.h"

#include "format/trace.h"

struct strip_edit {
	struct pm_edit edit;
	size_t recorded_events; /* the decoder adds its own after these */
};

struct strip_stage {
	struct pm_stage stage;
	const struct pm_run *run;
	size_t recorded_events;
	struct pm_buffer scratch;
};

static bool is_apart_from_trace(const struct pm_edit *edit PM_UNUSED, uint32_t type)
{
	return type != PM_RECORD_AUX && type != PM_RECORD_ITRACE_START &&
	       type != PM_RECORD_AUX_OUTPUT_HW_ID && type != PM_RECORD_AUXTRACE &&
	       type != PM_RECORD_AUXTRACE_INFO && type != PM_RECORD_ID_INDEX;
}

static struct pm_error *count_events(struct pm_edit *edit, const struct pm_run *run)
{
	PM_CONTAINER_OF(edit, struct strip_edit, edit)->recorded_events = run->header->events.count;
	return NULL;
}

static bool is_decoded_event(struct pm_edit *edit, const struct pm_event *event)
{
	return event->index >= PM_CONTAINER_OF(edit, struct strip_edit, edit)->recorded_events;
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
	static const struct pm_edit_ops ops = {
		.begin = count_events, .keeps_event = is_decoded_event, .destroy = destroy_edit};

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

static struct pm_error *require_decoded_event(const struct strip_stage *self)
{
	if (self->run->header->events.count > self->recorded_events)
		return NULL;
	return pm_error_new(PM_ERROR_USAGE,
			    "%s: --strip would leave no event, as no samples are made from a trace",
			    pm_reader_facts(self->run->reader)->name);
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

	origin.id = origin.stream_id = event->ids.count ? event->ids.items[0] : 0;
	out->size = 0;
	pm_record_start(out, record->type, pm_record_misc(record), record->swap);
	if (record->type == PM_RECORD_LOST) {
		pm_cursor_u64(&body);
		pm_buffer_u64(out, origin.id, record->swap);
	}
	pm_buffer_bytes(out, pm_cursor_rest(&body));
	pm_buffer_fill(out, 0, -out->size % 8);
	pm_record_put_trailer(out, event, &origin, record->swap);
	PM_TRY(pm_record_end(out, 0, record->swap));
	record->event = event;
	record->bytes = out->data;
	record->size = out->size;
	return pm_batch_adopt(batch, record);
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

static struct pm_error *next(struct pm_stage *stage, struct pm_batch *batch)
{
	struct strip_stage *self = PM_CONTAINER_OF(stage, struct strip_stage, stage);

	do {
		PM_TRY(pm_stage_next(stage->upstream, batch));
		if (!batch->records.count)
			return require_decoded_event(self);
		PM_TRY(strip_batch(self, batch));
	} while (!batch->records.count);
	return NULL;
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
