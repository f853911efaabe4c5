/*
 * A recording's hardware trace, and the interface of a decoder for one kind of it.
 *
 * Samples and the recording's own records are merged by "instant": the time in ns, or in a timeless
 * trace the ordinal of a record. A record goes before the samples of its instant.
 */
#pragma once

#include "format/trace.h"
#include "itrace/options.h"
#include "itrace/piece.h"
#include "itrace/spool.h"
#include "pipeline/sink.h"
#include "symbols/binary.h"

#define PM_INSTANT_END (UINT64_MAX - 1)

/* The trace of one CPU or one thread. */
struct pm_trace_queue {
	int32_t cpu, tid; /* either can be -1 */
	PM_VECTOR(struct pm_aux_buffer) buffers;
	/* In a timeless trace, the instant of all its samples: just before its thread exits. */
	uint64_t instant;
};

/* The events of decoded samples. The last ones are in the order of enum pm_synthesized_kind. */
enum pm_trace_event {
	PM_TRACE_BRANCHES,
	PM_TRACE_INSTRUCTIONS,
	PM_TRACE_TRANSACTIONS,
	PM_TRACE_SYNTHESIZED,
	PM_TRACE_EVENT_COUNT = PM_TRACE_SYNTHESIZED + PM_SYNTHESIZED_PSB + 1,
};

/* The codes of perf's errors. */
enum pm_trace_fault {
	PM_FAULT_BAD_PACKET = 3,
	PM_FAULT_NO_CODE = 5,
	PM_FAULT_MISMATCH,
	PM_FAULT_OVERFLOW,
	PM_FAULT_LOST,
	PM_FAULT_ENDLESS_LOOP = 10,
};

/* Workers may read what stands before `timeline`. */
struct pm_trace {
	const struct pm_itrace_options *options;
	struct pm_run *run;
	struct pm_trace_info info;
	const struct pm_event *event; /* the one that was traced */
	bool swap;
	bool timeless;
	uint64_t kernel_start;
	PM_VECTOR(struct pm_trace_queue) queues;
	struct pm_symbolizer *symbolizer;
	const struct pm_event *events[PM_TRACE_EVENT_COUNT]; /* NULL if not asked for */

	struct pm_timeline *timeline;
	/* What the decoder has met so far. */
	bool has_decoded;
	uint64_t errors;
	PM_VECTOR(const struct pm_binary *) missing;
};

struct pm_trace_decoder {
	/* No sample that the queue has yet to give is earlier. UINT64_MAX: it has no more. */
	uint64_t (*earliest)(struct pm_trace_decoder *decoder, size_t queue);
	/*
	 * Hands over the queue's next records, in order. *ret may stay NULL. Only the queue that is
	 * the earliest should be asked, or memory is not bounded.
	 */
	struct pm_error *(*next)(struct pm_trace_decoder *decoder, size_t queue,
				 struct pm_piece **ret);
	void (*destroy)(struct pm_trace_decoder *decoder);
};

PM_INLINE uint64_t pm_trace_instant(const struct pm_trace *trace,
				    const struct pm_spool_cursor *cursor)
{
	if (!cursor->record.bytes)
		return UINT64_MAX;
	return trace->timeless ? cursor->ordinal : PM_MIN(cursor->record.time, PM_INSTANT_END);
}

PM_INLINE enum pm_cpumode pm_trace_cpumode(uint64_t kernel_start, uint64_t address)
{
	return address < kernel_start ? PM_CPUMODE_USER : PM_CPUMODE_KERNEL;
}
