#include "sinks/perf_data/sink.h"

#include "format/header_records.h"
#include "stream/packer.h"
#include "transform/editor.h"

/* A batch on its way out. */
struct slot {
	const struct pm_record *records; /* the batch's own, or the edited ones */
	size_t count;
	struct pm_edited_records edited;
	PM_VECTOR(struct pm_aux_buffer) traces; /* those that go out with it */
	uint64_t samples;
	uint64_t first_sample_time, last_sample_time;
	uint64_t last_time;
	bool has_recorders_records;
	struct pm_bytes run; /* of all the records, if they are neighbours in memory */
	PM_CACHE_PADDING;
};

struct perf_data_sink {
	struct pm_sink sink;
	struct pm_sink_ops ops;
	int fd;
	const char *name;
	struct pm_perf_data_options options;
	struct pm_editor editor;
	struct pm_writer *writer;

	const struct pm_run *run;
	struct slot *slots;
	unsigned slot_count;
	bool is_ordered; /* batches then lack rounds and AUXTRACE records */
	bool is_live;	 /* a stream at both ends */
	bool has_header;
	size_t traces_taken;

	/* What commits keep track of. */
	uint64_t last_time, last_time_at_round;
	uint64_t first_sample_time, last_sample_time;
	struct pm_perf_data_totals totals;
};

static struct perf_data_sink *self_of(const struct pm_sink *sink)
{
	return PM_CONTAINER_OF(sink, struct perf_data_sink, sink);
}

static bool writes_pipe(const struct perf_data_sink *self)
{
	return self->options.container == PM_CONTAINER_PIPE;
}

/* The pipeline sorts only where task records have times. */
static bool is_sorted(const struct pm_run *run)
{
	pm_vector_each(event, &run->header->events)
		if ((*event)->layout.trailer.time)
			return run->needs & PM_NEED_ORDER;
	return false;
}

static struct pm_error *begin(struct pm_sink *sink, const struct pm_run *run)
{
	struct perf_data_sink *self = self_of(sink);
	struct pm_writer_options options = {
		.container = self->options.container,
		.swap = run->header->swap,
		.compression_level = self->options.compression_level,
		.helpers = run->workers,
		.monitor = *run->monitor,
	};

	if (self->writer)
		return pm_error_new(PM_ERROR_USAGE, "perf.data can be written from one input only");
	self->run = run;
	self->is_ordered = is_sorted(run);
	self->is_live = writes_pipe(self) && !pm_reader_facts(run->reader)->size;
	self->first_sample_time = UINT64_MAX;
	PM_TRY_ALLOC(self->slots = calloc(run->slots, sizeof(*self->slots)));
	self->slot_count = run->slots;
	PM_TRY(pm_writer_create(self->fd, self->name, &options, &self->writer));
	return pm_editor_begin(&self->editor, run);
}

static struct pm_error *add_event(struct pm_sink *sink, const struct pm_event *event)
{
	struct perf_data_sink *self = self_of(sink);
	PM_AUTO(pm_buffer_free) struct pm_buffer attr = {0};

	PM_TRY(pm_editor_add_event(&self->editor, event, &attr));
	return attr.size ? pm_writer_copy_event(self->writer, event, pm_buffer_view(&attr)) : NULL;
}

static void encode_command_line(const char *const *words, bool swap, struct pm_buffer *out)
{
	size_t count = 0;

	while (words[count])
		count++;
	pm_buffer_u32(out, count, swap);
	for (size_t i = 0; i < count; i++)
		pm_feature_put_text(out, pm_bytes_of(words[i]), swap);
}

/* Gives false if the output is to be without the feature. */
static bool make_feature(const struct perf_data_sink *self, unsigned id, struct pm_buffer *body)
{
	const struct pm_features *features = &self->run->header->features;

	if (!features->present[id] || !pm_editor_keeps_feature(&self->editor, id))
		return false;
	if (id == PM_FEATURE_SAMPLE_TIME && self->options.retime) {
		/* Zeros stand for unknown, which is all that the start of a pipe can say. */
		bool is_known = !writes_pipe(self) && self->last_sample_time;

		pm_buffer_u64(body, is_known ? self->first_sample_time : 0, features->swap);
		pm_buffer_u64(body, is_known ? self->last_sample_time : 0, features->swap);
	} else if (id == PM_FEATURE_CMDLINE && self->options.command_line) {
		encode_command_line(self->options.command_line, features->swap, body);
	} else {
		pm_buffer_bytes(body, pm_buffer_view(&features->bodies[id]));
	}
	return true;
}

static struct pm_error *copy_features(struct perf_data_sink *self)
{
	PM_AUTO(pm_buffer_free) struct pm_buffer body = {0};

	for (unsigned id = 0; id < PM_FEATURE_LIMIT; id++) {
		body.size = 0;
		if (!make_feature(self, id, &body))
			continue;
		PM_TRY(pm_editor_change_feature(&self->editor, id, &body));
		PM_TRY(pm_writer_set_feature(self->writer, id, pm_buffer_view(&body)));
	}
	return NULL;
}

/* Copies the traces up to a position out of the reader's list, which workers may not read. */
static struct pm_error *take_traces(struct perf_data_sink *self, uint64_t position,
				    struct slot *slot)
{
	const struct pm_reader_facts *facts = pm_reader_facts(self->run->reader);

	slot->traces.count = 0;
	if (self->traces_taken == facts->aux_buffers.count ||
	    !pm_editor_keeps_type(&self->editor, PM_RECORD_AUXTRACE))
		return NULL;
	for (; self->traces_taken < facts->aux_buffers.count; self->traces_taken++) {
		const struct pm_aux_buffer *trace = &facts->aux_buffers.items[self->traces_taken];

		if (trace->position > position)
			break;
		PM_TRY_ALLOC(pm_vector_push(&slot->traces, *trace));
	}
	return NULL;
}

static struct pm_error *observe(struct pm_sink *sink, const struct pm_batch *batch, unsigned slot)
{
	struct perf_data_sink *self = self_of(sink);
	const struct pm_record *last = pm_vector_last(&batch->records);

	/* Nothing has been committed yet, so the writer is free. */
	if (!self->has_header) {
		self->has_header = true;
		PM_TRY(copy_features(self));
		PM_TRY(pm_writer_flush(self->writer));
	}
	/* In time order, traces follow the records without a time, which say how to decode them. */
	if (self->is_ordered)
		return take_traces(self, last->time ? UINT64_MAX : 0, &self->slots[slot]);
	return take_traces(self, last->position, &self->slots[slot]);
}

static void survey(struct slot *slot)
{
	uint64_t samples = 0, first_sample = UINT64_MAX, last_sample = 0, last = 0;
	const uint8_t *start = slot->count ? slot->records->bytes : NULL, *end = start;
	bool has_recorders_records = false, has_gaps = false;

	for (size_t i = 0; i < slot->count; i++) {
		const struct pm_record *record = &slot->records[i];

		has_gaps |= record->bytes != end;
		end = record->bytes + record->size;
		if (PM_LIKELY(record->type == PM_RECORD_SAMPLE)) {
			samples++;
			first_sample = PM_MIN(first_sample, record->time - 1); /* 0 is no time */
			last_sample = PM_MAX(last_sample, record->time);
		} else {
			last = PM_MAX(last, record->time);
			has_recorders_records |= record->type >= PM_RECORD_USER_START;
		}
	}
	slot->run = (struct pm_bytes){start, start && !has_gaps ? end - start : 0};
	slot->samples = samples;
	slot->first_sample_time = last_sample ? first_sample + 1 : UINT64_MAX;
	slot->last_sample_time = last_sample;
	slot->last_time = PM_MAX(last, last_sample);
	slot->has_recorders_records = has_recorders_records;
}

static struct pm_error *process(struct pm_sink *sink, const struct pm_batch *batch, unsigned worker,
				unsigned slot_index)
{
	struct perf_data_sink *self = self_of(sink);
	struct slot *slot = &self->slots[slot_index];

	slot->records = batch->records.items;
	slot->count = batch->records.count;
	if (pm_editor_touches(&self->editor, batch)) {
		PM_TRY(pm_editor_apply(&self->editor, batch, worker, &slot->edited));
		slot->records = slot->edited.records.items;
		slot->count = slot->edited.records.count;
	}
	survey(slot);
	return NULL;
}

/* Writes the slot's traces from *next on, up to a position. */
static struct pm_error *put_traces(struct perf_data_sink *self, const struct slot *slot,
				   size_t *next, uint64_t position)
{
	for (; *next < slot->traces.count && slot->traces.items[*next].position <= position;
	     ++*next)
		PM_TRY(pm_writer_put_aux(self->writer, &slot->traces.items[*next].record,
					 slot->traces.items[*next].bytes));
	return NULL;
}

static bool belongs_in_header(const struct perf_data_sink *self, const struct pm_record *record)
{
	return pm_record_is_from_header(record) ||
	       (record->type == PM_RECORD_BUILD_ID && self->options.lists_build_ids);
}

static struct pm_error *put_in_header(struct perf_data_sink *self, const struct pm_record *record)
{
	/* The events have their names already. */
	if (record->type != PM_RECORD_BUILD_ID)
		return NULL;
	struct pm_file_id file = pm_file_id_decode(record);
	return pm_writer_add_file_id(self->writer, &file);
}

/* For a batch with records that stand for something else, or with traces to put among them. */
static struct pm_error *put_mixed(struct perf_data_sink *self, const struct slot *slot)
{
	size_t written = 0, next_trace = 0;

	for (size_t i = 0; i < slot->count; i++) {
		const struct pm_record *record = &slot->records[i];
		bool is_trace = record->type == PM_RECORD_AUXTRACE;
		bool is_listed = belongs_in_header(self, record);
		bool follows_traces =
			self->is_ordered && record->time && next_trace < slot->traces.count;

		if (!is_trace && !is_listed && !follows_traces)
			continue;
		PM_TRY(pm_writer_put(self->writer, slot->records + written, i - written));
		written = follows_traces ? i : i + 1;
		PM_TRY(is_listed ? put_in_header(self, record)
				 : put_traces(self, slot, &next_trace,
					      is_trace ? record->position : UINT64_MAX));
	}
	PM_TRY(pm_writer_put(self->writer, slot->records + written, slot->count - written));
	return put_traces(self, slot, &next_trace, UINT64_MAX);
}

/* At a round, perf releases what it held at the round before, so nothing older may follow. */
static struct pm_error *end_round_if_safe(struct perf_data_sink *self, uint64_t watermark)
{
	if (self->last_time == self->last_time_at_round || watermark < self->last_time_at_round)
		return NULL;
	self->last_time_at_round = self->last_time;
	return pm_writer_end_round(self->writer);
}

static struct pm_error *commit(struct pm_sink *sink, const struct pm_batch *batch,
			       unsigned slot_index)
{
	struct perf_data_sink *self = self_of(sink);
	const struct slot *slot = &self->slots[slot_index];

	if (slot->has_recorders_records || slot->traces.count)
		PM_TRY(put_mixed(self, slot));
	else if (slot->run.size)
		PM_TRY(pm_writer_put_run(self->writer, slot->run));
	else
		PM_TRY(pm_writer_put(self->writer, slot->records, slot->count));
	self->totals.samples += slot->samples;
	self->first_sample_time = PM_MIN(self->first_sample_time, slot->first_sample_time);
	self->last_sample_time = PM_MAX(self->last_sample_time, slot->last_sample_time);
	self->last_time = PM_MAX(self->last_time, slot->last_time);
	if (self->is_ordered)
		PM_TRY(end_round_if_safe(self, batch->watermark));
	return self->is_live ? pm_writer_flush(self->writer) : NULL;
}

static struct pm_error *deliver(struct pm_sink *sink, PM_UNUSED unsigned slot)
{
	pm_writer_help(self_of(sink)->writer);
	return NULL;
}

static struct pm_error *end(struct pm_sink *sink)
{
	struct perf_data_sink *self = self_of(sink);
	size_t next_trace = 0;

	PM_TRY(copy_features(self));
	PM_TRY(take_traces(self, UINT64_MAX, &self->slots[0]));
	PM_TRY(put_traces(self, &self->slots[0], &next_trace, UINT64_MAX));
	pm_editor_end(&self->editor);
	PM_TRY(pm_writer_finish(self->writer));
	self->totals.bytes = pm_writer_size(self->writer);
	return NULL;
}

static void destroy(struct pm_sink *sink)
{
	struct perf_data_sink *self = self_of(sink);

	for (unsigned i = 0; i < self->slot_count; i++) {
		pm_edited_records_free(&self->slots[i].edited);
		pm_vector_free(&self->slots[i].traces);
	}
	free(self->slots);
	pm_editor_free(&self->editor);
	pm_writer_destroy(self->writer);
	free(self);
}

struct pm_error *pm_perf_data_sink_create(int fd, const char *name,
					  const struct pm_perf_data_options *options,
					  struct pm_sink **ret)
{
	static const struct pm_sink_ops ops = {
		.begin = begin,
		.add_event = add_event,
		.observe = observe,
		.process = process,
		.commit = commit,
		.end = end,
		.destroy = destroy,
	};
	struct perf_data_sink *self = malloc(sizeof(*self));

	PM_TRY_ALLOC(self);
	*self = (struct perf_data_sink){
		/* One thread reads and one writes. */
		.sink = {.ops = &self->ops, .needs = PM_NEED_SAMPLES, .useful_threads = 2},
		.ops = ops,
		.fd = fd,
		.name = name,
		.options = *options,
	};
	if (options->compression_level) {
		self->ops.deliver = deliver;
		self->sink.useful_threads = PM_PACKER_USEFUL_THREADS;
	}
	if (writes_pipe(self))
		self->sink.needs |= PM_NEED_PROMPTNESS;
	*ret = &self->sink;
	return NULL;
}

struct pm_error *pm_perf_data_sink_add_edit(struct pm_sink *sink, struct pm_edit *edit)
{
	sink->needs |= edit->needs;
	sink->useful_threads = 0;
	return pm_editor_add(&self_of(sink)->editor, edit);
}

struct pm_perf_data_totals pm_perf_data_sink_totals(const struct pm_sink *sink)
{
	return self_of(sink)->totals;
}
