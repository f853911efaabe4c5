/* Which task each queue traced when, and its maps. It reads the records ahead of the decoder. */
#pragma once

#include "itrace/stacks.h"
#include "itrace/trace.h"

/* A task on a queue, from an instant until the next stay begins. */
struct pm_stay {
	uint64_t since;
	const struct pm_context *context;
	/* Shared by a thread's stays until it moves to another queue. Not for the workers. */
	struct pm_stacks *stacks;
	unsigned references;
};

typedef PM_VECTOR(struct pm_stay *) pm_stays;

/* Sets trace->timeline, even when it fails, and the instants of timeless queues. */
struct pm_error *pm_timeline_create(struct pm_trace *trace, const struct pm_spool *records);
void pm_timeline_destroy(struct pm_timeline *timeline);

/* Says that nothing more will be asked of the queue's stays before this instant. */
void pm_timeline_forget(struct pm_timeline *timeline, size_t queue, uint64_t instant);

/* Appends the stays from that instant up to `end`. There is at least one. */
struct pm_error *pm_timeline_take(struct pm_timeline *timeline, size_t queue, uint64_t end,
				  pm_stays *stays);

/* Gives them back, and empties the list. */
void pm_timeline_release(struct pm_timeline *timeline, pm_stays *stays);
