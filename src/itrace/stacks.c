#include "itrace/stacks.h"

/* Past this depth the older half is dropped, so calls that never return cost nothing. */
#define CALL_LIMIT 8192

bool pm_stacks_slide(struct pm_stacks *stacks, size_t keep)
{
	size_t size = 4 * keep;

	if (!stacks->room && !(stacks->room = malloc(size * sizeof(*stacks->room)))) {
		stacks->failed = true;
		return false;
	}
	struct pm_branch *newest = stacks->newest;

	stacks->branch_count = PM_MIN(stacks->branch_count, keep);
	stacks->newest = stacks->room + size - stacks->branch_count;
	if (stacks->branch_count)
		memmove(stacks->newest, newest, stacks->branch_count * sizeof(*newest));
	return true;
}

static void push(struct pm_stacks *stacks, struct pm_call call)
{
	if (stacks->calls.count == CALL_LIMIT && !stacks->is_summary) {
		stacks->calls.count /= 2;
		memcpy(stacks->calls.items, stacks->calls.items + stacks->calls.count,
		       stacks->calls.count * sizeof(call));
	}
	if (!pm_vector_push(&stacks->calls, call))
		stacks->failed = true;
}

/* A return that skips calls, as longjmp does, ends them too. One that matches none ends none. */
static bool return_to(struct pm_stacks *stacks, uint64_t address)
{
	size_t count = stacks->calls.count;

	for (size_t i = count; i-- > 0 && count - i <= CALL_LIMIT;) {
		if (stacks->calls.items[i].kind >= PM_CALL_RETURN)
			break;
		if (stacks->calls.items[i].return_address == address) {
			stacks->calls.count = i;
			return true;
		}
	}
	return false;
}

static void apply(struct pm_stacks *stacks, struct pm_call call)
{
	if (call.kind == PM_CALL_RETURN && return_to(stacks, call.return_address))
		return;
	if (call.kind < PM_CALL_RETURN || stacks->is_summary) {
		push(stacks, call);
	} else if (call.kind == PM_CALL_RESUME) {
		return_to(stacks, call.return_address);
		while (stacks->calls.count &&
		       pm_vector_last(&stacks->calls)->kind == PM_CALL_UNTRACED)
			stacks->calls.count--;
	}
}

void pm_stacks_follow(struct pm_stacks *stacks, unsigned flow, uint64_t after, uint64_t to)
{
	if (!(flow & PM_FLOW_CALL))
		apply(stacks, (struct pm_call){to, flow & PM_FLOW_TRACE_BEGIN ? PM_CALL_RESUME
									      : PM_CALL_RETURN});
	else if (to && to != after)
		apply(stacks, (struct pm_call){after, flow & PM_FLOW_TRACE_END ? PM_CALL_UNTRACED
									       : PM_CALL_OPEN});
}

static void join_branches(struct pm_stacks *stacks, const struct pm_stacks *later, size_t keep)
{
	size_t count = PM_MIN(later->branch_count, keep);

	if (!count)
		return;
	if ((size_t)(stacks->newest - stacks->room) < count && !pm_stacks_slide(stacks, keep))
		return;
	stacks->newest -= count;
	stacks->branch_count += count;
	memcpy(stacks->newest, later->newest, count * sizeof(*stacks->newest));
}

static void join_calls(struct pm_stacks *stacks, const struct pm_stacks *later)
{
	pm_vector_each(call, &later->calls)
		apply(stacks, *call);
	stacks->failed |= later->failed;
}

void pm_stacks_join(struct pm_stacks *stacks, const struct pm_stacks *later, size_t keep)
{
	join_branches(stacks, later, keep);
	join_calls(stacks, later);
}

static void swap_branches(struct pm_stacks *a, struct pm_stacks *b)
{
	PM_SWAP(a->room, b->room);
	PM_SWAP(a->newest, b->newest);
	PM_SWAP(a->branch_count, b->branch_count);
}

void pm_stacks_carry(struct pm_stacks *stacks, struct pm_stacks *summary, size_t keep,
		     struct pm_stacks *before)
{
	pm_stacks_clear(before);
	if (summary->branch_count >= keep) {
		swap_branches(before, stacks);
		swap_branches(stacks, summary);
	} else {
		join_branches(before, stacks, keep);
		join_branches(stacks, summary, keep);
	}
	join_calls(before, stacks);
	join_calls(stacks, summary);
}

void pm_stacks_clear(struct pm_stacks *stacks)
{
	stacks->newest = stacks->room;
	stacks->branch_count = 0;
	stacks->calls.count = 0;
}

void pm_stacks_free(struct pm_stacks *stacks)
{
	free(stacks->room);
	pm_vector_free(&stacks->calls);
}
