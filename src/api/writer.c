/* Opening and finishing a writer, and copying a reader's records to it. */
#include "api/writer.h"

#include "api/reader.h"
#include "transform/filter.h"

PM_DEFINE_AUTO(perfmill_writer, perfmill_writer_close)

struct pm_error *pm_api_container(enum perfmill_container given, const char *path,
				  enum pm_container *container)
{
	static const enum pm_container containers[] = {
		[PERFMILL_CONTAINER_V2] = PM_CONTAINER_V2,
		[PERFMILL_CONTAINER_V3] = PM_CONTAINER_V3,
		[PERFMILL_CONTAINER_PIPE] = PM_CONTAINER_PIPE,
	};

	if ((size_t)given >= PM_COUNT_OF(containers))
		return pm_error_new(PM_ERROR_UNSUPPORTED, "there is no container %d", given);
	if (given == PERFMILL_CONTAINER_DEFAULT)
		given = strcmp(path, "-") == 0 ? PERFMILL_CONTAINER_PIPE : PERFMILL_CONTAINER_V2;
	*container = containers[given];
	return NULL;
}

struct pm_error *pm_api_open_recording(const char *path, enum pm_existing existing,
				       struct pm_output **ret)
{
	bool replaces = access(path, F_OK) == 0;

	PM_TRY(pm_output_open(path, existing, ret));
	/* What it replaces may be the only copy of a recording. */
	(*ret)->sync = replaces;
	return NULL;
}

static struct pm_error *open_writer(const char *path, const struct perfmill_writer_options *given,
				    struct perfmill_writer **ret)
{
	PM_AUTO(perfmill_writer_closep) struct perfmill_writer *writer = calloc(1, sizeof(*writer));
	struct perfmill_writer_options options;
	struct pm_writer_options inner = {0};

	PM_TRY_ALLOC(writer);
	writer->path = strdup(path);
	PM_TRY_ALLOC(writer->path);
	PM_TRY(pm_api_copy_in(&options, given));
	PM_TRY(pm_api_check_flags(options.flags, PERFMILL_WRITE_REPLACE));
	PM_TRY(pm_api_monitor(options.callbacks, &writer->callbacks, &inner.monitor));
	PM_TRY(pm_api_container(options.container, path, &inner.container));
	writer->is_pipe = inner.container == PM_CONTAINER_PIPE;
	writer->source = options.source;
	if (writer->source && writer->source->plan.needs & PM_NEED_COUNTER_DELTAS)
		return pm_error_new(PM_ERROR_USAGE, "the source of a copy must read in file order");
	inner.swap = writer->source && pm_reader_header(writer->source->input)->swap;
	inner.compression_level = options.compression_level;
	PM_TRY(pm_api_open_recording(writer->path,
				     options.flags & PERFMILL_WRITE_REPLACE ? PM_EXISTING_REPLACE
									    : PM_EXISTING_REFUSE,
				     &writer->output));
	PM_TRY(pm_writer_create(writer->output->fd, writer->output->name, &inner,
				&writer->records));
	*ret = PM_TAKE(writer);
	return NULL;
}

struct perfmill_error *perfmill_writer_open(const char *path,
					    const struct perfmill_writer_options *options,
					    struct perfmill_writer **ret)
{
	return pm_api_error(open_writer(path, options, ret));
}

void perfmill_writer_close(struct perfmill_writer *writer)
{
	if (!writer)
		return;
	pm_writer_destroy(writer->records);
	pm_output_destroy(writer->output);
	pm_vector_free(&writer->added_events);
	pm_buffer_free(&writer->record);
	free(writer->path);
	free(writer);
}

struct pm_error *pm_api_check_writable(const struct perfmill_writer *writer)
{
	if (!writer->has_failed && !writer->has_finished)
		return NULL;
	return pm_error_new(PM_ERROR_USAGE, "%s: cannot write after %s", writer->path,
			    writer->has_failed ? "an error" : "finishing");
}

struct perfmill_error *pm_api_write_result(struct perfmill_writer *writer, struct pm_error *error)
{
	writer->has_failed |= error != NULL;
	return pm_api_error(error);
}

static struct pm_error *copy_new_events(struct perfmill_writer *writer)
{
	const struct pm_header *header = pm_reader_header(writer->source->input);

	for (; writer->copied_events < header->events.count; writer->copied_events++) {
		const struct pm_event *event = header->events.items[writer->copied_events];

		PM_TRY(pm_writer_copy_event(
			writer->records, event,
			(struct pm_bytes){event->stored_attr, event->attr.size}));
	}
	return NULL;
}

/* The caller may leave samples out, so the source's SAMPLE_TIME gives way to the copy's. */
static struct pm_error *copy_features(struct perfmill_writer *writer, bool knows_times)
{
	const struct pm_features *features = &pm_reader_header(writer->source->input)->features;
	uint8_t times[16];

	pm_store64(times, knows_times ? writer->first_sample_time : 0, features->swap);
	pm_store64(times + 8, knows_times ? writer->last_sample_time : 0, features->swap);
	for (unsigned id = 0; id < PM_FEATURE_LIMIT; id++) {
		if (features->present[id])
			PM_TRY(pm_writer_set_feature(
				writer->records, id,
				id == PM_FEATURE_SAMPLE_TIME
					? (struct pm_bytes){times, sizeof(times)}
					: pm_buffer_view(&features->bodies[id])));
	}
	return NULL;
}

static struct pm_error *copy_trace(struct perfmill_writer *writer, uint64_t position)
{
	const struct pm_reader_facts *facts = pm_reader_facts(writer->source->input);

	while (facts->aux_buffers.items[writer->next_trace].position < position)
		writer->next_trace++;
	const struct pm_aux_buffer *trace = &facts->aux_buffers.items[writer->next_trace];

	return pm_writer_put_aux(writer->records, &trace->record, trace->bytes);
}

static struct pm_error *copy_record(struct perfmill_writer *writer,
				    const struct perfmill_record *given)
{
	PM_TRY(pm_api_check_writable(writer));
	if (!writer->source || given != &writer->source->record || !writer->source->current)
		return pm_error_new(PM_ERROR_USAGE,
				    "only the record that the source is at can be copied");
	const struct pm_record *record = writer->source->current;

	PM_TRY(copy_new_events(writer));
	if (!writer->has_records)
		PM_TRY(copy_features(writer, false));
	writer->has_records = true;
	if (record->type == PM_RECORD_SAMPLE && record->time) {
		if (!writer->first_sample_time || record->time < writer->first_sample_time)
			writer->first_sample_time = record->time;
		writer->last_sample_time = PM_MAX(writer->last_sample_time, record->time);
	}
	return record->type == PM_RECORD_AUXTRACE ? copy_trace(writer, record->position)
						  : pm_writer_put(writer->records, record, 1);
}

static struct pm_error *finish_copy(struct perfmill_writer *writer)
{
	if (writer->source->plan.transforms.count)
		PM_TRY(pm_filter_refuse_trace(writer->source->input));
	PM_TRY(copy_new_events(writer));
	return copy_features(writer, !writer->is_pipe);
}

static struct pm_error *finish(struct perfmill_writer *writer)
{
	PM_TRY(pm_api_check_writable(writer));
	if (writer->source)
		PM_TRY(finish_copy(writer));
	else if (!writer->added_events.count)
		return pm_error_new(PM_ERROR_USAGE, "%s: a recording needs an event", writer->path);
	PM_TRY(pm_writer_finish(writer->records));
	writer->has_finished = true;
	return pm_output_commit(writer->output);
}

struct perfmill_error *perfmill_writer_copy(struct perfmill_writer *writer,
					    const struct perfmill_record *record)
{
	return pm_api_write_result(writer, copy_record(writer, record));
}

struct perfmill_error *perfmill_writer_finish(struct perfmill_writer *writer)
{
	return pm_api_write_result(writer, finish(writer));
}
