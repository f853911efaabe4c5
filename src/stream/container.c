#include "stream/container.h"

#include <inttypes.h>

#include "format/file_header.h"

#define DIR_FORMAT_VERSION 1
#define WHAT_FEATURES_HOLD "(event names, tracepoint formats, build ids, host details)"

struct loader {
	struct pm_source *source;
	struct pm_header *header;
	struct pm_file_header file;
	uint64_t file_size;
};

static bool is_in_file(const struct loader *loader, struct pm_section section)
{
	return section.offset <= loader->file_size &&
	       section.size <= loader->file_size - section.offset;
}

/* `stated_at` is where the file describes the section. */
static struct pm_error *read_section(struct loader *loader, struct pm_section section,
				     uint64_t stated_at, const char *what, struct pm_buffer *out)
{
	if (section.size && !is_in_file(loader, section))
		return pm_error_at(stated_at,
				   "%s (%" PRIu64 " bytes at offset %" PRIu64
				   ") would end past the file's %" PRIu64 " bytes",
				   what, section.size, section.offset, loader->file_size);
	if (section.size > PM_FEATURE_SIZE_LIMIT)
		return pm_error_at(stated_at, "%s has %" PRIu64 " bytes, past the limit of %zu",
				   what, section.size, PM_FEATURE_SIZE_LIMIT);
	return section.size ? pm_source_read_at(loader->source, section.offset, section.size, out)
			    : NULL;
}

static struct pm_error *at_offset(uint64_t offset, struct pm_error *error)
{
	return pm_error_wrap(error, PM_OFFSET_FORMAT, offset, offset);
}

static struct pm_error *load_event(struct loader *loader, struct pm_cursor *entries,
				   uint64_t offset)
{
	PM_AUTO(pm_buffer_free) struct pm_buffer ids = {0};
	struct pm_bytes attr =
		pm_cursor_bytes(entries, loader->file.attr_entry_size - PM_SECTION_SIZE);
	struct pm_section id_section = pm_section_decode(entries);
	struct pm_event *event;

	PM_TRY(at_offset(offset, pm_header_add_stored_event(loader->header, attr, &event)));
	if (id_section.size / 8 > PM_ID_LIMIT)
		return pm_error_at(offset + attr.size, "an event has more than the limit of %d ids",
				   PM_ID_LIMIT);
	PM_TRY(read_section(loader, id_section, offset + attr.size, "an event's list of ids",
			    &ids));
	return at_offset(id_section.offset,
			 pm_header_add_stored_ids(loader->header, event, pm_buffer_view(&ids)));
}

static struct pm_error *load_events(struct loader *loader)
{
	PM_AUTO(pm_buffer_free) struct pm_buffer stored = {0};
	uint64_t entry_size = loader->file.attr_entry_size;

	if (!loader->file.attrs.size)
		return NULL;
	if (entry_size < PM_ATTR_SIZE_FIRST + PM_SECTION_SIZE ||
	    loader->file.attrs.size % entry_size)
		return pm_error_at(16,
				   "attr entries of %" PRIu64
				   " bytes do not fit their section of %" PRIu64,
				   entry_size, loader->file.attrs.size);
	PM_TRY(read_section(loader, loader->file.attrs, 24, "the attr section", &stored));
	struct pm_cursor entries = pm_cursor_over(pm_buffer_view(&stored), loader->file.swap);
	for (uint64_t offset = loader->file.attrs.offset; pm_cursor_left(&entries);
	     offset += entry_size)
		PM_TRY(load_event(loader, &entries, offset));
	return NULL;
}

static struct pm_error *load_feature(struct loader *loader, unsigned id, struct pm_section section,
				     uint64_t stated_at)
{
	PM_AUTO(pm_buffer_free) struct pm_buffer body = {0};

	PM_TRY(read_section(loader, section, stated_at, "a feature", &body));
	return at_offset(section.offset,
			 pm_header_set_feature(loader->header, id, &body, section.offset));
}

/* Reads as much of the table of features as the file has. */
static struct pm_error *read_feature_table(struct loader *loader, size_t *count,
					   struct pm_buffer *table)
{
	uint64_t offset = loader->file.features.offset;

	*count = 0;
	for (unsigned id = 0; id < PM_FEATURE_LIMIT; id++)
		*count += loader->file.has_feature[id];
	if (offset >= loader->file_size)
		return NULL;
	return pm_source_read_at(loader->source, offset,
				 PM_MIN(*count * PM_SECTION_SIZE, loader->file_size - offset),
				 table);
}

/* A data size of 0 means a killed recorder, unless the table of features really is there. */
static bool was_killed(const struct loader *loader, size_t feature_count, struct pm_bytes table)
{
	struct pm_cursor cursor = pm_cursor_over(table, loader->file.swap);
	struct pm_section first = pm_section_decode(&cursor);
	uint64_t table_end = loader->file.features.offset + feature_count * PM_SECTION_SIZE;

	if (loader->file.data.size || loader->file.container == PM_CONTAINER_V3)
		return false;
	if (!feature_count)
		return loader->file.data.offset < loader->file_size;
	return cursor.overrun || first.offset < table_end || !is_in_file(loader, first);
}

static struct pm_error *load_features(struct loader *loader, struct pm_bytes table, bool salvage,
				      size_t *lost)
{
	struct pm_cursor cursor = pm_cursor_over(table, loader->file.swap);

	for (unsigned id = 0; id < PM_FEATURE_LIMIT; id++) {
		if (!loader->file.has_feature[id])
			continue;
		uint64_t stated_at =
			loader->file.features.offset + table.size - pm_cursor_left(&cursor);
		struct pm_section section = pm_section_decode(&cursor);

		if (cursor.overrun || (section.size && !is_in_file(loader, section))) {
			++*lost;
			continue;
		}
		PM_AUTO(pm_error_freep)
		struct pm_error *error = load_feature(loader, id, section, stated_at);
		if (error && !(salvage && error->kind == PM_ERROR_CORRUPT))
			return PM_TAKE(error);
		if (error)
			pm_warn(loader->source->monitor, "%s: skipped a feature: %s",
				loader->source->parts.items[0].name, error->message);
	}
	return NULL;
}

static struct pm_error *load_file(struct loader *loader, bool salvage, struct pm_buffer *missing)
{
	PM_AUTO(pm_buffer_free) struct pm_buffer table = {0};
	struct pm_source_part *part = &loader->source->parts.items[0];
	struct pm_section data = loader->file.data;
	size_t feature_count, lost_features = 0;

	if (data.offset < PM_PIPE_HEADER_SIZE || data.offset > PM_POSITION_OFFSET(UINT64_MAX) ||
	    data.size > UINT64_MAX - data.offset)
		return pm_error_at(40,
				   "the data section (%" PRIu64 " bytes at offset %" PRIu64
				   ") is impossible",
				   data.size, data.offset);
	PM_TRY(load_events(loader));
	PM_TRY(read_feature_table(loader, &feature_count, &table));
	part->start = PM_MIN(data.offset, loader->file_size);
	part->end = loader->file_size;
	if (was_killed(loader, feature_count, pm_buffer_view(&table))) {
		pm_buffer_text(missing,
			       "the recorder was killed or is still running: its last records and "
			       "the features " WHAT_FEATURES_HOLD " are missing");
	} else if (!is_in_file(loader, data)) {
		pm_buffer_printf(missing,
				 "the file is cut short: %" PRIu64 " of its %" PRIu64
				 " bytes of records and the features " WHAT_FEATURES_HOLD
				 " are missing",
				 data.size - (part->end - part->start), data.size);
	} else {
		part->end = data.offset + data.size;
		part->end_is_stated = true;
		PM_TRY(load_features(loader, pm_buffer_view(&table), salvage, &lost_features));
		if (lost_features)
			pm_buffer_printf(
				missing,
				"the file is cut short: %zu of its %zu features " WHAT_FEATURES_HOLD
				" are missing",
				lost_features, feature_count);
	}
	if (loader->file.container == PM_CONTAINER_V3 &&
	    !loader->header->features.present[PM_FEATURE_EVENT_DESC])
		return pm_error_at(loader->file.features.offset,
				   "a version 3 file describes its events after its records, and "
				   "this one is cut short or lacks EVENT_DESC");
	return NULL;
}

static struct pm_error *read_file_header(struct loader *loader)
{
	PM_AUTO(pm_buffer_free) struct pm_buffer start = {0};
	struct pm_source *source = loader->source;

	if (source->is_stream) {
		bool ended = false;

		/* Read no further than a pipe's header, unless this is something else. */
		PM_TRY(pm_source_read_stream(source, PM_PIPE_HEADER_SIZE, false, &start, &ended));
		PM_AUTO(pm_error_freep)
		struct pm_error *not_pipe =
			pm_file_header_decode(pm_buffer_view(&start), &loader->file);
		if (!not_pipe)
			return NULL;
		PM_TRY(pm_source_read_stream(source, PM_FILE_HEADER_SIZE - start.size, false,
					     &start, &ended));
	} else {
		PM_TRY(pm_source_read_at(
			source, 0, PM_MIN(source->parts.items[0].file_size, PM_FILE_HEADER_SIZE),
			&start));
	}
	PM_TRY(pm_file_header_decode(pm_buffer_view(&start), &loader->file));
	/* The other containers describe their records after them. */
	return source->is_stream ? pm_source_spool(source, pm_buffer_view(&start)) : NULL;
}

/* The recorder numbers its files from 0, so only the loss of the last ones cannot be seen. */
static void note_missing_data_file(const struct pm_source *source, struct pm_buffer *missing)
{
	size_t number = 0;

	while (number + 1 < source->parts.count &&
	       strtoull(strrchr(source->parts.items[number + 1].name, '.') + 1, NULL, 10) == number)
		number++;
	if (!number || number + 1 < source->parts.count)
		pm_buffer_printf(missing, "%sthe file data.%zu and its samples are missing",
				 missing->size ? "; " : "", number);
}

static struct pm_error *load_data_files(struct pm_source *source, const struct pm_header *header,
					struct pm_buffer *missing)
{
	struct pm_cursor format = pm_feature_cursor(&header->features, PM_FEATURE_DIR_FORMAT);
	uint64_t version = pm_cursor_u64(&format);

	if (!format.overrun && version != DIR_FORMAT_VERSION)
		return pm_error_new(PM_ERROR_UNSUPPORTED,
				    "version %" PRIu64 " of the directory format is unknown",
				    version);
	/* A killed recorder leaves the directory without the feature. */
	if (format.overrun && !source->is_directory)
		return NULL;
	const char *name = source->parts.items[0].name;
	if (!source->is_directory && strcmp(basename(name), "data") != 0)
		return pm_error_new(PM_ERROR_USAGE,
				    "this is the 'data' file of a --threads recording, whose "
				    "samples are in the files beside it; name their directory");
	PM_TRY(pm_source_add_data_files(source));
	if (!format.overrun || source->parts.count > 1)
		note_missing_data_file(source, missing);
	return NULL;
}

struct pm_error *pm_container_load(struct pm_source *source, bool salvage, struct pm_header *header,
				   struct pm_buffer *missing)
{
	struct loader loader = {.source = source, .header = header};

	PM_TRY(read_file_header(&loader));
	loader.file_size = source->parts.items[0].file_size;
	header->container = loader.file.container;
	header->swap = header->features.swap = loader.file.swap;
	if (header->container == PM_CONTAINER_PIPE) {
		source->parts.items[0].start = PM_PIPE_HEADER_SIZE;
		source->parts.items[0].end = loader.file_size;
		return NULL;
	}
	header->data_offset = loader.file.data.offset;
	header->data_size = loader.file.data.size;
	header->features_offset = loader.file.features.offset;
	PM_TRY(load_file(&loader, salvage, missing));
	return load_data_files(source, header, missing);
}
