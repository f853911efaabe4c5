/* The inside of the JSON sink. */
#pragma once

#include "base/escape.h"
#include "base/number.h"
#include "sinks/json/json.h"
#include "sinks/text/text_sink.h"

/* What the samples of one event have in common, as finished text. */
struct pm_json_event {
	struct pm_bytes name;
	const struct pm_trace_plan *trace;
	struct pm_bytes *keys; /* of the tracepoint's fields, with the comma and the colon */
};

/* One thread at work on one batch. Running out of memory shows as a failure of `out`. */
struct pm_json_writer {
	struct pm_text_worker *worker;
	struct pm_buffer *out;
	bool has_cpu;	  /* some event has one */
	bool has_inlines; /* for lines only */
};

/* Each appends a sample. In a document it starts with a comma. */
struct pm_error *pm_json_put_member(const struct pm_json_writer *writer,
				    const struct pm_json_event *event, struct pm_sample *sample,
				    const struct pm_context *context);
struct pm_error *pm_json_put_line(const struct pm_json_writer *writer,
				  const struct pm_json_event *event, struct pm_sample *sample,
				  const struct pm_context *context);

/* Everything in a document before its first sample. */
void pm_json_put_headers(struct pm_reader *reader, struct pm_buffer *out);
