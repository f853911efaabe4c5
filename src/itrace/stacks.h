/*
 * A thread's last branches and its calls, rebuilt from the branches that it takes. A worker can sum
 * up a stretch of trace without knowing what came before, and summaries are joined in order.
 */
#pragma once

#include "format/sample.h"
#include "format/trace.h"

struct pm_call {
	uint64_t return_address;
	enum {
		PM_CALL_OPEN,
		PM_CALL_UNTRACED, /* tracing stopped with it, so no return will be seen */
		/* Only in a summary, for what the calls before the stretch must decide. */
		PM_CALL_RETURN,
		PM_CALL_RESUME,
	} kind;
};

/* All zeros is empty. */
struct pm_stacks {
	/* The history grows downwards from `newest`, in the form that a sample has. */
	struct pm_branch *room, *newest;
	size_t branch_count; /* from `newest` on */
	PM_VECTOR(struct pm_call) calls;
	uint64_t trace_start; /* for the decoder: which unbroken trace they come from */
	bool is_summary;
	bool failed; /* memory ran out */
};

/* Makes room for `keep` newer branches. As many of the older ones stay. */
bool pm_stacks_slide(struct pm_stacks *stacks, size_t keep);

PM_INLINE void pm_stacks_add_branch(struct pm_stacks *stacks, size_t keep, struct pm_branch branch)
{
	if (PM_UNLIKELY(stacks->newest == stacks->room) && !pm_stacks_slide(stacks, keep))
		return;
	*--stacks->newest = branch;
	stacks->branch_count++;
}

/* Follows a branch that has PM_FLOW_CALL, PM_FLOW_RETURN or PM_FLOW_TRACE_BEGIN. */
void pm_stacks_follow(struct pm_stacks *stacks, unsigned flow, uint64_t after, uint64_t to);

/* Continues `stacks` with a summary, or copies whole stacks into empty ones. */
void pm_stacks_join(struct pm_stacks *stacks, const struct pm_stacks *later, size_t keep);

/* Sets `before` to the stacks, and continues them with a summary, which is used up. */
void pm_stacks_carry(struct pm_stacks *stacks, struct pm_stacks *summary, size_t keep,
		     struct pm_stacks *before);

void pm_stacks_clear(struct pm_stacks *stacks);
void pm_stacks_free(struct pm_stacks *stacks);

/* The counterpart of pm_branch_field(). */
PM_INLINE uint64_t pm_branch_flag(uint64_t value, unsigned shift, unsigned width)
{
	return (value & (PM_BIT(width) - 1)) << shift;
}
