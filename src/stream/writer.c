/* What the writer does for every container. The rest is in writer_file.c and writer_pipe.c. */
#include <fcntl.h>

#include "base/user_text.h"
#include "format/header_records.h"
#include "stream/writer_internal.h"

struct pm_error *pm_container_parse(const char *text, enum pm_container *container)
{
	static const char *const names[] = {
		[PM_CONTAINER_V2] = "v2", [PM_CONTAINER_V3] = "v3", [PM_CONTAINER_PIPE] = "pipe"};

	for (size_t i = PM_CONTAINER_V2; i < PM_COUNT_OF(names); i++) {
		if (pm_user_word_is(text, names[i])) {
			*container = i;
			return NULL;
		}
	}
	return pm_error_new(PM_ERROR_USAGE, "the format must be v2, v3 or pipe, not '%s'", text);
}

static bool is_pipe(const struct pm_writer *writer)
{
	return writer->options.container == PM_CONTAINER_PIPE;
}

/* Whether the header can be written at offset 0 once all else is. */
static bool can_go_back(int fd)
{
	return lseek(fd, 0, SEEK_CUR) == 0 && !(fcntl(fd, F_GETFL) & O_APPEND);
}

static struct pm_error *check_options(const struct pm_writer_options *options)
{
	if (options->container < PM_CONTAINER_V2 || options->container > PM_CONTAINER_PIPE)
		return pm_error_new(PM_ERROR_USAGE, "the format must be v2, v3 or pipe");
	if (options->compression_level < 0 ||
	    options->compression_level > PM_COMPRESSION_LEVEL_LIMIT)
		return pm_error_new(PM_ERROR_USAGE, "the compression level must be from 1 to %d",
				    PM_COMPRESSION_LEVEL_LIMIT);
	return NULL;
}

struct pm_error *pm_writer_create(int fd, const char *name, const struct pm_writer_options *options,
				  struct pm_writer **ret)
{
	PM_TRY(check_options(options));
	PM_AUTO(pm_writer_destroyp) struct pm_writer *writer = calloc(1, sizeof(*writer));

	PM_TRY_ALLOC(writer);
	writer->options = *options;
	writer->name = name;
	writer->output = pm_data_output_to(fd, name, options->swap);
	writer->unseekable_fd = -1;
	writer->header.swap = writer->layout.swap = options->swap;
	writer->layout.container = options->container;
	writer->has_news = true;
	if (!is_pipe(writer) && !can_go_back(fd)) {
		int scratch_fd;

		PM_TRY(pm_file_open_scratch(&scratch_fd));
		writer->output = pm_data_output_to(scratch_fd, "a temporary file", options->swap);
		writer->unseekable_fd = fd;
	}
	if (options->compression_level)
		PM_TRY(pm_data_output_compress(&writer->output, options->compression_level,
					       options->helpers));
	*ret = PM_TAKE(writer);
	return NULL;
}

void pm_writer_destroy(struct pm_writer *writer)
{
	if (!writer)
		return;
	if (writer->unseekable_fd >= 0)
		close(writer->output.file.fd);
	pm_data_output_free(&writer->output);
	pm_header_free(&writer->header);
	pm_interner_free(&writer->file_ids);
	pm_vector_free(&writer->aux_index);
	free(writer);
}

struct pm_error *pm_writer_add_event(struct pm_writer *writer, struct pm_bytes stored_attr,
				     const char *name, const uint64_t *ids, size_t id_count,
				     const struct pm_event **ret)
{
	struct pm_event *event;

	PM_TRY(pm_header_add_stored_event(&writer->header, stored_attr, &event));
	if (name)
		PM_TRY(pm_header_name_event(event, pm_bytes_of(name)));
	for (size_t i = 0; i < id_count; i++)
		PM_TRY(pm_header_add_id(&writer->header, event, ids[i]));
	writer->has_news = true;
	*ret = event;
	return NULL;
}

struct pm_error *pm_writer_copy_event(struct pm_writer *writer, const struct pm_event *event,
				      struct pm_bytes stored_attr)
{
	/* Any other name follows from the attr. */
	const char *name = event->is_named || event->tracepoint ? event->name : NULL;
	const struct pm_event *added;

	return pm_writer_add_event(writer, stored_attr, name, event->ids.items, event->ids.count,
				   &added);
}

size_t pm_writer_attr_size(const struct pm_writer *writer)
{
	size_t size = PM_ATTR_SIZE_FIRST;

	pm_vector_each(event, &writer->header.events)
		size = PM_MAX(size, (*event)->attr.size);
	return size;
}

struct pm_error *pm_writer_add_file_id(struct pm_writer *writer, const struct pm_file_id *file)
{
	PM_AUTO(pm_buffer_free) struct pm_buffer entry = {0};

	PM_TRY(pm_file_id_encode(file, writer->options.swap, &entry));
	PM_TRY_ALLOC(pm_intern(&writer->file_ids, pm_buffer_view(&entry)));
	writer->has_news = true;
	return NULL;
}

/* The body stays as it is unless the list turns out to have more than it does. */
static struct pm_error *add_file_ids_of(struct pm_writer *writer, struct pm_bytes body)
{
	PM_AUTO(pm_header_free) struct pm_header parsed = {.swap = writer->options.swap};
	struct pm_buffer copy = {0};
	bool is_whole_list = !writer->file_ids.atoms.count;

	pm_buffer_bytes(&copy, body);
	PM_TRY(pm_header_set_feature(&parsed, PM_FEATURE_BUILD_ID, &copy, 0));
	pm_vector_each(file, &parsed.file_ids)
		PM_TRY(pm_writer_add_file_id(writer, file));
	writer->stored_file_ids = is_whole_list ? writer->file_ids.atoms.count : 0;
	return NULL;
}

struct pm_buffer *pm_writer_reset_feature(struct pm_writer *writer, unsigned id)
{
	struct pm_features *features = &writer->header.features;

	features->present[id] = true;
	features->bodies[id].size = 0;
	writer->feature_written[id] = false;
	return &features->bodies[id];
}

struct pm_error *pm_writer_set_feature(struct pm_writer *writer, unsigned id, struct pm_bytes body)
{
	const struct pm_features *features = &writer->header.features;

	if (id >= PM_FEATURE_LIMIT)
		return pm_error_new(PM_ERROR_USAGE, "there is no feature %u", id);
	if (id == PM_FEATURE_EVENT_DESC || id == PM_FEATURE_DIR_FORMAT ||
	    id == PM_FEATURE_COMPRESSED || (id == PM_FEATURE_AUXTRACE && is_pipe(writer)))
		return NULL;
	if (features->present[id] && pm_bytes_equal(pm_buffer_view(&features->bodies[id]), body))
		return NULL;
	if (id == PM_FEATURE_BUILD_ID)
		PM_TRY(add_file_ids_of(writer, body));
	struct pm_buffer *stored = pm_writer_reset_feature(writer, id);
	pm_buffer_bytes(stored, body);
	writer->has_news = true;
	return pm_buffer_check(stored);
}

struct pm_error *pm_writer_make_own_features(struct pm_writer *writer)
{
	const struct pm_header *header = &writer->header;
	const struct pm_data_output *output = &writer->output;
	bool swap = writer->options.swap;
	bool needs_event_desc = writer->options.container == PM_CONTAINER_V3;

	if (output->packer)
		pm_compressed_feature_encode(
			writer->options.compression_level, pm_packer_ratio(output->packer),
			PM_EXPANSION_LIMIT, swap,
			pm_writer_reset_feature(writer, PM_FEATURE_COMPRESSED));
	pm_vector_each(event, &header->events)
		needs_event_desc |= (*event)->is_named;
	if (needs_event_desc)
		pm_event_desc_encode(header->events.items, header->events.count,
				     pm_writer_attr_size(writer), swap,
				     pm_writer_reset_feature(writer, PM_FEATURE_EVENT_DESC));
	PM_TRY(pm_buffer_check(&header->features.bodies[PM_FEATURE_COMPRESSED]));
	return pm_buffer_check(&header->features.bodies[PM_FEATURE_EVENT_DESC]);
}

struct pm_error *pm_writer_put_buffer(struct pm_writer *writer, const struct pm_buffer *buffer)
{
	PM_TRY(pm_buffer_check(buffer));
	return pm_data_output_put(&writer->output, pm_buffer_view(buffer));
}

static struct pm_error *describe(struct pm_writer *writer)
{
	if (!writer->has_news)
		return NULL;
	PM_TRY(is_pipe(writer) ? pm_writer_describe_pipe(writer) : pm_writer_describe_file(writer));
	writer->has_started = true;
	writer->has_news = false;
	return NULL;
}

/* perf 6.1 does not pad these records, and later versions stop at such a one. */
static struct pm_error *put_build_id(struct pm_writer *writer, const struct pm_record *given)
{
	PM_AUTO(pm_buffer_free) struct pm_buffer padded = {0};
	struct pm_record record = {
		.bytes = given->bytes, .size = given->size, .swap = writer->options.swap};

	if (record.size < PM_RECORD_HEADER_SIZE + pm_record_least_body(PM_RECORD_BUILD_ID))
		return pm_error_new(PM_ERROR_USAGE, "a BUILD_ID record is too short");
	struct pm_file_id file = pm_file_id_decode(&record);
	PM_TRY(pm_writer_add_file_id(writer, &file));
	writer->file_ids_written = writer->file_ids.atoms.count;
	pm_buffer_append(&padded, record.bytes, record.size);
	PM_TRY(pm_record_end(&padded, 0, record.swap));
	return pm_writer_put_buffer(writer, &padded);
}

static struct pm_error *put_recorders_record(struct pm_writer *writer,
					     const struct pm_record *record)
{
	switch (record->type) {
	case PM_RECORD_ATTR:
	case PM_RECORD_FEATURE:
	case PM_RECORD_TRACING_DATA:
	case PM_RECORD_AUXTRACE:
	case PM_RECORD_COMPRESSED:
	case PM_RECORD_COMPRESSED2:
		return pm_error_new(PM_ERROR_USAGE, "%s records are the writer's own to make",
				    pm_record_type_name(record->type));
	case PM_RECORD_BUILD_ID:
		return put_build_id(writer, record);
	default:
		return pm_data_output_put(&writer->output,
					  (struct pm_bytes){record->bytes, record->size});
	}
}

/* Whether a record can go out in one piece with its neighbours. */
PM_INLINE bool joins_run(const struct pm_writer *writer, uint32_t type)
{
	return type < PM_RECORD_USER_START || type == PM_RECORD_SAMPLE_WITHOUT_EVENT ||
	       (type == PM_RECORD_FINISHED_ROUND && !writer->output.packer);
}

struct pm_error *pm_writer_put(struct pm_writer *writer, const struct pm_record *records,
			       size_t count)
{
	if (count)
		PM_TRY(describe(writer));
	for (size_t i = 0; i < count;) {
		struct pm_bytes run = {records[i].bytes, 0};

		for (; i < count && records[i].bytes == run.data + run.size &&
		       joins_run(writer, records[i].type);
		     i++)
			run.size += records[i].size;
		PM_TRY(run.size ? pm_data_output_put_records(&writer->output, run)
				: put_recorders_record(writer, &records[i++]));
	}
	return NULL;
}

struct pm_error *pm_writer_put_run(struct pm_writer *writer, struct pm_bytes records)
{
	PM_TRY(describe(writer));
	return pm_data_output_put_records(&writer->output, records);
}

struct pm_error *pm_writer_end_round(struct pm_writer *writer)
{
	uint8_t record[PM_RECORD_HEADER_SIZE] = {0};

	pm_store32(record, PM_RECORD_FINISHED_ROUND, writer->options.swap);
	pm_store16(record + 6, sizeof(record), writer->options.swap);
	PM_TRY(describe(writer));
	return pm_data_output_put(&writer->output, (struct pm_bytes){record, sizeof(record)});
}

struct pm_error *pm_writer_put_aux(struct pm_writer *writer, const struct pm_auxtrace *record,
				   struct pm_file_range trace)
{
	PM_AUTO(pm_buffer_free) struct pm_buffer encoded = {0};
	struct pm_auxtrace sized = *record;

	sized.size = trace.size;
	PM_TRY(pm_auxtrace_encode(&sized, writer->options.swap, &encoded));
	PM_TRY(describe(writer));
	PM_TRY(pm_data_output_seal(&writer->output));
	struct pm_section entry = {pm_data_output_offset(&writer->output), encoded.size};
	PM_TRY_ALLOC(is_pipe(writer) || pm_vector_push(&writer->aux_index, entry));
	PM_TRY(pm_writer_put_buffer(writer, &encoded));
	return pm_data_output_copy(&writer->output, trace);
}

void pm_writer_help(struct pm_writer *writer)
{
	if (writer->output.packer)
		pm_packer_help(writer->output.packer);
}

struct pm_error *pm_writer_flush(struct pm_writer *writer)
{
	PM_TRY(describe(writer));
	return pm_data_output_flush(&writer->output);
}

struct pm_error *pm_writer_finish(struct pm_writer *writer)
{
	PM_TRY(describe(writer));
	return is_pipe(writer) ? pm_data_output_flush(&writer->output)
			       : pm_writer_finish_file(writer);
}

uint64_t pm_writer_size(const struct pm_writer *writer)
{
	return pm_data_output_offset(&writer->output);
}
