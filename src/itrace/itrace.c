#include "itrace/itrace.h"

#include <inttypes.h>

#include "itrace/interleave.h"
#include "itrace/pt/decoder.h"
#include "itrace/timeline.h"

#define QUEUE_LIMIT 16384
/* Each batch of branches on its way to a sink takes half a MiB. */
#define SLOT_LIMIT 16
#define NAMED_BINARY_LIMIT 8
#define KERNEL_START_32 0xc0000000

struct itrace {
	struct pm_transform transform;
	struct pm_itrace_options options;
	bool is_required;
	struct pm_symbols *symbols;
};

struct stage {
	struct pm_stage stage;
	const struct itrace *itrace;
	enum {
		LOOKING,
		PASSING,
		DECODING,
		ENDED
	} state;
	struct pm_spool records;
	struct pm_trace trace;
	struct pm_interleaver interleaver;
};

static const char *recording_name(const struct stage *self)
{
	return pm_reader_facts(self->trace.run->reader)->name;
}

/* A fault of the trace as a whole fails only a command that asked for it. */
static struct pm_error *give_up(struct stage *self, const char *reason)
{
	if (self->itrace->is_required)
		return pm_error_new(PM_ERROR_UNSUPPORTED, "%s: %s", recording_name(self), reason);
	pm_warn(self->trace.run->monitor, "%s: %s", recording_name(self), reason);
	return NULL;
}

/* Why the trace cannot be decoded, or NULL. Sets the traced event. */
static const char *find_obstacle(struct pm_trace *trace)
{
	switch (trace->info.kind) {
	case PM_TRACE_INTEL_PT:
		break;
	case PM_TRACE_INTEL_BTS:
		return "Intel BTS traces are not decoded";
	case PM_TRACE_CORESIGHT:
		return "CoreSight traces are not decoded";
	case PM_TRACE_ARM_SPE:
		return "Arm SPE traces are not decoded";
	default:
		return "traces of this kind are not decoded";
	}
	pm_vector_each(event, &trace->run->header->events) {
		if (pm_event_has(*event, PM_SAMPLE_AUX))
			return "traces inside samples (--aux-sample) are not decoded";
		if (!trace->event && (*event)->attr.type == trace->info.pmu_type)
			trace->event = *event;
	}
	return trace->event ? NULL : "its Intel PT trace belongs to none of its events";
}

static struct pm_error *spool_records(struct stage *self, struct pm_batch *batch)
{
	while (batch->records.count) {
		pm_vector_each(record, &batch->records)
			PM_TRY(pm_spool_add(&self->records, record));
		PM_TRY(pm_stage_next(self->stage.upstream, batch));
	}
	pm_batch_clear(batch);
	return NULL;
}

static struct pm_error *gather_queues(struct stage *self)
{
	PM_AUTO(pm_table_free) struct pm_table places = {0};
	struct pm_trace *trace = &self->trace;

	pm_vector_each(buffer, &pm_reader_facts(trace->run->reader)->aux_buffers) {
		union pm_table_value *place = pm_table_add(&places, buffer->record.index);
		struct pm_trace_queue queue = {.cpu = buffer->record.cpu,
					       .tid = buffer->record.tid};

		PM_TRY_ALLOC(place && (place->number || pm_vector_push(&trace->queues, queue)));
		if (!place->number)
			place->number = trace->queues.count;
		if (trace->queues.count > QUEUE_LIMIT)
			return pm_error_new(PM_ERROR_UNSUPPORTED,
					    "%s: its trace has more than the limit of %d queues",
					    recording_name(self), QUEUE_LIMIT);
		PM_TRY_ALLOC(
			pm_vector_push(&trace->queues.items[place->number - 1].buffers, *buffer));
	}
	return NULL;
}

/* A stream may bring a trace long after the records of its time, so all is read first. */
static struct pm_error *start_decoding(struct stage *self, struct pm_batch *batch)
{
	struct pm_trace *trace = &self->trace;
	const struct pm_header *header = trace->run->header;
	struct pm_bytes arch = pm_feature_text(&header->features, PM_FEATURE_ARCH);

	PM_TRY(spool_records(self, batch));
	PM_TRY(gather_queues(self));
	trace->swap = header->swap;
	trace->kernel_start = pm_bytes_start_with(arch, "i") ? KERNEL_START_32 : PM_BIT(63);
	trace->timeless = trace->options->timeless || !pm_pt_has_time(trace);
	pm_vector_each(event, &header->events)
		trace->timeless |= !pm_event_has(*event, PM_SAMPLE_TIME);
	PM_TRY(pm_symbolizer_create(self->itrace->symbols, trace->run->reader, &trace->symbolizer));
	PM_TRY(pm_timeline_create(trace, &self->records));
	self->interleaver.trace = trace;
	PM_TRY(pm_pt_decoder_create(trace, &self->interleaver.decoder));
	self->state = DECODING;
	return pm_interleaver_start(&self->interleaver, &self->records);
}

/* A trace is described before the first record of the kernel's. */
static struct pm_error *look_for_trace(struct stage *self, struct pm_batch *batch)
{
	bool is_past = !batch->records.count;

	pm_vector_each(record, &batch->records) {
		is_past |= record->type < PM_RECORD_USER_START;
		if (record->type != PM_RECORD_AUXTRACE_INFO)
			continue;
		self->trace.info = pm_trace_info_decode(record);
		const char *obstacle = find_obstacle(&self->trace);

		self->state = PASSING;
		return obstacle ? give_up(self, obstacle) : start_decoding(self, batch);
	}
	if (is_past)
		self->state = PASSING;
	return NULL;
}

static struct pm_error *report_faults(struct stage *self)
{
	PM_AUTO(pm_buffer_free) struct pm_buffer text = {0};
	struct pm_trace *trace = &self->trace;
	size_t missing = trace->missing.count;

	if (!trace->errors)
		return NULL;
	pm_buffer_printf(&text, "%s%" PRIu64 " instruction trace error%s",
			 trace->has_decoded ? "" : "nothing could be decoded: ", trace->errors,
			 trace->errors == 1 ? "" : "s");
	for (size_t i = 0; i < PM_MIN(missing, NAMED_BINARY_LIMIT); i++)
		pm_buffer_printf(&text, "%s%s", i ? ", " : "; no matching binary was found for ",
				 trace->missing.items[i]->path);
	if (missing > NAMED_BINARY_LIMIT)
		pm_buffer_printf(&text, " and %zu more", missing - NAMED_BINARY_LIMIT);
	if (missing)
		pm_buffer_text(&text, " (try --symfs)");
	if (!trace->has_decoded)
		return give_up(self, pm_buffer_string(&text));
	pm_warn(trace->run->monitor, "%s: %s", recording_name(self), pm_buffer_string(&text));
	return NULL;
}

static struct pm_error *pass(struct stage *self, struct pm_batch *batch)
{
	PM_TRY(pm_stage_next(self->stage.upstream, batch));
	if (self->state == LOOKING)
		PM_TRY(look_for_trace(self, batch));
	if (self->state != PASSING || batch->records.count)
		return NULL;
	self->state = ENDED;
	if (!self->trace.info.kind && pm_reader_facts(self->trace.run->reader)->aux_buffers.count)
		return give_up(self, "no AUXTRACE_INFO record says what its trace is");
	return NULL;
}

static struct pm_error *next(struct pm_stage *stage, struct pm_batch *batch)
{
	struct stage *self = PM_CONTAINER_OF(stage, struct stage, stage);

	if (self->state == LOOKING || self->state == PASSING)
		PM_TRY(pass(self, batch));
	if (self->state != DECODING)
		return NULL;
	PM_TRY(pm_interleaver_next(&self->interleaver, batch));
	if (batch->records.count)
		return NULL;
	self->state = ENDED;
	return report_faults(self);
}

static void destroy_stage(struct pm_stage *stage)
{
	struct stage *self = PM_CONTAINER_OF(stage, struct stage, stage);
	struct pm_trace *trace = &self->trace;

	if (self->interleaver.decoder)
		self->interleaver.decoder->destroy(self->interleaver.decoder);
	pm_interleaver_free(&self->interleaver);
	pm_timeline_destroy(trace->timeline);
	pm_symbolizer_destroy(trace->symbolizer);
	pm_vector_each(queue, &trace->queues)
		pm_vector_free(&queue->buffers);
	pm_vector_free(&trace->queues);
	pm_vector_free(&trace->missing);
	pm_spool_free(&self->records);
	free(self);
}

static unsigned needs_of(const struct pm_transform *transform PM_UNUSED,
			 const struct pm_header *header)
{
	return pm_header_may_have_trace(header) ? PM_NEED_SAMPLES | PM_NEED_ORDER : 0;
}

static struct pm_error *create_stage(struct pm_transform *transform, struct pm_run *run,
				     struct pm_stage **ret)
{
	const struct itrace *itrace = PM_CONTAINER_OF(transform, struct itrace, transform);

	if (!itrace->is_required && !pm_header_may_have_trace(run->header))
		return NULL;
	struct stage *self = malloc(sizeof(*self));

	PM_TRY_ALLOC(self);
	*self = (struct stage){
		.stage = {.next = next, .destroy = destroy_stage},
		.itrace = itrace,
		.records.fd = -1,
		.trace = {.options = &itrace->options, .run = run},
	};
	if (itrace->is_required || run->header->features.present[PM_FEATURE_AUXTRACE])
		run->slots = PM_MIN(run->slots, SLOT_LIMIT);
	*ret = &self->stage;
	return NULL;
}

static void destroy(struct pm_transform *transform)
{
	free(PM_CONTAINER_OF(transform, struct itrace, transform));
}

struct pm_error *pm_itrace_create(const struct pm_itrace_options *options, bool is_required,
				  struct pm_symbols *symbols, struct pm_transform **ret)
{
	struct itrace *itrace = malloc(sizeof(*itrace));

	PM_TRY_ALLOC(itrace);
	*itrace = (struct itrace){
		.transform = {.place = PM_PLACE_AFTER_ORDER,
			      .more_needs = needs_of,
			      .create_stage = create_stage,
			      .destroy = destroy},
		.options = *options,
		.is_required = is_required,
		.symbols = symbols,
	};
	*ret = &itrace->transform;
	return NULL;
}
