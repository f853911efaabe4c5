/* Recorded events, and the fields of tracepoints. Both live as long as their reader or writer. */
#pragma once

#include <perfmill/common.h>

struct perfmill_event;
struct perfmill_field;
struct perfmill_sample;

/* As in "cycles:P" or "sched:sched_switch". Valid until the reader's next record. */
PERFMILL_API const char *perfmill_event_name(const struct perfmill_event *event);

/* Counts from 0, so it can index the caller's own table. */
PERFMILL_API size_t perfmill_event_index(const struct perfmill_event *event);

/* Fills `size` bytes of a struct perf_event_attr, in the host's byte order. */
PERFMILL_API void perfmill_event_attr(const struct perfmill_event *event, void *attr, size_t size);

/* NULL if the event has no such field. Look a field up once, not for every sample. */
PERFMILL_API const struct perfmill_field *perfmill_event_field(const struct perfmill_event *event,
							       const char *name);

/* NULL after the last field. */
PERFMILL_API const struct perfmill_field *
perfmill_event_field_at(const struct perfmill_event *event, size_t index);

enum perfmill_field_kind {
	PERFMILL_FIELD_UNSIGNED,
	PERFMILL_FIELD_SIGNED,
	PERFMILL_FIELD_TEXT,
};

PERFMILL_API const char *perfmill_field_name(const struct perfmill_field *field);

/* Of the field, or of an array's elements. */
PERFMILL_API enum perfmill_field_kind perfmill_field_get_kind(const struct perfmill_field *field);

/*
 * The next three take a sample of the field's event. What a short sample lacks reads as 0 or empty.
 * This one gives the number of elements: 1, unless the field is an array.
 */
PERFMILL_API size_t perfmill_field_count(const struct perfmill_field *field,
					 const struct perfmill_sample *sample);

/* An element; index 0 for a plain number. Cast an unsigned one to uint64_t. */
PERFMILL_API int64_t perfmill_field_number(const struct perfmill_field *field,
					   const struct perfmill_sample *sample, size_t index);

/* Up to the first NUL, wherever the sample stores it. It lives as long as the sample. */
PERFMILL_API struct perfmill_bytes perfmill_field_text(const struct perfmill_field *field,
						       const struct perfmill_sample *sample);
