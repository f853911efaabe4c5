#include "format/trace.h"

#define ERROR_FORMAT_WITH_TIME 1
#define ERROR_MESSAGE_SIZE 64
#define AUX_TRUNCATED 1

struct pm_synthesized pm_synthesized_decode(struct pm_bytes raw)
{
	struct pm_cursor cursor = pm_cursor_over(raw, PM_HOST_IS_BIG_ENDIAN);
	uint32_t head = pm_cursor_u32(&cursor);

	return (struct pm_synthesized){head, pm_cursor_u64(&cursor)};
}

struct pm_bytes pm_synthesized_encode(enum pm_synthesized_kind kind, struct pm_synthesized value,
				      uint8_t raw[PM_SYNTHESIZED_SIZE])
{
	pm_store32(raw, value.head, PM_HOST_IS_BIG_ENDIAN);
	pm_store64(raw + 4, value.payload, PM_HOST_IS_BIG_ENDIAN);
	return (struct pm_bytes){raw, kind == PM_SYNTHESIZED_EXSTOP ? 4 : PM_SYNTHESIZED_SIZE};
}

struct pm_trace_error pm_trace_error_decode(const struct pm_record *record)
{
	struct pm_cursor body = pm_record_body(record);
	struct pm_trace_error error = {0};

	error.type = pm_cursor_u32(&body);
	error.code = pm_cursor_u32(&body);
	error.cpu = pm_cursor_u32(&body);
	error.pid = pm_cursor_u32(&body);
	error.tid = pm_cursor_u32(&body);
	uint32_t format = pm_cursor_u32(&body);
	error.ip = pm_cursor_u64(&body);
	if (format >= ERROR_FORMAT_WITH_TIME)
		error.time = pm_cursor_u64(&body);
	error.message = pm_cursor_text(&body, PM_MIN(pm_cursor_left(&body), ERROR_MESSAGE_SIZE));
	return error;
}

struct pm_error *pm_trace_error_encode(const struct pm_trace_error *error, bool swap,
				       struct pm_buffer *out)
{
	size_t start = pm_record_start(out, PM_RECORD_AUXTRACE_ERROR, 0, swap);

	pm_buffer_u32(out, error->type, swap);
	pm_buffer_u32(out, error->code, swap);
	pm_buffer_u32(out, error->cpu, swap);
	pm_buffer_u32(out, error->pid, swap);
	pm_buffer_u32(out, error->tid, swap);
	pm_buffer_u32(out, ERROR_FORMAT_WITH_TIME, swap);
	pm_buffer_u64(out, error->ip, swap);
	pm_buffer_u64(out, error->time, swap);
	pm_record_put_text(out, start, error->message);
	return pm_record_end(out, start, swap);
}

/* A trace comes from a PMU whose type the kernel numbers as it starts. */
bool pm_header_may_have_trace(const struct pm_header *header)
{
	pm_vector_each(event, &header->events)
		if ((*event)->attr.type > PM_TYPE_BREAKPOINT)
			return true;
	return false;
}

struct pm_trace_info pm_trace_info_decode(const struct pm_record *record)
{
	struct pm_cursor body = pm_record_body(record);
	struct pm_trace_info info = {.kind = pm_cursor_u32(&body)};
	uint64_t unused;
	uint64_t *const words[] = {
		&info.pmu_type,
		&info.time_shift,
		&info.time_mult,
		&info.time_zero,
		&info.has_time_zero,
		&info.tsc_mask,
		&unused, /* the mask of noretcomp */
		&info.switches,
		&info.is_snapshot,
		&info.is_per_cpu,
		&unused, /* of mtc */
		&info.mtc_period_mask,
		&info.tsc_per_ctc_numerator,
		&info.tsc_per_ctc_denominator,
		&unused, /* of cyc */
		&info.non_turbo_ratio,
	};

	pm_cursor_u32(&body);
	for (size_t i = 0; i < PM_COUNT_OF(words); i++)
		*words[i] = pm_cursor_u64(&body);
	return info;
}

bool pm_aux_is_truncated(const struct pm_record *record)
{
	struct pm_cursor body = pm_record_body(record);

	pm_cursor_array(&body, 2, 8); /* the offset and the size */
	return pm_cursor_u64(&body) & AUX_TRUNCATED;
}
