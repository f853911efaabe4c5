/* A recorded event: its attr, its name and the layout of its records, worked out once. */
#pragma once

#include "base/buffer.h"
#include "base/vector.h"
#include "format/attr.h"

/* Where the fixed fields are. 0 means absent. */
struct pm_field_offsets {
	uint8_t tid; /* the pid, then the tid */
	uint8_t time;
	uint8_t id;
	uint8_t stream_id;
	uint8_t cpu;
};

struct pm_layout {
	struct pm_field_offsets sample;	 /* from the start of a sample record */
	struct pm_field_offsets trailer; /* back from the end of another kernel record */
	uint8_t ip, addr, period;	 /* from the start of a sample record */
	uint8_t sample_head_size;	 /* the record header and the fixed fields */
	uint8_t trailer_size;
	bool has_branch_counters;
};

struct pm_event {
	uint32_t index; /* in the header's list */
	struct pm_layout layout;
	struct pm_attr attr;
	char *name;	      /* made from the attr if the recording has none */
	bool is_named;	      /* the name is the recording's */
	uint8_t *stored_attr; /* attr.size bytes in the recording's order, unknown ones too */
	PM_VECTOR(uint64_t) ids;
	const struct pm_tracepoint *tracepoint; /* NULL without a format */
};

void pm_layout_compile(const struct pm_attr *attr, struct pm_layout *layout);

/* Appends the name that perf gives an event that the recording does not name. */
void pm_event_default_name(const struct pm_event *event, struct pm_buffer *name);

static inline bool pm_event_has(const struct pm_event *event, uint64_t sample_bits)
{
	return event->attr.sample_type & sample_bits;
}

static inline bool pm_event_is_software(const struct pm_event *event, uint64_t config)
{
	return event->attr.type == PM_TYPE_SOFTWARE && event->attr.config == config;
}

/* Whether its samples hold counter values that can be told apart. */
static inline bool pm_event_reads_counters(const struct pm_event *event)
{
	return pm_event_has(event, PM_SAMPLE_READ) && (event->attr.read_format & PM_READ_ID);
}
