/*
 * Everything in a recording but its records, the same for every container. The thread that reads
 * owns it: a stream can add events and build ids at any time, so workers use only the events that
 * their records point to, which never move.
 */
#pragma once

#include "base/table.h"
#include "format/feature.h"
#include "format/sideband.h"
#include "format/tracepoint.h"

#define PM_EVENT_LIMIT 65536
#define PM_ID_LIMIT (1 << 22)

enum pm_container {
	PM_CONTAINER_V1 = 1,
	PM_CONTAINER_V2,
	PM_CONTAINER_V3,
	PM_CONTAINER_PIPE,
};

struct pm_header {
	enum pm_container container;
	bool swap; /* the recording's byte order is not the host's */
	uint64_t data_offset, data_size, features_offset; /* as stored; 0 for a pipe */

	PM_VECTOR(struct pm_event *) events;
	struct pm_table event_by_id;
	size_t id_count;
	/* Where every event has its id, as in struct pm_layout. Both are 0 while none is needed. */
	uint8_t sample_id_offset, trailer_id_offset;
	bool ids_disagree;    /* there are several events, and no one place for their ids */
	size_t events_in_use; /* workers may be reading this many, so they no longer change */

	struct pm_features features;
	struct pm_tracing_data tracing;
	PM_VECTOR(struct pm_file_id)
	file_ids;		       /* from the feature and from records; paths end in NUL */
	struct pm_buffer split_record; /* the pieces so far of a large record of simpleperf's */
	struct pm_arena arena;
};

/* Adds an event from an attr as it is stored. It has its default name and no ids. */
struct pm_error *pm_header_add_stored_event(struct pm_header *header, struct pm_bytes stored_attr,
					    struct pm_event **ret);

/* Adds an event that a stage makes up. */
struct pm_error *pm_header_add_event(struct pm_header *header, const struct pm_attr *attr,
				     const char *name, struct pm_event **ret);

struct pm_error *pm_header_add_id(struct pm_header *header, struct pm_event *event, uint64_t id);
struct pm_error *pm_header_add_stored_ids(struct pm_header *header, struct pm_event *event,
					  struct pm_bytes ids);
struct pm_error *pm_header_name_event(struct pm_event *event, struct pm_bytes name);

/* Ties a tracepoint to its format, if the header has it by now, and renews a default name. */
struct pm_error *pm_header_find_format(struct pm_header *header, struct pm_event *event);

/* Takes over `body`, which was at `offset`, and applies what it says of events and build ids. */
struct pm_error *pm_header_set_feature(struct pm_header *header, unsigned id,
				       struct pm_buffer *body, uint64_t offset);

/* Applies a record of the recorder's that says something of events, features or build ids. */
struct pm_error *pm_header_apply_record(struct pm_header *header, const struct pm_record *record);

/* The event with this id, or NULL. Id 0, which made-up records have, is the first event's. */
PM_INLINE const struct pm_event *pm_header_event_by_id(const struct pm_header *header, uint64_t id)
{
	const struct pm_event *event = pm_table_pointer(&header->event_by_id, id);

	return event || id || !header->events.count ? event : header->events.items[0];
}

/* Changes whenever records would be framed differently. */
static inline size_t pm_header_version(const struct pm_header *header)
{
	return header->events.count + header->id_count;
}

/* Copies what framing needs, for other threads. The events themselves stay the original's. */
struct pm_error *pm_header_freeze(const struct pm_header *header, struct pm_header *frozen);
void pm_header_free_frozen(struct pm_header *frozen);

/* The body of an EVENT_DESC feature, with every attr stored in `attr_size` bytes. */
void pm_event_desc_encode(struct pm_event *const *events, size_t count, size_t attr_size, bool swap,
			  struct pm_buffer *out);

/* Appends the event's attr, cut or padded with zeros to `size` bytes. */
void pm_event_put_attr(const struct pm_event *event, size_t size, bool swap, struct pm_buffer *out);

void pm_header_free(struct pm_header *header);
