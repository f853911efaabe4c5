/* What a report can be sorted by: how each key tells rows apart, orders them and shows them. */
#pragma once

#include "sinks/report/report.h"

/* A frame of a location, with its indexes resolved. */
struct pm_place_in_code {
	const struct pm_profile_location *location;
	const struct pm_profile_module *module; /* NULL outside every map */
	const struct pm_profile_function *function;
	struct pm_profile_frame frame;
	uint64_t offset;	/* tells places without a symbol apart */
	uint64_t shown_address; /* stands in for a missing symbol */
};

/* What a row is about. Keys of the task look only at the thread, and the others at the place. */
struct pm_subject {
	const struct pm_profile_thread *thread;
	const struct pm_place_in_code *place;
};

/* Rows are in order of name, with NULL last, and then of number. */
struct pm_cell {
	const char *name;
	uint64_t number;
	uint64_t identity[2]; /* equal only for the same row */
};

extern const struct pm_column {
	const char *key_name;
	const char *heading;
	unsigned details; /* that the profile needs */
	bool is_of_task;
	struct pm_cell (*cell)(struct pm_subject subject);
	/* Appends the text, and gives the width that perf makes room for. */
	size_t (*put)(struct pm_subject subject, struct pm_buffer *out);
} pm_columns[PM_SORT_KEY_COUNT];

/* "main.c:12", or "??:0". */
void pm_put_source_line(const struct pm_profile_frame *frame, struct pm_buffer *out);

/* With two decimals and "%", right-aligned in `width` columns. */
void pm_put_percent(double percent, unsigned width, struct pm_buffer *out);
