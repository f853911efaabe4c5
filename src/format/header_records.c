#include "format/header_records.h"

#define MISC_OFFSET 4
#define SIZE_OFFSET 6
#define COMPRESSION_ZSTD 1

static size_t padding_of(struct pm_bytes body)
{
	return -body.size % 8;
}

static uint16_t padded_misc(struct pm_bytes body)
{
	return PM_MISC_PADDED | padding_of(body) << PM_MISC_PADDING_SHIFT;
}

struct pm_error *pm_attr_record_encode(const struct pm_event *event, bool swap,
				       struct pm_buffer *out)
{
	size_t start = pm_record_start(out, PM_RECORD_ATTR, 0, swap);

	pm_event_put_attr(event, PM_ROUND_UP(event->attr.size, 8), swap, out);
	pm_vector_each(id, &event->ids)
		pm_buffer_u64(out, *id, swap);
	return pm_error_wrap(pm_record_end(out, start, swap),
			     "event '%s' has too many ids (%zu) for pipe format", event->name,
			     event->ids.count);
}

struct pm_error *pm_feature_record_encode(unsigned id, struct pm_bytes body, bool swap,
					  struct pm_buffer *out)
{
	/* perf tells the versions of this one apart by their length, and fails on padding. */
	bool is_padded = id != PM_FEATURE_CPU_TOPOLOGY;
	size_t start = pm_record_start(out, PM_RECORD_FEATURE,
				       is_padded ? padded_misc(body) : PM_MISC_PADDED, swap);

	pm_buffer_u64(out, id, swap);
	pm_buffer_bytes(out, body);
	PM_TRY(pm_record_end(out, start, swap));
	if (!is_padded) {
		out->size -= padding_of(body);
		pm_store16(out->data + start + SIZE_OFFSET, out->size - start, swap);
	}
	return NULL;
}

struct pm_error *pm_features_end_encode(unsigned end_id, bool swap, struct pm_buffer *out)
{
	size_t start = pm_record_start(out, PM_RECORD_FEATURE, 0, swap);

	pm_buffer_u64(out, end_id, swap);
	return pm_record_end(out, start, swap);
}

struct pm_error *pm_tracing_record_encode(struct pm_bytes tracing_data, bool swap,
					  struct pm_buffer *out)
{
	size_t start =
		pm_record_start(out, PM_RECORD_TRACING_DATA, padded_misc(tracing_data), swap);

	pm_buffer_u32(out, tracing_data.size + padding_of(tracing_data), swap);
	PM_TRY(pm_record_end(out, start, swap));
	pm_buffer_bytes(out, tracing_data);
	pm_buffer_fill(out, 0, padding_of(tracing_data));
	return pm_buffer_check(out);
}

struct pm_error *pm_event_name_record_encode(const struct pm_event *event, bool swap,
					     struct pm_buffer *out)
{
	size_t start = pm_record_start(out, PM_RECORD_EVENT_UPDATE, PM_MISC_FROM_HEADER, swap);

	pm_buffer_u64(out, PM_EVENT_UPDATE_NAME, swap);
	pm_buffer_u64(out, event->ids.count ? event->ids.items[0] : 0, swap);
	pm_record_put_text(out, start, pm_bytes_of(event->name));
	return pm_record_end(out, start, swap);
}

void pm_build_id_record_encode(struct pm_bytes entry, bool swap, struct pm_buffer *out)
{
	uint16_t misc = pm_load16(entry.data + MISC_OFFSET, swap);
	size_t start = out->size;

	pm_buffer_bytes(out, entry);
	if (!out->failed)
		pm_store16(out->data + start + MISC_OFFSET, misc | PM_MISC_FROM_HEADER, swap);
}

struct pm_error *pm_auxtrace_encode(const struct pm_auxtrace *trace, bool swap,
				    struct pm_buffer *out)
{
	size_t start = pm_record_start(out, PM_RECORD_AUXTRACE, 0, swap);

	pm_buffer_u64(out, trace->size, swap);
	pm_buffer_u64(out, trace->offset, swap);
	pm_buffer_u64(out, trace->reference, swap);
	pm_buffer_u32(out, trace->index, swap);
	pm_buffer_u32(out, trace->tid, swap);
	pm_buffer_u32(out, trace->cpu, swap);
	return pm_record_end(out, start, swap);
}

uint64_t pm_event_update_id(const struct pm_record *record)
{
	struct pm_cursor body = pm_record_body(record);

	pm_cursor_u64(&body); /* the kind */
	return pm_cursor_u64(&body);
}

void pm_compressed_feature_encode(int level, uint32_t ratio, uint32_t expansion_limit, bool swap,
				  struct pm_buffer *out)
{
	pm_buffer_u32(out, 0, swap); /* the version */
	pm_buffer_u32(out, COMPRESSION_ZSTD, swap);
	pm_buffer_u32(out, level, swap);
	pm_buffer_u32(out, ratio, swap);
	pm_buffer_u32(out, expansion_limit, swap);
}
