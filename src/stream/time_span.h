/* The times that a recording covers. */
#pragma once

#include "stream/batch.h"

/* The earliest and the latest real time that has been read. 0 is none yet. */
struct pm_time_span {
	uint64_t first, last;
};

/* Once records have been given, `first` must stay as it is. */
static inline void pm_time_span_extend(struct pm_time_span *span, struct pm_time_span more,
				       bool moves_first)
{
	if (more.first && (!span->first || (moves_first && more.first < span->first)))
		span->first = more.first;
	span->last = PM_MAX(span->last, more.last);
}

static inline struct pm_time_span pm_time_span_of(const struct pm_batch *batch)
{
	uint64_t first = UINT64_MAX, last = 0;

	pm_vector_each(record, &batch->records) {
		if (PM_LIKELY(record->time && record->time <= PM_REAL_TIME_LIMIT &&
			      record->type < PM_RECORD_KERNEL_END)) {
			first = PM_MIN(first, record->time);
			last = PM_MAX(last, record->time);
		}
	}
	return (struct pm_time_span){last ? first : 0, last};
}
