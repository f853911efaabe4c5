#include "stream/inflate.h"

struct pm_error *pm_inflater_feed(struct pm_inflater *inflater, const struct pm_record *record)
{
	struct pm_cursor body = pm_record_body(record);
	struct pm_bytes payload = record->type == PM_RECORD_COMPRESSED2
					  ? pm_cursor_bytes(&body, pm_cursor_u64(&body))
					  : pm_cursor_rest(&body);

	if (body.overrun)
		return pm_record_error(record, "compressed data overruns its record");
	if (!inflater->context)
		PM_TRY_ALLOC(inflater->context = ZSTD_createDCtx());
	inflater->input = (ZSTD_inBuffer){.src = payload.data, .size = payload.size};
	inflater->position = record->position;
	inflater->has_output = payload.size > 0;
	return NULL;
}

struct pm_error *pm_inflater_pull(struct pm_inflater *inflater, struct pm_buffer *out, size_t limit)
{
	ZSTD_outBuffer output = {.dst = out->data, .size = limit, .pos = out->size};

	while (inflater->has_output && output.pos < output.size) {
		size_t result = ZSTD_decompressStream(inflater->context, &output, &inflater->input);

		if (ZSTD_isError(result)) {
			pm_inflater_reset(inflater);
			return pm_record_error(&(struct pm_record){.position = inflater->position},
					       "compressed data is damaged: %s",
					       ZSTD_getErrorName(result));
		}
		inflater->has_output =
			inflater->input.pos < inflater->input.size || output.pos == output.size;
	}
	out->size = output.pos;
	return NULL;
}

void pm_inflater_reset(struct pm_inflater *inflater)
{
	if (inflater->context)
		ZSTD_DCtx_reset(inflater->context, ZSTD_reset_session_only);
	inflater->has_output = false;
}

void pm_inflater_free(struct pm_inflater *inflater)
{
	ZSTD_freeDCtx(inflater->context);
	*inflater = (struct pm_inflater){0};
}
