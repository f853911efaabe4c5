#include "format/record.h"

#include <stdarg.h>
#include <stdio.h>

#define NAME(type) [PM_RECORD_##type] = #type

const char *pm_record_type_name(uint32_t type)
{
	static const char *const names[] = {
		NAME(MMAP),
		NAME(LOST),
		NAME(COMM),
		NAME(EXIT),
		NAME(THROTTLE),
		NAME(UNTHROTTLE),
		NAME(FORK),
		NAME(READ),
		NAME(SAMPLE),
		NAME(MMAP2),
		NAME(AUX),
		NAME(ITRACE_START),
		NAME(LOST_SAMPLES),
		NAME(SWITCH),
		NAME(SWITCH_CPU_WIDE),
		NAME(NAMESPACES),
		NAME(KSYMBOL),
		NAME(BPF_EVENT),
		NAME(CGROUP),
		NAME(TEXT_POKE),
		NAME(AUX_OUTPUT_HW_ID),
		NAME(CALLCHAIN_DEFERRED),
		NAME(ATTR),
		NAME(EVENT_TYPE),
		NAME(TRACING_DATA),
		NAME(BUILD_ID),
		NAME(FINISHED_ROUND),
		NAME(ID_INDEX),
		NAME(AUXTRACE_INFO),
		NAME(AUXTRACE),
		NAME(AUXTRACE_ERROR),
		NAME(THREAD_MAP),
		NAME(CPU_MAP),
		NAME(STAT_CONFIG),
		NAME(STAT),
		NAME(STAT_ROUND),
		NAME(EVENT_UPDATE),
		NAME(TIME_CONV),
		NAME(FEATURE),
		NAME(COMPRESSED),
		NAME(FINISHED_INIT),
		NAME(COMPRESSED2),
		NAME(BPF_METADATA),
		NAME(SCHEDSTAT_CPU),
		NAME(SCHEDSTAT_DOMAIN),
	};

	return type < PM_COUNT_OF(names) ? names[type] : NULL;
}

struct pm_error *pm_record_error(const struct pm_record *record, const char *format, ...)
{
	char cause[256];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(cause, sizeof(cause), format, arguments);
	va_end(arguments);
	struct pm_error *error = pm_error_new(PM_ERROR_CORRUPT, "%s", cause);
	if (error->kind == PM_ERROR_CORRUPT) {
		error->has_position = true;
		error->position = record->position;
	}
	return error;
}

size_t pm_record_start(struct pm_buffer *out, uint32_t type, uint16_t misc, bool swap)
{
	size_t start = out->size;

	pm_buffer_u32(out, type, swap);
	pm_buffer_u16(out, misc, swap);
	pm_buffer_u16(out, 0, swap);
	return start;
}

void pm_record_put_trailer(struct pm_buffer *out, const struct pm_event *event,
			   const struct pm_origin *origin, bool swap)
{
	if (!event->layout.trailer_size)
		return;
	if (pm_event_has(event, PM_SAMPLE_TID)) {
		pm_buffer_u32(out, origin->pid, swap);
		pm_buffer_u32(out, origin->tid, swap);
	}
	if (pm_event_has(event, PM_SAMPLE_TIME))
		pm_buffer_u64(out, origin->time, swap);
	if (pm_event_has(event, PM_SAMPLE_ID))
		pm_buffer_u64(out, origin->id, swap);
	if (pm_event_has(event, PM_SAMPLE_STREAM_ID))
		pm_buffer_u64(out, origin->stream_id, swap);
	if (pm_event_has(event, PM_SAMPLE_CPU)) {
		pm_buffer_u32(out, origin->cpu, swap);
		pm_buffer_u32(out, 0, swap);
	}
	if (pm_event_has(event, PM_SAMPLE_IDENTIFIER))
		pm_buffer_u64(out, origin->id, swap);
}

static void pad(struct pm_buffer *out, size_t start)
{
	pm_buffer_fill(out, 0, -(out->size - start) % 8);
}

void pm_record_put_text(struct pm_buffer *out, size_t start, struct pm_bytes text)
{
	pm_buffer_bytes(out, text);
	pm_buffer_char(out, '\0');
	pad(out, start);
}

struct pm_error *pm_record_end(struct pm_buffer *out, size_t start, bool swap)
{
	pad(out, start);
	PM_TRY(pm_buffer_check(out));
	size_t size = out->size - start;
	if (size > PM_RECORD_SIZE_LIMIT)
		return pm_error_new(PM_ERROR_UNSUPPORTED,
				    "a record of %zu bytes is past the format's limit of %d", size,
				    PM_RECORD_SIZE_LIMIT);
	pm_store16(out->data + start + 6, size, swap);
	return NULL;
}
