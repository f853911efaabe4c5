/* The records and features with which a recorder describes its own output. */
#pragma once

#include "format/header.h"

/* The kind of EVENT_UPDATE record that names an event. */
#define PM_EVENT_UPDATE_NAME 2

/*
 * perf ignores the misc field of FEATURE and TRACING_DATA records. With this bit, it says how many
 * zeros pad the body, so that a feature keeps its length in a pipe, even if that is 0.
 */
#define PM_MISC_PADDED 0x8000
#define PM_MISC_PADDING_SHIFT 8

static inline size_t pm_padding_in(uint16_t misc)
{
	return misc & PM_MISC_PADDED ? misc >> PM_MISC_PADDING_SHIFT & 7 : 0;
}

/*
 * In the misc field of a BUILD_ID or EVENT_UPDATE record, which perf also ignores: the record only
 * carries a part of the header through a pipe, and a rewrite puts that part back.
 */
#define PM_MISC_FROM_HEADER 0x4000

static inline bool pm_record_is_from_header(const struct pm_record *record)
{
	return (record->type == PM_RECORD_BUILD_ID || record->type == PM_RECORD_EVENT_UPDATE) &&
	       pm_record_misc(record) & PM_MISC_FROM_HEADER;
}

/* The largest record whose size is a multiple of 8. */
#define PM_ALIGNED_RECORD_SIZE_LIMIT (PM_RECORD_SIZE_LIMIT / 8 * 8)
#define PM_PIPE_FEATURE_SIZE_LIMIT (PM_ALIGNED_RECORD_SIZE_LIMIT - PM_RECORD_HEADER_SIZE - 8)

/* Each of these appends a whole record. */
struct pm_error *pm_attr_record_encode(const struct pm_event *event, bool swap,
				       struct pm_buffer *out);
struct pm_error *pm_feature_record_encode(unsigned id, struct pm_bytes body, bool swap,
					  struct pm_buffer *out);
/* `end_id` is one more than the last feature that the reader is expected to know. */
struct pm_error *pm_features_end_encode(unsigned end_id, bool swap, struct pm_buffer *out);
/* The tracing data follows the record. */
struct pm_error *pm_tracing_record_encode(struct pm_bytes tracing_data, bool swap,
					  struct pm_buffer *out);
/* The event must have an id, or be the first, for which id 0 stands. */
struct pm_error *pm_event_name_record_encode(const struct pm_event *event, bool swap,
					     struct pm_buffer *out);
/* `entry` is one of the BUILD_ID feature's. */
void pm_build_id_record_encode(struct pm_bytes entry, bool swap, struct pm_buffer *out);
/* The trace is the caller's to append. */
struct pm_error *pm_auxtrace_encode(const struct pm_auxtrace *trace, bool swap,
				    struct pm_buffer *out);

/* The id of the event that an EVENT_UPDATE record is about. */
uint64_t pm_event_update_id(const struct pm_record *record);

/* The body of a COMPRESSED feature. No record may expand to more than `expansion_limit` bytes. */
void pm_compressed_feature_encode(int level, uint32_t ratio, uint32_t expansion_limit, bool swap,
				  struct pm_buffer *out);
