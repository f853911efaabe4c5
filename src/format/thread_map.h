/* The THREAD_MAP record: the threads that the recorder was told to follow. */
#pragma once

#include "format/record.h"

/* False for a recording of whole CPUs, whose map has the one thread -1. */
static inline bool pm_thread_map_names_threads(const struct pm_record *record)
{
	struct pm_cursor body = pm_record_body(record);
	uint64_t count = pm_cursor_u64(&body);

	return count && (int32_t)pm_cursor_u64(&body) != -1;
}
