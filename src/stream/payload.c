#include "stream/payload.h"

#include <inttypes.h>

#include "format/header_records.h"

/* The record that announces tracing data is this small; simpleperf's holds the data itself. */
#define TRACING_ANNOUNCEMENT_SIZE 16

static void skip_payload(struct pm_scanner *scanner, uint64_t size)
{
	size_t in_window = PM_MIN(size, pm_scanner_unused(scanner).size);

	scanner->used += in_window;
	scanner->window_position += size - in_window;
	scanner->has_leapt = size > in_window;
}

/* Reads a stream's payload into `out`, or through it into `fd`. *size is left with what is missing.
 */
static struct pm_error *read_stream_payload(struct pm_scanner *scanner, uint64_t *size,
					    struct pm_buffer *out, int fd)
{
	struct pm_bytes in_window = pm_scanner_unused(scanner);

	in_window.size = PM_MIN(*size, in_window.size);
	pm_buffer_bytes(out, in_window);
	scanner->used += in_window.size;
	*size -= in_window.size;
	do {
		size_t before = out->size;

		PM_TRY(pm_source_read_stream(scanner->source, PM_MIN(*size, PM_BATCH_SIZE), false,
					     out, &scanner->part_exhausted));
		*size -= out->size - before;
		scanner->window_position += out->size - before;
		if (fd >= 0) {
			PM_TRY(pm_file_write(fd, PM_SCRATCH_NAME, out->data, out->size));
			PM_TRY(pm_scanner_report(scanner));
			out->size = 0;
		}
	} while (*size && !scanner->part_exhausted);
	return NULL;
}

/* Each of the next two leaves in *size the bytes that a stream ended without. */
static struct pm_error *take_trace(struct pm_scanner *scanner, const struct pm_record *record,
				   uint64_t *size)
{
	struct pm_aux_buffer trace = {.record = pm_auxtrace_decode(record),
				      .position = record->position};
	PM_AUTO(pm_buffer_free) struct pm_buffer chunk = {0};

	if (scanner->source->is_stream) {
		if (scanner->aux_fd < 0)
			PM_TRY(pm_file_open_scratch(&scanner->aux_fd));
		trace.bytes = (struct pm_file_range){scanner->aux_fd, scanner->aux_size, *size};
		scanner->aux_size += *size;
		PM_TRY(read_stream_payload(scanner, size, &chunk, scanner->aux_fd));
	} else {
		trace.bytes = (struct pm_file_range){
			-1, PM_POSITION_OFFSET(pm_scanner_position(scanner)), *size};
		PM_TRY(pm_source_descriptor(scanner->source, PM_POSITION_PART(record->position),
					    &trace.bytes.fd));
		skip_payload(scanner, *size);
		*size = 0;
	}
	if (!*size && pm_scanner_is_new_update(scanner))
		PM_TRY_ALLOC(pm_vector_push(&scanner->facts->aux_buffers, trace));
	return NULL;
}

static struct pm_error *take_tracing_data(struct pm_scanner *scanner,
					  const struct pm_record *record, uint64_t *size)
{
	PM_AUTO(pm_buffer_free) struct pm_buffer body = {0};

	if (*size > PM_FEATURE_SIZE_LIMIT)
		return pm_record_error(record,
				       "tracing data of %" PRIu64 " bytes is past the limit of %zu",
				       *size, PM_FEATURE_SIZE_LIMIT);
	if (scanner->source->is_stream) {
		PM_TRY(read_stream_payload(scanner, size, &body, -1));
	} else {
		PM_TRY(pm_source_read_at(scanner->source, pm_scanner_position(scanner), *size,
					 &body));
		skip_payload(scanner, *size);
		*size = 0;
	}
	if (*size || !pm_scanner_is_new_update(scanner))
		return NULL;
	scanner->facts->absorbed[record->type]++;
	body.size -= PM_MIN(body.size, pm_padding_in(pm_record_misc(record)));
	return pm_header_set_feature(scanner->header, PM_FEATURE_TRACING_DATA, &body,
				     record->position);
}

bool pm_payload_follows(const struct pm_record *record)
{
	return record->type == PM_RECORD_AUXTRACE || (record->type == PM_RECORD_TRACING_DATA &&
						      record->size <= TRACING_ANNOUNCEMENT_SIZE);
}

static uint64_t payload_size(const struct pm_record *record)
{
	struct pm_cursor body = pm_record_body(record);

	return record->type == PM_RECORD_AUXTRACE ? pm_cursor_u64(&body) : pm_cursor_u32(&body);
}

bool pm_payload_fits(const struct pm_scanner *scanner, const struct pm_record *record)
{
	uint64_t end = scanner->source->is_stream ? PM_POSITION_OFFSET(UINT64_MAX)
						  : pm_scanner_part(scanner)->end;

	return payload_size(record) <= end - PM_POSITION_OFFSET(record->position) - record->size;
}

struct pm_error *pm_payload_take(struct pm_scanner *scanner, const struct pm_record *record,
				 bool *is_cut)
{
	uint64_t missing = payload_size(record);

	if (record->type == PM_RECORD_AUXTRACE)
		PM_TRY(take_trace(scanner, record, &missing));
	else
		PM_TRY(take_tracing_data(scanner, record, &missing));
	*is_cut = missing;
	return NULL;
}
