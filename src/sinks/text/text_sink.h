/* What the sinks share that turn batches into text in the workers and write it in order. */
#pragma once

#include "base/appender.h"
#include "base/output.h"
#include "base/pipe_writer.h"
#include "pipeline/sink.h"
#include "sinks/text/site_cache.h"
#include "sinks/tracepoint/text.h"

#define PM_TEXT_NEEDS \
	(PM_NEED_COUNTER_DELTAS | PM_NEED_WHOLE_CHAINS | PM_NEED_TASKS | PM_NEED_PROMPTNESS)

struct pm_text_worker {
	struct pm_resolver *resolver;
	struct pm_site_cache cache;
	struct pm_buffer scratch;
	PM_CACHE_PADDING;
};

struct pm_text_slot {
	struct pm_buffer text;
	size_t samples; /* in the text, for a sink that counts them */
	PM_CACHE_PADDING;
};

/* Embed it in the sink's own structure. It serves one run. */
struct pm_text_sink {
	struct pm_sink sink;
	struct pm_symbols *symbols;
	struct pm_output *output;
	struct pm_appender appender; /* for an output that is a new file */
	struct pm_pipe_writer pipe;  /* for any other */
	const struct pm_run *run;
	struct pm_symbolizer *symbolizer;
	/* One for each of the run's, and after them one for the serial stage. */
	struct pm_text_worker *workers;
	size_t worker_count;
	atomic_uint cache_users;
	struct pm_text_slot *slots;
	size_t slot_count;
	struct pm_trace_compiler trace_compiler;
	uint64_t bytes_written;
};

struct pm_error *pm_text_sink_begin(struct pm_text_sink *text, const struct pm_run *run);

/* Writes the buffer and empties it. */
struct pm_error *pm_text_sink_drain(struct pm_text_sink *text, struct pm_buffer *buffer);

/* These fit struct pm_sink_ops. */
size_t pm_text_sink_slot_size(const struct pm_sink *sink, unsigned slot);
struct pm_error *pm_text_sink_end(struct pm_sink *sink);
struct pm_error *pm_text_sink_finish(struct pm_sink *sink);
struct pm_error *pm_text_sink_publish(struct pm_sink *sink);

/* Releases all but the structure itself. */
void pm_text_sink_free(struct pm_text_sink *text);
