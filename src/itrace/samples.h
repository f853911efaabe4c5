/* The records of decoded samples, which a worker writes into pieces. */
#pragma once

#include "itrace/stacks.h"
#include "itrace/trace.h"

/* Appends an AUXTRACE_ERROR record, unless the options hide it. */
struct pm_error *pm_trace_put_error(const struct pm_trace *trace, enum pm_trace_fault fault,
				    const struct pm_origin *origin, uint64_t ip,
				    struct pm_buffer *out);

/* Set `trace` and leave the rest as zeros. */
struct pm_sample_writer {
	const struct pm_trace *trace;
	struct pm_origin origin;
	struct pm_piece_draft draft;	 /* it has no runs between pieces */
	struct pm_sample_run branch_run; /* for the task's branches; no event until it has one */
	size_t branch_room; /* how many more fit in the piece; 0 makes the writer look again */

	struct pm_piece *first, *last; /* those that have ended */
	size_t memory;		       /* theirs */
	size_t started;		       /* the count of pieces */
	struct pm_error *error;
};

void pm_sample_writer_free(struct pm_sample_writer *writer);

/* Hands over the list of pieces, and starts the counts again. */
struct pm_piece *pm_sample_writer_take(struct pm_sample_writer *writer);

void pm_sample_writer_set_task(struct pm_sample_writer *writer, int32_t cpu,
			       const struct pm_context *context);
void pm_sample_writer_set_time(struct pm_sample_writer *writer, uint64_t time);

/* The bytes of records in the piece so far. */
size_t pm_sample_writer_piece_size(struct pm_sample_writer *writer);

/* The next record starts a piece. */
void pm_sample_writer_end_piece(struct pm_sample_writer *writer);

struct pm_decoded_sample {
	enum pm_trace_event event;
	uint64_t ip, period;
	unsigned flow;
	struct pm_synthesized synthesized;
};

/* Writes a sample that is not a branch, if its event was asked for. */
void pm_sample_writer_put(struct pm_sample_writer *writer, const struct pm_decoded_sample *sample,
			  const struct pm_stacks *stacks);
void pm_sample_writer_put_error(struct pm_sample_writer *writer, enum pm_trace_fault fault,
				uint64_t ip);

bool pm_sample_writer_make_branch_room(struct pm_sample_writer *writer);

/* Where `branch_room` more can be written, if that is not 0. */
PM_INLINE struct pm_listed_branch *pm_sample_writer_next_branch(struct pm_sample_writer *writer)
{
	return writer->draft.branches.items + writer->draft.branches.count;
}

PM_INLINE void pm_sample_writer_add_branches(struct pm_sample_writer *writer, size_t count)
{
	writer->draft.branches.count += count;
	writer->branch_room -= count;
}

PM_INLINE void pm_sample_writer_put_branch(struct pm_sample_writer *writer, uint64_t from,
					   uint64_t to, unsigned flow)
{
	if (PM_UNLIKELY(!writer->branch_room) && !pm_sample_writer_make_branch_room(writer))
		return;
	*pm_sample_writer_next_branch(writer) = (struct pm_listed_branch){from, to, flow};
	pm_sample_writer_add_branches(writer, 1);
}
