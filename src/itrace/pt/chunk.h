/*
 * A stretch of one queue's trace, from a PSB through a later one, on its way to samples:
 *
 *   cut     serial   its bytes, and the tasks that ran meanwhile               (stream.c)
 *   walk    worker   steps through the code, timings, and marks for the rest   (walk.c)
 *   sum up  worker   what each task's part does to that task's stacks          (replay.c)
 *   carry   serial   the sampling phase and the stacks, from the chunk before  (carry.c)
 *   replay  worker   the samples, looking only at steps that they need         (replay.c)
 *
 * Where chunks are cut depends on the trace and the options alone, so the samples do too.
 */
#pragma once

#include "itrace/pt/code.h"
#include "itrace/pt/skim.h"
#include "itrace/samples.h"
#include "itrace/timeline.h"

/* How the trace was recorded and is to be sampled. */
struct pm_pt_setup {
	struct pm_trace *trace;
	struct pm_pt_code *code;
	unsigned mtc_shift;
	bool walks_code;    /* the trace has branches, and they are wanted */
	bool needs_clock;   /* for the samples' times or for their period */
	bool counts_cycles; /* that, and the trace has CYC packets */
	uint64_t period;    /* in instructions, or else 0 */
	uint64_t ticks;	    /* the period as a power of two of TSC ticks, or else 0 */
	uint32_t bus_khz;   /* the frequency for a bus ratio of 1 */
	bool keeps_stacks;  /* samples have call chains or last branches */
	struct pm_pt_skimmer skimmer;
};

/* A run of blocks that are linked to each other. It can end inside the last. It starts where
 * the step before went, unless a branch mark comes between. */
struct pm_pt_step {
	const struct pm_pt_block *first;
	uint64_t to;	       /* where the last block went, if the code does not say */
	uint32_t instructions; /* in the chunk before this step */
	uint16_t branches;     /* likewise those taken, but the count wraps around */
	uint8_t bits;	       /* for its conditions and returns, as in a TNT packet */
	uint8_t blocks : 7;    /* 0 if they were not counted, or it ends inside one */
	bool ends_trace : 1;
};

/* Just before a step. */
struct pm_pt_point {
	uint32_t step, instructions; /* the second as that step has it */
};

/* A timing packet. There can be one for each step, so they are kept apart from the marks. */
struct pm_pt_timing {
	struct pm_pt_point point;
	uint64_t time; /* never less than the one before */
};

enum pm_pt_mark_kind {
	PM_PT_MARK_ESTIMATE,	/* value: a later time, likely for what follows */
	PM_PT_MARK_TASK,	/* value: the index of a stay */
	PM_PT_MARK_STOP,	/* tracing is off */
	PM_PT_MARK_TRANSACTION, /* value: whether one is open */
	PM_PT_MARK_BRANCH,	/* one that no instruction makes, from ip to value */
	PM_PT_MARK_SAMPLE,	/* of `event`; head and value: its raw data */
	PM_PT_MARK_ERROR,	/* head: the fault */
	PM_PT_MARK_NOTHING,
	PM_PT_MARK_END,
};

/* Something else that happened before a step. */
struct pm_pt_mark {
	uint64_t ip, value;
	struct pm_pt_point point;
	uint32_t timings; /* the count of those before it */
	uint32_t head;
	uint16_t flow;
	uint8_t kind;
	uint8_t event; /* enum pm_trace_event */
};

/* The steps from one task mark to the next. */
struct pm_pt_part {
	struct pm_stacks summary, before;
};

/* Where a replay stands. It stops when it has made enough records, and can go on. */
struct pm_pt_replay {
	size_t step, timing, mark, part;
	size_t target, resume; /* the next step that a sample needs; where to start for it */
	size_t needy_mark;
	size_t entered;	       /* the last step that does not start where the one before went */
	uint64_t entry;	       /* where it does start */
	uint64_t now, settled; /* the time of samples, and what it becomes with the next packet */
	uint64_t written;      /* the time that the writer has */
	uint64_t due;	       /* the count of instructions at the next sample */
	size_t due_index;
	int64_t last_due;
	unsigned transaction_flow;
	struct pm_stacks stacks;
};

struct pm_pt_chunk {
	struct pm_job job;
	const struct pm_pt_setup *setup;
	struct pm_pt_chunk *next_in_queue, *next_to_carry;
	size_t queue;
	const struct pm_pt_stream *stream;

	/* From the cut. */
	struct pm_buffer bytes;
	size_t unread;	   /* at their start, left to the worker */
	size_t last_psb;   /* the offset of the one that the next chunk starts with, or the size */
	uint64_t position; /* of the bytes, in the queue's stream */
	uint64_t previous_position; /* of the chunk before */
	bool is_first;		    /* nothing leads up to it */
	bool is_overlong;	    /* it was cut for want of a PSB */
	uint64_t start_tsc;	    /* 0 if unknown */
	uint64_t reference;
	uint64_t instant;
	pm_stays stays;

	/* If cycles are counted: room for the chunk before, and that from its last PSB on. */
	struct pm_buffer previous;
	struct pm_bytes lead_in;

	/* From the walk. One more step holds the totals, and an end mark follows the others. */
	uint64_t entry; /* the address at the first PSB */
	PM_VECTOR(struct pm_pt_step) steps;
	PM_VECTOR(struct pm_pt_timing) timings;
	PM_VECTOR(struct pm_pt_mark) marks;
	PM_VECTOR(const struct pm_binary *) missing;
	PM_VECTOR(struct pm_pt_part) parts; /* it keeps those of earlier uses, for their memory */
	uint64_t last_time;
	struct pm_error *read_error;
	bool failed; /* memory ran out */

	/* From the carry. */
	bool is_carried;
	uint64_t first_time;
	int64_t last_due;	      /* 0 or less: the count at the sample before the chunk */
	PM_VECTOR(uint32_t) due_list; /* for a period of time, the counts at its samples */

	struct pm_pt_replay replay;
	struct pm_sample_writer writer;
};

PM_INLINE uint32_t pm_pt_chunk_instructions(const struct pm_pt_chunk *chunk)
{
	return pm_vector_last(&chunk->steps)->instructions;
}

PM_INLINE uint64_t pm_pt_tsc_to_ns(const struct pm_trace_info *info, uint64_t tsc)
{
	uint64_t whole = tsc >> info->time_shift, rest = tsc & (PM_BIT(info->time_shift) - 1);

	return info->time_zero + whole * info->time_mult +
	       (rest * info->time_mult >> info->time_shift);
}

/* For a length of time. */
PM_INLINE uint64_t pm_pt_ns_to_ticks(const struct pm_trace_info *info, uint64_t ns)
{
	return (ns / info->time_mult << info->time_shift) +
	       (ns % info->time_mult << info->time_shift) / info->time_mult;
}

struct pm_pt_paths;

/* No other walk may use `paths` meanwhile. */
void pm_pt_walk(struct pm_pt_chunk *chunk, struct pm_pt_paths *paths);
void pm_pt_sum_up(struct pm_pt_chunk *chunk);

/* What one chunk of a queue leaves to the next. All zeros is the start. */
struct pm_pt_carry {
	uint64_t trace_start;  /* the position where the unbroken trace began */
	uint64_t since_sample; /* instructions */
	uint64_t last_time;
	uint64_t clock;	  /* the last timing packet's, plus a tick for each instruction since */
	uint64_t sampled; /* the start of the last period that has its sample */
	bool is_continuous;
	unsigned bus_ratio;
};

struct pm_error *pm_pt_carry(struct pm_pt_carry *carry, struct pm_pt_chunk *chunk);

void pm_pt_replay_start(struct pm_pt_chunk *chunk);

/* Goes on, once the writer's pieces have been taken. */
void pm_pt_replay(struct pm_pt_chunk *chunk);

PM_INLINE bool pm_pt_replay_has_ended(const struct pm_pt_chunk *chunk)
{
	return chunk->replay.mark == chunk->marks.count;
}
