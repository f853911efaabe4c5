/* What features and the recorder's records say of events and build ids. */
#include <inttypes.h>
#include <stdio.h>

#include "format/header_records.h"

static struct pm_error *overruns(const struct pm_cursor *cursor)
{
	return cursor->overrun
		       ? pm_error_new(PM_ERROR_CORRUPT, "a count or a length in it overruns it")
		       : NULL;
}

static struct pm_error *rename_event(struct pm_header *header, struct pm_event *event,
				     struct pm_bytes name)
{
	return event && event->index >= header->events_in_use ? pm_header_name_event(event, name)
							      : NULL;
}

static struct pm_error *find_formats(struct pm_header *header, struct pm_bytes tracing_data)
{
	PM_TRY(pm_tracing_data_parse(tracing_data, &header->tracing));
	for (size_t i = header->events_in_use; i < header->events.count; i++)
		PM_TRY(pm_header_find_format(header, header->events.items[i]));
	return NULL;
}

/* In version 3 it defines the events; elsewhere it names them. */
static struct pm_error *apply_event_desc(struct pm_header *header, struct pm_cursor *cursor)
{
	bool defines = header->container == PM_CONTAINER_V3 && !header->events.count;
	size_t count = pm_cursor_bound(cursor, pm_cursor_u32(cursor), PM_ATTR_SIZE_FIRST);
	uint32_t attr_size = pm_cursor_u32(cursor);

	for (size_t i = 0; i < count; i++) {
		struct pm_bytes attr = pm_cursor_bytes(cursor, attr_size);
		uint32_t id_count = pm_cursor_u32(cursor);
		struct pm_bytes name = pm_feature_read_text(cursor);
		struct pm_bytes ids = pm_cursor_array(cursor, id_count, 8);
		struct pm_event *event = NULL;

		PM_TRY(overruns(cursor));
		if (defines) {
			PM_TRY(pm_header_add_stored_event(header, attr, &event));
			PM_TRY(pm_header_add_stored_ids(header, event, ids));
		} else if (count == header->events.count) {
			event = header->events.items[i];
		} else if (ids.size) {
			event = pm_table_pointer(&header->event_by_id,
						 pm_load64(ids.data, header->swap));
		}
		PM_TRY(rename_event(header, event, name));
	}
	return overruns(cursor);
}

static struct pm_error *add_file_id(struct pm_header *header, const struct pm_record *record)
{
	struct pm_file_id file = pm_file_id_decode(record);

	file.path.data = (const uint8_t *)pm_arena_copy(&header->arena, file.path);
	PM_TRY_ALLOC(file.path.data && pm_vector_push(&header->file_ids, file));
	return NULL;
}

static struct pm_error *apply_build_ids(struct pm_header *header, struct pm_cursor *cursor)
{
	/* Entries from before 2010 lack the pid, which shows as a kernel name cut by four bytes. */
	static const char kernel_name[] = "[kernel.kallsyms]";
	const size_t old_path_offset = 32;
	size_t missing = 0;

	if (pm_cursor_left(cursor) >= old_path_offset + sizeof(kernel_name) &&
	    memcmp(cursor->at + old_path_offset, kernel_name, sizeof(kernel_name)) == 0)
		missing = 4;
	while (pm_cursor_left(cursor)) {
		PM_AUTO(pm_buffer_free) struct pm_buffer entry = {0};
		struct pm_bytes head = pm_cursor_bytes(cursor, PM_RECORD_HEADER_SIZE);

		PM_TRY(overruns(cursor));
		size_t size = pm_load16(head.data + 6, header->swap);
		if (size < PM_RECORD_HEADER_SIZE + pm_record_least_body(PM_RECORD_BUILD_ID) ||
		    size + missing > PM_RECORD_SIZE_LIMIT)
			return pm_error_new(PM_ERROR_CORRUPT, "an entry claims %zu bytes", size);
		pm_buffer_bytes(&entry, head);
		pm_buffer_fill(&entry, 0xff, missing); /* pid -1, the host */
		pm_buffer_bytes(&entry, pm_cursor_bytes(cursor, size - head.size));
		PM_TRY(overruns(cursor));
		PM_TRY(pm_buffer_check(&entry));
		PM_TRY(add_file_id(header, &(struct pm_record){.bytes = entry.data,
							       .size = entry.size,
							       .swap = header->swap}));
	}
	return NULL;
}

/* If one event of a group logs branch counters, every branch stack in the group has them. */
static struct pm_error *apply_groups(struct pm_header *header, struct pm_cursor *cursor)
{
	size_t next = header->events_in_use;

	for (size_t count = pm_cursor_bound(cursor, pm_cursor_u32(cursor), 12); count; count--) {
		pm_feature_read_text(cursor);
		uint64_t leader = pm_cursor_u32(cursor);
		uint64_t end = leader + pm_cursor_u32(cursor);
		bool has_counters = false;

		if (leader < next || end > header->events.count)
			continue;
		for (size_t i = leader; i < end; i++)
			has_counters |= header->events.items[i]->layout.has_branch_counters;
		for (next = leader; next < end; next++)
			header->events.items[next]->layout.has_branch_counters = has_counters;
	}
	return overruns(cursor);
}

/* simpleperf names its events in a key of its own, with a line of "NAME,TYPE,CONFIG" for each. */
static struct pm_error *apply_simpleperf_names(struct pm_header *header, struct pm_cursor *cursor)
{
	PM_AUTO(pm_table_free) struct pm_table lines_by_event = {0};
	struct pm_cursor lines = pm_cursor_over((struct pm_bytes){0}, false);

	while (pm_cursor_left(cursor)) {
		struct pm_bytes key = pm_cursor_string(cursor);
		struct pm_bytes value = pm_cursor_string(cursor);

		if (pm_bytes_equal(key, pm_bytes_of("event_type_info")))
			lines = pm_cursor_over(value, false);
	}
	while (pm_cursor_left(&lines)) {
		char *line = pm_arena_copy(&header->arena, pm_cursor_line(&lines));

		PM_TRY_ALLOC(line);
		char *at = strchr(line, ',');
		if (!at)
			continue;
		*at = '\0';
		uint64_t type = strtoull(at + 1, &at, 10);
		uint64_t config = *at == ',' ? strtoull(at + 1, NULL, 10) : 0;
		union pm_table_value *slot =
			pm_table_add(&lines_by_event, pm_hash_combine(pm_hash_word(type), config));
		PM_TRY_ALLOC(slot);
		slot->pointer = line;
	}
	pm_vector_each(event, &header->events) {
		const struct pm_attr *attr = &(*event)->attr;
		const char *name = pm_table_pointer(
			&lines_by_event, pm_hash_combine(pm_hash_word(attr->type), attr->config));

		if (name && !(*event)->is_named)
			PM_TRY(rename_event(header, *event, pm_bytes_of(name)));
	}
	return NULL;
}

static struct pm_error *apply_feature(struct pm_header *header, unsigned id)
{
	struct pm_cursor cursor = pm_feature_cursor(&header->features, id);

	if (!pm_cursor_left(&cursor))
		return NULL;
	switch (id) {
	case PM_FEATURE_TRACING_DATA:
		return pm_error_wrap(find_formats(header, pm_cursor_rest(&cursor)),
				     "the TRACING_DATA feature");
	case PM_FEATURE_BUILD_ID:
		return pm_error_wrap(apply_build_ids(header, &cursor), "the BUILD_ID feature");
	case PM_FEATURE_EVENT_DESC:
		return pm_error_wrap(apply_event_desc(header, &cursor), "the EVENT_DESC feature");
	case PM_FEATURE_GROUP_DESC:
		return pm_error_wrap(apply_groups(header, &cursor), "the GROUP_DESC feature");
	case PM_FEATURE_SIMPLEPERF_META_INFO:
		return apply_simpleperf_names(header, &cursor);
	default:
		return NULL;
	}
}

struct pm_error *pm_header_set_feature(struct pm_header *header, unsigned id,
				       struct pm_buffer *body, uint64_t offset)
{
	struct pm_features *features = &header->features;

	/* Others may point into the body that is there, so the first one stays. */
	if (features->present[id] && features->bodies[id].size) {
		pm_buffer_free(body);
		return NULL;
	}
	pm_buffer_free(&features->bodies[id]);
	features->present[id] = true;
	features->offsets[id] = offset;
	PM_SWAP(features->bodies[id], *body);
	struct pm_error *error = pm_buffer_check(&features->bodies[id]);
	if (!error)
		error = apply_feature(header, id);
	features->present[id] = !error;
	return error;
}

static struct pm_error *copy_feature(struct pm_header *header, unsigned id, struct pm_bytes bytes,
				     uint64_t offset)
{
	struct pm_buffer body = {0};

	pm_buffer_bytes(&body, bytes);
	return pm_header_set_feature(header, id, &body, offset);
}

static struct pm_error *apply_feature_record(struct pm_header *header,
					     const struct pm_record *record)
{
	struct pm_cursor cursor = pm_record_body(record);
	uint16_t misc = pm_record_misc(record);
	uint64_t id = pm_cursor_u64(&cursor);
	struct pm_bytes body = pm_cursor_rest(&cursor);
	bool may_be_empty =
		id == PM_FEATURE_BRANCH_STACK || id == PM_FEATURE_STAT || (misc & PM_MISC_PADDED);

	/* An empty one ends the list, with an id that depends on the recorder's version. */
	if (id >= PM_FEATURE_LIMIT || (!body.size && !may_be_empty))
		return NULL;
	body.size -= PM_MIN(body.size, pm_padding_in(misc));
	return copy_feature(header, id, body, record->position);
}

static struct pm_error *apply_attr_record(struct pm_header *header, struct pm_cursor *body)
{
	uint32_t size = pm_load32(body->at + 4, body->swap);
	struct pm_bytes attr = pm_cursor_bytes(body, size ? size : PM_ATTR_SIZE_FIRST);
	struct pm_event *event;

	if (body->overrun)
		return pm_error_new(PM_ERROR_CORRUPT,
				    "an attr of %" PRIu32 " bytes overruns its record", size);
	PM_TRY(pm_header_add_stored_event(header, attr, &event));
	PM_TRY(pm_header_add_stored_ids(header, event, pm_cursor_rest(body)));
	/* Some versions send the features first. */
	struct pm_cursor names = pm_feature_cursor(&header->features, PM_FEATURE_EVENT_DESC);
	if (pm_cursor_u32(&names) == header->events.count)
		PM_TRY(apply_feature(header, PM_FEATURE_EVENT_DESC));
	return NULL;
}

static struct pm_error *apply_event_update(struct pm_header *header, struct pm_cursor *body)
{
	uint64_t kind = pm_cursor_u64(body);
	struct pm_event *event = pm_table_pointer(&header->event_by_id, pm_cursor_u64(body));

	return kind == PM_EVENT_UPDATE_NAME
		       ? rename_event(header, event, pm_cursor_text(body, pm_cursor_left(body)))
		       : NULL;
}

/* simpleperf lists the ids of events that it opened late in records. */
static struct pm_error *apply_simpleperf_ids(struct pm_header *header, struct pm_cursor *body)
{
	for (size_t count = pm_cursor_bound(body, pm_cursor_u64(body), 16); count; count--) {
		uint64_t index = pm_cursor_u64(body);
		uint64_t id = pm_cursor_u64(body);

		if (index < header->events.count && !pm_table_find(&header->event_by_id, id))
			PM_TRY(pm_header_add_id(header, header->events.items[index], id));
	}
	return NULL;
}

/* simpleperf keeps its tracing data inside the record. */
static struct pm_error *apply_simpleperf_tracing(struct pm_header *header, struct pm_cursor *body,
						 uint64_t offset)
{
	return copy_feature(header, PM_FEATURE_TRACING_DATA,
			    pm_cursor_bytes(body, pm_cursor_u32(body)), offset);
}

static struct pm_error *join_split_record(struct pm_header *header, uint64_t offset)
{
	PM_AUTO(pm_buffer_free) struct pm_buffer whole = header->split_record;
	struct pm_cursor cursor = pm_cursor_over(pm_buffer_view(&whole), header->swap);
	uint32_t type = pm_cursor_u32(&cursor);

	header->split_record = (struct pm_buffer){0};
	pm_cursor_u32(&cursor); /* the size */
	if (type == PM_RECORD_SIMPLEPERF_TRACING_DATA || type == PM_RECORD_TRACING_DATA)
		return apply_simpleperf_tracing(header, &cursor, offset);
	return NULL;
}

struct pm_error *pm_header_apply_record(struct pm_header *header, const struct pm_record *record)
{
	struct pm_cursor body = pm_record_body(record);

	switch (record->type) {
	case PM_RECORD_ATTR:
		return apply_attr_record(header, &body);
	case PM_RECORD_FEATURE:
		return apply_feature_record(header, record);
	case PM_RECORD_EVENT_UPDATE:
		return apply_event_update(header, &body);
	case PM_RECORD_BUILD_ID:
		return add_file_id(header, record);
	case PM_RECORD_SIMPLEPERF_EVENT_ID:
		return apply_simpleperf_ids(header, &body);
	case PM_RECORD_TRACING_DATA:
	case PM_RECORD_SIMPLEPERF_TRACING_DATA:
		return apply_simpleperf_tracing(header, &body, record->position);
	case PM_RECORD_SIMPLEPERF_SPLIT:
		if (header->split_record.size < PM_FEATURE_SIZE_LIMIT)
			pm_buffer_bytes(&header->split_record, pm_cursor_rest(&body));
		return pm_buffer_check(&header->split_record);
	case PM_RECORD_SIMPLEPERF_SPLIT_END:
		return join_split_record(header, record->position);
	default:
		return NULL;
	}
}
