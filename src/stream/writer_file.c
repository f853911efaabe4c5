/* Version 2 and 3: features follow the data, and the header is written last. */
#include "stream/writer_internal.h"

/* Version 2's ids, and then the attrs that point to them. */
static struct pm_error *put_attrs(struct pm_writer *writer)
{
	PM_AUTO(pm_buffer_free) struct pm_buffer out = {0};
	const struct pm_header *header = &writer->header;
	struct pm_file_header *layout = &writer->layout;
	struct pm_section ids = {pm_data_output_offset(&writer->output), 0};
	size_t attr_size = pm_writer_attr_size(writer);

	pm_vector_each(event, &header->events)
		pm_vector_each(id, &(*event)->ids)
			pm_buffer_u64(&out, *id, layout->swap);
	layout->attrs = (struct pm_section){ids.offset + out.size,
					    header->events.count * (attr_size + PM_SECTION_SIZE)};
	pm_vector_each(event, &header->events) {
		ids = (struct pm_section){ids.offset + ids.size, 8 * (*event)->ids.count};
		pm_event_put_attr(*event, attr_size, layout->swap, &out);
		pm_section_encode(ids, layout->swap, &out);
	}
	writer->events_written = header->events.count;
	return pm_writer_put_buffer(writer, &out);
}

struct pm_error *pm_writer_describe_file(struct pm_writer *writer)
{
	static const uint8_t room_for_header[PM_FILE_HEADER_SIZE];

	if (writer->has_started)
		return NULL;
	PM_TRY(pm_data_output_put(&writer->output,
				  (struct pm_bytes){room_for_header, sizeof(room_for_header)}));
	if (writer->layout.container == PM_CONTAINER_V2)
		PM_TRY(put_attrs(writer));
	writer->layout.data.offset = pm_data_output_offset(&writer->output);
	return NULL;
}

static void make_build_id_feature(struct pm_writer *writer)
{
	if (writer->file_ids.atoms.count == writer->stored_file_ids)
		return;
	struct pm_buffer *body = pm_writer_reset_feature(writer, PM_FEATURE_BUILD_ID);
	pm_vector_each(entry, &writer->file_ids.atoms)
		pm_buffer_bytes(body, pm_atom_bytes(*entry));
}

static void make_aux_index_feature(struct pm_writer *writer)
{
	if (!writer->aux_index.count && !writer->header.features.present[PM_FEATURE_AUXTRACE])
		return;
	struct pm_buffer *body = pm_writer_reset_feature(writer, PM_FEATURE_AUXTRACE);
	pm_buffer_u64(body, writer->aux_index.count, writer->layout.swap);
	pm_vector_each(entry, &writer->aux_index)
		pm_section_encode(*entry, writer->layout.swap, body);
}

static struct pm_error *put_features(struct pm_writer *writer)
{
	PM_AUTO(pm_buffer_free) struct pm_buffer table = {0};
	const struct pm_features *features = &writer->header.features;
	struct pm_file_header *layout = &writer->layout;
	uint64_t start = pm_data_output_offset(&writer->output);
	uint64_t end = start;

	for (unsigned id = 0; id < PM_FEATURE_LIMIT; id++)
		end += features->present[id] ? PM_SECTION_SIZE : 0;
	for (unsigned id = 0; id < PM_FEATURE_LIMIT; id++) {
		layout->has_feature[id] = features->present[id];
		if (features->present[id])
			pm_section_encode((struct pm_section){end, features->bodies[id].size},
					  layout->swap, &table);
		end += features->bodies[id].size;
	}
	layout->features = (struct pm_section){start, end - start};
	PM_TRY(pm_writer_put_buffer(writer, &table));
	for (unsigned id = 0; id < PM_FEATURE_LIMIT; id++)
		PM_TRY(pm_writer_put_buffer(writer, &features->bodies[id]));
	return NULL;
}

static struct pm_error *put_header(struct pm_writer *writer)
{
	PM_AUTO(pm_buffer_free) struct pm_buffer out = {0};

	writer->layout.attr_entry_size = pm_writer_attr_size(writer) + PM_SECTION_SIZE;
	pm_file_header_encode(&writer->layout, &out);
	PM_TRY(pm_buffer_check(&out));
	return pm_file_write_at(writer->output.file.fd, writer->output.file.name, out.data,
				out.size, 0);
}

static struct pm_error *pass_scratch_on(struct pm_writer *writer)
{
	PM_AUTO(pm_data_output_free)
	struct pm_data_output target =
		pm_data_output_to(writer->unseekable_fd, writer->name, writer->layout.swap);

	PM_TRY(pm_data_output_copy(&target, (struct pm_file_range){writer->output.file.fd, 0,
								   writer->output.written}));
	return pm_data_output_flush(&target);
}

struct pm_error *pm_writer_finish_file(struct pm_writer *writer)
{
	struct pm_section *data = &writer->layout.data;

	PM_TRY(pm_data_output_seal(&writer->output));
	/* A data size of 0 would stand for a recorder that was killed. */
	if (pm_data_output_offset(&writer->output) == data->offset)
		PM_TRY(pm_writer_end_round(writer));
	data->size = pm_data_output_offset(&writer->output) - data->offset;

	PM_TRY(pm_writer_make_own_features(writer));
	make_build_id_feature(writer);
	make_aux_index_feature(writer);
	PM_TRY(put_features(writer));
	/* Events that came after the first record leave the table at the front unused. */
	if (writer->layout.container == PM_CONTAINER_V2 &&
	    writer->events_written != writer->header.events.count)
		PM_TRY(put_attrs(writer));
	PM_TRY(pm_data_output_flush(&writer->output));
	PM_TRY(put_header(writer));
	return writer->unseekable_fd >= 0 ? pass_scratch_on(writer) : NULL;
}
