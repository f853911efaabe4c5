/* Applies a list of edits to the header and the records of one run. */
#pragma once

#include "transform/edit.h"

/* All zeros has no edits. */
struct pm_editor {
	PM_VECTOR(struct pm_edit *) edits;
	PM_VECTOR(struct pm_edited_event *) events; /* by the index in the input */
	struct pm_table dropped_ids;
	bool drops_events;
	bool leaves_alone[PM_RECORD_USER_END]; /* no edit touches records of the type */
	bool changes_records;
	bool keeps_samples;
	bool swap;
};

/* The result for one batch. All zeros is empty. */
struct pm_edited_records {
	PM_VECTOR(struct pm_record) records; /* only `bytes`, `size`, `type` and `time` hold */
	struct pm_buffer data;
	struct pm_arena arena;
};

/* Takes over the edit, even when it fails. */
struct pm_error *pm_editor_add(struct pm_editor *editor, struct pm_edit *edit);
struct pm_error *pm_editor_begin(struct pm_editor *editor, const struct pm_run *run);

/* For each event in order. Appends its attr as it is to be stored, or nothing if it is left out. */
struct pm_error *pm_editor_add_event(struct pm_editor *editor, const struct pm_event *event,
				     struct pm_buffer *stored_attr);

bool pm_editor_keeps_type(const struct pm_editor *editor, uint32_t type);
bool pm_editor_keeps_feature(const struct pm_editor *editor, unsigned id);
struct pm_error *pm_editor_change_feature(const struct pm_editor *editor, unsigned id,
					  struct pm_buffer *body);

/* These two are for workers. A batch that the first is false for can go out as it is. */
bool pm_editor_touches(const struct pm_editor *editor, const struct pm_batch *batch);
struct pm_error *pm_editor_apply(const struct pm_editor *editor, const struct pm_batch *batch,
				 unsigned worker, struct pm_edited_records *out);

void pm_editor_end(struct pm_editor *editor);
void pm_editor_free(struct pm_editor *editor);
void pm_edited_records_free(struct pm_edited_records *edited);
