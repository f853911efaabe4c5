#include "transform/editor.h"

#include "format/header_records.h"

struct pm_edited_event {
	struct pm_event stored; /* has the attr and the layout of the output, and no more */
	bool changes_samples;
};

struct pm_error *pm_editor_add(struct pm_editor *editor, struct pm_edit *edit)
{
	if (pm_vector_push(&editor->edits, edit))
		return NULL;
	edit->ops->destroy(edit);
	return pm_error_no_memory();
}

bool pm_editor_keeps_type(const struct pm_editor *editor, uint32_t type)
{
	bool keeps = true;

	pm_vector_each(edit, &editor->edits)
		if ((*edit)->ops->keeps_type)
			keeps &= (*edit)->ops->keeps_type(*edit, type);
	return keeps;
}

struct pm_error *pm_editor_begin(struct pm_editor *editor, const struct pm_run *run)
{
	editor->swap = run->header->swap;
	pm_vector_each(edit, &editor->edits)
		if ((*edit)->ops->begin)
			PM_TRY((*edit)->ops->begin(*edit, run));
	pm_vector_each(edit, &editor->edits)
		editor->changes_records |= (*edit)->ops->change_record != NULL;
	for (uint32_t type = 0; type < PM_COUNT_OF(editor->leaves_alone); type++)
		editor->leaves_alone[type] = pm_editor_keeps_type(editor, type) &&
					     (!editor->changes_records || type == PM_RECORD_SAMPLE);
	editor->keeps_samples = pm_editor_keeps_type(editor, PM_RECORD_SAMPLE);
	return NULL;
}

static struct pm_error *drop_event(struct pm_editor *editor, const struct pm_event *event)
{
	editor->drops_events = true;
	editor->leaves_alone[PM_RECORD_EVENT_UPDATE] = false;
	pm_vector_each(id, &event->ids)
		PM_TRY_ALLOC(pm_table_add(&editor->dropped_ids, *id));
	return NULL;
}

static void change_event(const struct pm_editor *editor, const struct pm_event *event,
			 struct pm_edited_event *edited)
{
	struct pm_attr *attr = &edited->stored.attr;
	/* An event can have branch counters by its group alone. The edits see them as its own. */
	uint64_t by_group = event->layout.has_branch_counters
				    ? ~event->attr.branch_sample_type & PM_BRANCH_COUNTERS
				    : 0;

	attr->branch_sample_type |= by_group;
	pm_vector_each(edit, &editor->edits)
		if ((*edit)->ops->change_attr)
			(*edit)->ops->change_attr(*edit, event, attr);
	pm_layout_compile(attr, &edited->stored.layout);
	attr->branch_sample_type &= ~by_group;

	edited->changes_samples =
		attr->sample_type != event->attr.sample_type ||
		attr->branch_sample_type != event->attr.branch_sample_type ||
		(attr->flags ^ event->attr.flags) & PM_ATTR_DEFER_CALLCHAIN ||
		edited->stored.layout.has_branch_counters != event->layout.has_branch_counters;
	pm_vector_each(edit, &editor->edits)
		edited->changes_samples |= (*edit)->changes_all_samples;
}

struct pm_error *pm_editor_add_event(struct pm_editor *editor, const struct pm_event *event,
				     struct pm_buffer *stored_attr)
{
	PM_AUTO_FREE struct pm_edited_event *added = calloc(1, sizeof(*added));
	bool keeps = true;

	PM_TRY_ALLOC(added && pm_vector_push(&editor->events, added));
	struct pm_edited_event *edited = PM_TAKE(added);
	edited->stored = (struct pm_event){.attr = event->attr};
	pm_vector_each(edit, &editor->edits)
		if ((*edit)->ops->keeps_event)
			keeps &= (*edit)->ops->keeps_event(*edit, event);
	if (!keeps)
		return drop_event(editor, event);
	change_event(editor, event, edited);
	editor->leaves_alone[PM_RECORD_SAMPLE] &= !edited->changes_samples;

	size_t start = stored_attr->size;
	pm_event_put_attr(event, edited->stored.attr.size, editor->swap, stored_attr);
	PM_TRY(pm_buffer_check(stored_attr));
	pm_attr_encode(&edited->stored.attr, editor->swap, stored_attr->data + start);
	return NULL;
}

bool pm_editor_keeps_feature(const struct pm_editor *editor, unsigned id)
{
	/* Groups are given by the events' places in the list. */
	bool keeps =
		!(id == PM_FEATURE_GROUP_DESC && editor->drops_events) &&
		(id != PM_FEATURE_AUXTRACE || pm_editor_keeps_type(editor, PM_RECORD_AUXTRACE));

	pm_vector_each(edit, &editor->edits)
		if ((*edit)->ops->keeps_feature)
			keeps &= (*edit)->ops->keeps_feature(*edit, id);
	return keeps;
}

struct pm_error *pm_editor_change_feature(const struct pm_editor *editor, unsigned id,
					  struct pm_buffer *body)
{
	PM_TRY(pm_buffer_check(body));
	pm_vector_each(edit, &editor->edits)
		if ((*edit)->ops->change_feature)
			PM_TRY((*edit)->ops->change_feature(*edit, id, body));
	return NULL;
}

PM_INLINE bool leaves_alone(const struct pm_editor *editor, uint32_t type)
{
	return type < PM_COUNT_OF(editor->leaves_alone) && editor->leaves_alone[type];
}

bool pm_editor_touches(const struct pm_editor *editor, const struct pm_batch *batch)
{
	if (!editor->edits.count)
		return false;
	pm_vector_each(record, &batch->records)
		if (!leaves_alone(editor, record->type))
			return true;
	return false;
}

static bool keeps_record(const struct pm_editor *editor, const struct pm_record *record)
{
	if (PM_LIKELY(record->type == PM_RECORD_SAMPLE))
		return editor->keeps_samples;
	if (record->type == PM_RECORD_EVENT_UPDATE &&
	    pm_table_find(&editor->dropped_ids, pm_event_update_id(record)))
		return false;
	return leaves_alone(editor, record->type) || pm_editor_keeps_type(editor, record->type);
}

static struct pm_error *change_sample(const struct pm_editor *editor,
				      const struct pm_edit_site *site, struct pm_buffer *out)
{
	const struct pm_edited_event *event = editor->events.items[site->record->event->index];
	struct pm_sample sample;

	if (!event->changes_samples)
		return NULL;
	pm_arena_reset(site->arena);
	PM_TRY(pm_sample_decode(site->record, &sample));
	pm_vector_each(edit, &editor->edits)
		if ((*edit)->ops->change_sample)
			PM_TRY((*edit)->ops->change_sample(*edit, site, &sample));
	return pm_sample_encode(&sample, &event->stored, editor->swap, out);
}

/* Appends the record's new bytes, or nothing if it stays as it is. */
static struct pm_error *change_record(const struct pm_editor *editor,
				      const struct pm_edit_site *site, struct pm_buffer *out)
{
	const struct pm_record *record = site->record;

	if (record->type == PM_RECORD_SAMPLE)
		return change_sample(editor, site, out);
	if (!editor->changes_records)
		return NULL;
	pm_buffer_append(out, record->bytes, record->size);
	PM_TRY(pm_buffer_check(out));
	pm_vector_each(edit, &editor->edits)
		if ((*edit)->ops->change_record)
			(*edit)->ops->change_record(*edit, site,
						    out->data + out->size - record->size);
	return NULL;
}

struct pm_error *pm_editor_apply(const struct pm_editor *editor, const struct pm_batch *batch,
				 unsigned worker, struct pm_edited_records *out)
{
	struct pm_edit_site site = {.arena = &out->arena, .worker = worker};

	out->records.count = out->data.size = 0;
	PM_TRY_ALLOC(pm_vector_reserve(&out->records, batch->records.count));
	for (size_t i = 0; i < batch->records.count; i++) {
		size_t start = out->data.size;

		site.record = &batch->records.items[i];
		site.context = batch->contexts ? batch->contexts[i] : NULL;
		if (!keeps_record(editor, site.record))
			continue;
		PM_TRY(change_record(editor, &site, &out->data));
		struct pm_record *result = &out->records.items[out->records.count++];
		*result = *site.record;
		if (out->data.size > start) {
			result->bytes = NULL;
			result->size = out->data.size - start;
		}
	}
	/* Only now has the buffer stopped moving. */
	const uint8_t *changed = out->data.data;
	pm_vector_each(record, &out->records) {
		if (!record->bytes) {
			record->bytes = changed;
			changed += record->size;
		}
	}
	return NULL;
}

void pm_editor_end(struct pm_editor *editor)
{
	pm_vector_each(edit, &editor->edits)
		if ((*edit)->ops->end)
			(*edit)->ops->end(*edit);
}

void pm_editor_free(struct pm_editor *editor)
{
	pm_vector_each(edit, &editor->edits)
		(*edit)->ops->destroy(*edit);
	pm_vector_free(&editor->edits);
	pm_vector_each(event, &editor->events)
		free(*event);
	pm_vector_free(&editor->events);
	pm_table_free(&editor->dropped_ids);
}

void pm_edited_records_free(struct pm_edited_records *edited)
{
	pm_vector_free(&edited->records);
	pm_buffer_free(&edited->data);
	pm_arena_free(&edited->arena);
}
