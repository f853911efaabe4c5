/* The CALLCHAIN_DEFERRED record: the user frames of the samples that end in its cookie. */
#pragma once

#include "format/sample.h"

/* Empty if the count overruns the record. */
static inline struct pm_words pm_deferred_chain_decode(const struct pm_record *record)
{
	struct pm_cursor body = pm_record_body(record);

	pm_cursor_u64(&body); /* the cookie */
	return pm_cursor_words(&body, pm_cursor_u64(&body));
}
