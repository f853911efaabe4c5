/* The one zstd stream that the compressed records of a file form. All zeros is at its start. */
#pragma once

#include <zstd.h>

#include "format/record.h"

struct pm_inflater {
	ZSTD_DCtx *context;
	ZSTD_inBuffer input; /* in the record that was fed last */
	uint64_t position;   /* that record's */
	bool has_output;     /* that record may expand to more */
};

/* The record's bytes must stay until `has_output` is false. */
struct pm_error *pm_inflater_feed(struct pm_inflater *inflater, const struct pm_record *record);

/* Appends to `out` until it has `limit` bytes, for which it has room, or the record is used up. */
struct pm_error *pm_inflater_pull(struct pm_inflater *inflater, struct pm_buffer *out,
				  size_t limit);

/* Forgets the stream, for the next file's. */
void pm_inflater_reset(struct pm_inflater *inflater);
void pm_inflater_free(struct pm_inflater *inflater);
