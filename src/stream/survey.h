/*
 * Indexes a file on all threads. Each job guesses where the first record of its section starts.
 * Its work counts only if the section before ends just there, so a wrong guess costs only time.
 * Anything but the kernel's records and rounds is left to the scanner.
 */
#pragma once

#include "base/pool.h"
#include "stream/index.h"
#include "stream/reader.h"
#include "stream/time_span.h"

/* Starts as zeros but for the first four members. */
struct pm_survey {
	struct pm_reader *reader;
	struct pm_pool *pool;
	struct pm_index *index;
	struct pm_time_span *span;
	PM_VECTOR(struct pm_survey_section) sections;
	size_t next_section;
	size_t header_version; /* that the sections were framed by */
	PM_VECTOR(struct pm_survey_worker) workers;
};

/* Indexes as much as it can of what the reader would give next, and moves the reader past it. */
struct pm_error *pm_survey_advance(struct pm_survey *survey);

void pm_survey_free(struct pm_survey *survey);
