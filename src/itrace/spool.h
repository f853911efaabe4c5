/* Records put aside, to be read again by any number of cursors. Many go to a scratch file. */
#pragma once

#include "stream/batch.h"

struct pm_spool {
	int fd;				/* -1 until a page is full */
	PM_VECTOR(uint32_t) page_sizes; /* of those in the file */
	struct pm_buffer last_page;
};

struct pm_error *pm_spool_add(struct pm_spool *spool, const struct pm_record *record);
void pm_spool_free(struct pm_spool *spool);

/* Set `spool`, to which nothing more is added, and leave the rest as zeros. */
struct pm_spool_cursor {
	const struct pm_spool *spool;
	struct pm_record record; /* its bytes hold until the next move, and are NULL at the end */
	uint64_t ordinal;	 /* of the record, from 1 */
	size_t next_page;
	uint64_t next_offset;
	struct pm_buffer page;
	struct pm_bytes unread;
};

/* Moves to the first record, or the next. */
struct pm_error *pm_spool_next(struct pm_spool_cursor *cursor);
void pm_spool_cursor_free(struct pm_spool_cursor *cursor);
