/* The header's table of events. What features and records add to it is in header_updates.c. */
#include "format/header.h"

static struct pm_error *set_name(struct pm_event *event, struct pm_bytes name)
{
	char *copy = strndup((const char *)name.data, name.size);

	PM_TRY_ALLOC(copy);
	free(event->name);
	event->name = copy;
	return NULL;
}

struct pm_error *pm_header_name_event(struct pm_event *event, struct pm_bytes name)
{
	event->is_named |= name.size > 0;
	return name.size ? set_name(event, name) : NULL;
}

struct pm_error *pm_header_find_format(struct pm_header *header, struct pm_event *event)
{
	PM_AUTO(pm_buffer_free) struct pm_buffer name = {0};

	if (event->attr.type == PM_TYPE_TRACEPOINT)
		event->tracepoint = pm_table_pointer(&header->tracing.by_id, event->attr.config);
	if (event->is_named)
		return NULL;
	pm_event_default_name(event, &name);
	PM_TRY(pm_buffer_check(&name));
	return set_name(event, pm_buffer_view(&name));
}

static struct pm_error *append_event(struct pm_header *header, struct pm_bytes stored_attr,
				     struct pm_event **ret)
{
	if (stored_attr.size < PM_ATTR_SIZE_FIRST || stored_attr.size > PM_ATTR_SIZE_LIMIT)
		return pm_error_new(PM_ERROR_CORRUPT,
				    "an attr claims %zu bytes, but must have from %d to %d",
				    stored_attr.size, PM_ATTR_SIZE_FIRST, PM_ATTR_SIZE_LIMIT);
	if (header->events.count == PM_EVENT_LIMIT)
		return pm_error_new(PM_ERROR_UNSUPPORTED,
				    "there are more than the limit of %d events", PM_EVENT_LIMIT);
	struct pm_event *event = pm_arena_alloc(&header->arena, sizeof(*event));
	char *copy = pm_arena_copy(&header->arena, stored_attr);

	PM_TRY_ALLOC(event && copy);
	*event = (struct pm_event){.index = header->events.count, .stored_attr = (uint8_t *)copy};
	PM_TRY_ALLOC(pm_vector_push(&header->events, event));
	pm_attr_decode(stored_attr, header->swap, &event->attr);
	pm_layout_compile(&event->attr, &event->layout);
	*ret = event;
	return pm_header_find_format(header, event);
}

struct pm_error *pm_header_add_stored_event(struct pm_header *header, struct pm_bytes stored_attr,
					    struct pm_event **ret)
{
	PM_TRY(append_event(header, stored_attr, ret));
	const struct pm_layout *first = &header->events.items[0]->layout;
	const struct pm_layout *added = &(*ret)->layout;

	if (added != first) {
		header->sample_id_offset = first->sample.id;
		header->trailer_id_offset = first->trailer.id;
		header->ids_disagree |= !added->sample.id || added->sample.id != first->sample.id;
	}
	return NULL;
}

struct pm_error *pm_header_add_event(struct pm_header *header, const struct pm_attr *attr,
				     const char *name, struct pm_event **ret)
{
	uint8_t stored[PM_ATTR_SIZE_LIMIT] = {0};
	struct pm_attr sized = *attr;

	sized.size = PM_CLAMP(attr->size ? attr->size : PM_ATTR_SIZE_KNOWN, PM_ATTR_SIZE_FIRST,
			      sizeof(stored));
	pm_attr_encode(&sized, header->swap, stored);
	PM_TRY(append_event(header, (struct pm_bytes){stored, sized.size}, ret));
	return pm_header_name_event(*ret, pm_bytes_of(name));
}

struct pm_error *pm_header_add_id(struct pm_header *header, struct pm_event *event, uint64_t id)
{
	if (header->id_count++ >= PM_ID_LIMIT)
		return pm_error_new(PM_ERROR_UNSUPPORTED,
				    "there are more than the limit of %d event ids", PM_ID_LIMIT);
	union pm_table_value *slot = pm_table_add(&header->event_by_id, id);

	PM_TRY_ALLOC(slot && pm_vector_push(&event->ids, id));
	if (!slot->pointer)
		slot->pointer = event;
	return NULL;
}

struct pm_error *pm_header_add_stored_ids(struct pm_header *header, struct pm_event *event,
					  struct pm_bytes ids)
{
	for (size_t at = 0; at + 8 <= ids.size; at += 8)
		PM_TRY(pm_header_add_id(header, event, pm_load64(ids.data + at, header->swap)));
	return NULL;
}

void pm_event_put_attr(const struct pm_event *event, size_t size, bool swap, struct pm_buffer *out)
{
	size_t start = out->size;
	size_t kept = PM_MIN(size, event->attr.size);
	struct pm_attr attr = event->attr;

	pm_buffer_append(out, event->stored_attr, kept);
	pm_buffer_fill(out, 0, size - kept);
	attr.size = size;
	if (!out->failed)
		pm_attr_encode(&attr, swap, out->data + start);
}

void pm_event_desc_encode(struct pm_event *const *events, size_t count, size_t attr_size, bool swap,
			  struct pm_buffer *out)
{
	pm_buffer_u32(out, count, swap);
	pm_buffer_u32(out, attr_size, swap);
	for (size_t i = 0; i < count; i++) {
		pm_event_put_attr(events[i], attr_size, swap, out);
		pm_buffer_u32(out, events[i]->ids.count, swap);
		pm_feature_put_text(out, pm_bytes_of(events[i]->name), swap);
		pm_vector_each(id, &events[i]->ids)
			pm_buffer_u64(out, *id, swap);
	}
}

struct pm_error *pm_header_freeze(const struct pm_header *header, struct pm_header *frozen)
{
	*frozen = (struct pm_header){.swap = header->swap,
				     .sample_id_offset = header->sample_id_offset,
				     .trailer_id_offset = header->trailer_id_offset,
				     .ids_disagree = header->ids_disagree};
	pm_vector_each(event, &header->events)
		PM_TRY_ALLOC(pm_vector_push(&frozen->events, *event));
	PM_TRY_ALLOC(pm_table_copy(&header->event_by_id, &frozen->event_by_id));
	return NULL;
}

void pm_header_free_frozen(struct pm_header *frozen)
{
	pm_vector_free(&frozen->events);
	pm_table_free(&frozen->event_by_id);
}

void pm_header_free(struct pm_header *header)
{
	pm_vector_each(event, &header->events) {
		free((*event)->name);
		pm_vector_free(&(*event)->ids);
	}
	pm_vector_free(&header->events);
	pm_table_free(&header->event_by_id);
	pm_features_free(&header->features);
	pm_tracing_data_free(&header->tracing);
	pm_vector_free(&header->file_ids);
	pm_buffer_free(&header->split_record);
	pm_arena_free(&header->arena);
}
