#include "itrace/pt/route.h"

#define NEVER UINT64_MAX
/* A replay pauses when it has filled this many pieces. */
#define PIECE_LIMIT 16
/* Other records can only come between samples where tracing stops, so a piece may end there. */
#define SMALLEST_PIECE (16 * PM_KIB)
#define PACKET_STEP_LIMIT 8
#define PREFETCH_DISTANCE 8 /* steps; a large program's blocks do not fit the cache */
#define STACK_FLOW (PM_FLOW_CALL | PM_FLOW_RETURN | PM_FLOW_TRACE_BEGIN)

/* What one pass over a chunk does. A summary writes nothing. */
struct pass {
	struct pm_pt_chunk *chunk;
	struct pm_pt_replay *at;
	struct pm_stacks *stacks;
	unsigned branch_flow;
	unsigned history_size;
	bool follows_calls;
	bool is_summary;
	bool swap;
};

PM_INLINE void update_time(struct pm_pt_chunk *chunk)
{
	struct pm_pt_replay *at = &chunk->replay;
	const struct pm_trace *trace = chunk->setup->trace;

	if (PM_LIKELY(at->written == at->now))
		return;
	at->written = at->now;
	if (trace->timeless)
		return;
	/* A damaged time can wrap around, and samples must stay in order. */
	uint64_t time = pm_pt_tsc_to_ns(&trace->info, at->now);

	pm_sample_writer_set_time(&chunk->writer, PM_MAX(time, chunk->writer.origin.time));
}

PM_INLINE void add_to_history(const struct pass *pass, uint64_t from, uint64_t to, unsigned flow)
{
	struct pm_branch branch;

	pm_store64(&branch.from, from, pass->swap);
	pm_store64(&branch.to, to, pass->swap);
	pm_store64(&branch.flags,
		   pm_branch_flag(!!(flow & PM_FLOW_IN_TX), PM_BRANCH_IN_TRANSACTION) |
			   pm_branch_flag(!!(flow & PM_FLOW_TX_ABORT), PM_BRANCH_ABORT),
		   pass->swap);
	pm_stacks_add_branch(pass->stacks, pass->history_size, branch);
}

PM_INLINE void take_branch(const struct pass *pass, uint64_t from, uint64_t after, uint64_t to,
			   unsigned flow)
{
	if (pass->history_size)
		add_to_history(pass, from, to, flow);
	if (pass->follows_calls && flow & STACK_FLOW)
		pm_stacks_follow(pass->stacks, flow, after, to);
	if (flow & pass->branch_flow) {
		update_time(pass->chunk);
		pm_sample_writer_put_branch(&pass->chunk->writer, from, to, flow);
	}
}

static void put_sample(struct pm_pt_chunk *chunk, struct pm_decoded_sample sample)
{
	update_time(chunk);
	pm_sample_writer_put(&chunk->writer, &sample, &chunk->replay.stacks);
}

static void find_next_due(struct pm_pt_chunk *chunk)
{
	struct pm_pt_replay *at = &chunk->replay;

	if (chunk->setup->period)
		at->due = at->last_due + chunk->setup->period;
	else if (at->due_index < chunk->due_list.count)
		at->due = chunk->due_list.items[at->due_index++];
	else
		at->due = NEVER;
}

/* Writes the samples that are due in a block, up to the count `end`. The block starts at `count`.
 */
static void sample_block(struct pm_pt_chunk *chunk, const struct pm_pt_block *block, uint64_t ip,
			 uint32_t count, uint32_t end, unsigned last_flow)
{
	struct pm_pt_replay *at = &chunk->replay;

	for (; at->due <= end; find_next_due(chunk)) {
		unsigned index = at->due - count - 1;
		bool is_last = index + 1 == block->count;

		if (is_last &&
		    (block->exit >= PM_PT_EXIT_CONDITION || last_flow & PM_FLOW_TRACE_END))
			at->now = at->settled;
		put_sample(chunk, (struct pm_decoded_sample){
					  .event = PM_TRACE_INSTRUCTIONS,
					  .ip = ip + pm_pt_block_offset(block, index),
					  .period = at->due - at->last_due,
					  .flow = is_last ? last_flow : at->transaction_flow,
				  });
		at->last_due = at->due;
	}
}

/* The address of the next step. */
PM_INLINE uint64_t next_ip(const struct pm_pt_chunk *chunk)
{
	const struct pm_pt_replay *at = &chunk->replay;

	return at->step == at->entered ? at->entry : chunk->steps.items[at->step - 1].to;
}

/* A timing packet dates the branch of the packet after it, not the instructions that lead there. */
PM_INLINE void replay_step(const struct pass *pass, const struct pm_pt_step *step)
{
	struct pm_pt_replay *at = pass->at;
	struct pm_pt_route route = pm_pt_route_of(step, next_ip(pass->chunk));
	uint32_t end = step[1].instructions;
	unsigned extra_flow = at->transaction_flow | (step->ends_trace ? PM_FLOW_TRACE_END : 0);

	for (uint32_t count = step->instructions; count < end;) {
		const struct pm_pt_block *block = route.block;
		uint64_t ip = route.ip;
		uint32_t after = count + block->count;
		unsigned flow = block->flow | extra_flow;
		bool taken = pm_pt_route_branches(&route) ||
			     (step->ends_trace && block->exit == PM_PT_EXIT_CONDITION);

		if (PM_UNLIKELY(at->due <= after))
			sample_block(pass->chunk, block, ip, count, PM_MIN(after, end), flow);
		if (PM_UNLIKELY(after > end))
			return;
		if (block->exit >= PM_PT_EXIT_CONDITION || step->ends_trace)
			at->now = at->settled;
		if (after == end)
			route.ip = step->to;
		else
			pm_pt_route_advance(&route);
		if (taken)
			take_branch(pass, ip + block->last, ip + block->distance[0], route.ip,
				    flow);
		count = after;
	}
}

PM_INLINE void prefetch_after(const struct pm_pt_chunk *chunk, const struct pm_pt_step *step)
{
	if (pm_vector_last(&chunk->steps) - step > PREFETCH_DISTANCE)
		__builtin_prefetch(step[PREFETCH_DISTANCE].first);
}

/* Applies the timing packets that come before the step and the mark. */
PM_INLINE void take_timings(struct pm_pt_chunk *chunk, size_t step, const struct pm_pt_mark *mark)
{
	struct pm_pt_replay *at = &chunk->replay;
	const struct pm_pt_timing *timings = chunk->timings.items;

	for (; at->timing < mark->timings && timings[at->timing].point.step <= step; at->timing++)
		at->settled = PM_MAX(at->settled, timings[at->timing].time);
}

/* A step whose branches are being listed. */
struct listing {
	struct pm_pt_route route;
	unsigned blocks_left;
	unsigned wanted_flow, extra_flow;
	struct pm_listed_branch *end;
};

/*
 * It writes a branch for every block, and keeps those that are wanted. Since a step's end does not
 * wait for the blocks, the processor follows several steps at once.
 */
PM_INLINE void list_block(struct listing *list, const struct pm_pt_step *step)
{
	struct pm_pt_route *route = &list->route;
	struct pm_listed_branch *out = list->end;
	unsigned flow = route->block->flow | list->extra_flow;

	list->end += pm_pt_route_branches(route) & !!(flow & list->wanted_flow);
	out->from = route->ip + route->block->last;
	out->flow = flow;
	if (--list->blocks_left)
		pm_pt_route_advance(route);
	else
		route->ip = step->to;
	out->to = route->ip;
}

/* Gives the writer the branches that were listed up to `end`, at the time that is now. */
PM_INLINE void add_listed(struct pm_pt_chunk *chunk, const struct pm_listed_branch *end)
{
	const struct pm_listed_branch *start = pm_sample_writer_next_branch(&chunk->writer);

	if (end == start)
		return;
	update_time(chunk);
	pm_sample_writer_add_branches(&chunk->writer, end - start);
}

/* Replays the steps before the mark for as long as they give only branches. */
static void list_steps(struct pm_pt_chunk *chunk, const struct pm_pt_mark *mark)
{
	struct pm_pt_replay *at = &chunk->replay;
	struct listing list = {.wanted_flow = chunk->setup->trace->options->branch_flow,
			       .extra_flow = at->transaction_flow,
			       .end = pm_sample_writer_next_branch(&chunk->writer)};
	const struct pm_listed_branch *limit = list.end + chunk->writer.branch_room;
	const struct pm_pt_step *step = &chunk->steps.items[at->step];
	uint64_t due = at->due, ip = next_ip(chunk);
	size_t index = at->step;

	for (; index < mark->point.step && step->blocks && !step->ends_trace &&
	       step[1].instructions < due &&
	       (uint16_t)(step[1].branches - step->branches) < limit - list.end;
	     index++, ip = step++->to) {
		prefetch_after(chunk, step);
		take_timings(chunk, index, mark);
		list.route = pm_pt_route_of(step, ip);
		list.blocks_left = step->blocks;
		if (at->now != at->settled) { /* as in replay_step() */
			while (list.blocks_left && list.route.block->exit < PM_PT_EXIT_CONDITION)
				list_block(&list, step);
			if (!list.blocks_left)
				continue;
			add_listed(chunk, list.end);
			at->now = at->settled;
		}
		while (list.blocks_left)
			list_block(&list, step);
	}
	add_listed(chunk, list.end);
	at->step = index;
}

static bool needs_history(const struct pass *pass, const struct pm_pt_mark *mark)
{
	if (pass->is_summary)
		return mark->kind == PM_PT_MARK_TASK || mark->kind == PM_PT_MARK_END;
	return mark->kind == PM_PT_MARK_SAMPLE && pass->chunk->setup->trace->events[mark->event];
}

/* The step that holds the instruction with this count, or the last, which holds none. */
static size_t find_step(const struct pm_pt_chunk *chunk, size_t low, uint64_t count)
{
	const struct pm_pt_step *steps = chunk->steps.items;
	size_t last = chunk->steps.count - 1, stride = 1;

	for (; low + stride <= last && steps[low + stride].instructions < count; stride *= 2)
		low += stride;
	for (stride /= 2; stride; stride /= 2)
		if (low + stride <= last && steps[low + stride].instructions < count)
			low += stride;
	return low;
}

/* Finds the next step that matters, and how far before it the history begins that it needs. */
static void aim(const struct pass *pass)
{
	const struct pm_pt_chunk *chunk = pass->chunk;
	const struct pm_pt_step *steps = chunk->steps.items;
	struct pm_pt_replay *at = pass->at;

	at->target = find_step(chunk, at->step, at->due);
	if (pass->history_size) {
		at->needy_mark = PM_MAX(at->needy_mark, at->mark);
		while (at->needy_mark + 1 < chunk->marks.count &&
		       !needs_history(pass, &chunk->marks.items[at->needy_mark]))
			at->needy_mark++;
		at->target = PM_MIN(at->target, chunk->marks.items[at->needy_mark].point.step);
	}
	if (at->target + 1 == chunk->steps.count && !pass->is_summary && pass->history_size &&
	    !needs_history(pass, &chunk->marks.items[at->needy_mark])) {
		at->resume = at->target;
		return;
	}
	for (at->resume = at->target; at->resume > at->step; at->resume--)
		if ((uint16_t)(steps[at->target].branches - steps[at->resume].branches) >=
		    pass->history_size)
			break;
	/* Skipping takes a packet as used up, so it should not stop among that packet's steps. */
	for (int i = 0; i < PACKET_STEP_LIMIT && at->resume > at->step &&
			steps[at->resume - 1].bits == steps[at->resume].bits;
	     i++)
		at->resume--;
}

static bool start_part(struct pass *pass, size_t stay)
{
	struct pm_pt_chunk *chunk = pass->chunk;
	const struct pm_trace *trace = chunk->setup->trace;
	size_t index = pass->at->part++;

	if (pass->is_summary) {
		struct pm_pt_part fresh = {.summary.is_summary = true};

		if (index == chunk->parts.count && !pm_vector_push(&chunk->parts, fresh))
			return false;
		pass->stacks = &chunk->parts.items[index].summary;
		pm_stacks_clear(pass->stacks);
		return true;
	}
	pm_sample_writer_set_task(&chunk->writer, trace->queues.items[chunk->queue].cpu,
				  chunk->stays.items[stay]->context);
	if (chunk->setup->keeps_stacks) {
		pm_stacks_clear(pass->stacks);
		pm_stacks_join(pass->stacks, &chunk->parts.items[index].before, pass->history_size);
	}
	return true;
}

static void write_mark(struct pm_pt_chunk *chunk, const struct pm_pt_mark *mark)
{
	struct pm_sample_writer *writer = &chunk->writer;
	unsigned flow = mark->flow || !mark->ip ? mark->flow : chunk->replay.transaction_flow;

	if (mark->kind == PM_PT_MARK_SAMPLE) {
		put_sample(chunk,
			   (struct pm_decoded_sample){
				   mark->event, mark->ip, 1, flow, {mark->head, mark->value}});
	} else if (mark->kind == PM_PT_MARK_ERROR) {
		update_time(chunk);
		pm_sample_writer_put_error(writer, mark->head, mark->ip);
	} else if (mark->kind == PM_PT_MARK_STOP &&
		   pm_sample_writer_piece_size(writer) >= SMALLEST_PIECE &&
		   writer->started < PIECE_LIMIT / 2) {
		pm_sample_writer_end_piece(writer);
	}
}

PM_INLINE void replay_mark(struct pass *pass, const struct pm_pt_mark *mark)
{
	struct pm_pt_replay *at = pass->at;

	switch (mark->kind) {
	case PM_PT_MARK_ESTIMATE:
		at->now = at->settled = PM_MAX(at->settled, mark->value);
		break;
	case PM_PT_MARK_TASK:
		pass->chunk->failed |= !start_part(pass, mark->value);
		break;
	case PM_PT_MARK_TRANSACTION:
		at->transaction_flow = mark->value ? PM_FLOW_IN_TX : 0;
		break;
	case PM_PT_MARK_BRANCH:
		at->now = at->settled;
		at->entered = at->step;
		at->entry = mark->value;
		take_branch(pass, mark->ip, mark->ip, mark->value, mark->flow);
		break;
	case PM_PT_MARK_NOTHING:
		break;
	default:
		at->now = at->settled;
		if (!pass->is_summary)
			write_mark(pass->chunk, mark);
	}
}

/* Skips towards the steps that are needed. The step after a timing packet uses its time up. */
static void skip_steps(struct pm_pt_chunk *chunk, const struct pm_pt_mark *mark)
{
	struct pm_pt_replay *at = &chunk->replay;
	const struct pm_pt_timing *timings = chunk->timings.items;
	size_t end = at->timing;

	at->step = PM_MIN(at->resume, mark->point.step);
	while (end < mark->timings && timings[end].point.step < at->step)
		end++;
	if (end > at->timing)
		at->settled = PM_MAX(at->settled, timings[end - 1].time);
	at->timing = end;
	at->now = at->settled;
}

PM_INLINE void run(struct pass pass)
{
	struct pm_pt_chunk *chunk = pass.chunk;
	struct pm_pt_replay *at = pass.at;
	bool skips = !pass.branch_flow && !pass.follows_calls;
	bool lists = pass.branch_flow && !pass.follows_calls && !pass.history_size;

	while (at->mark < chunk->marks.count && !chunk->failed &&
	       chunk->writer.started < PIECE_LIMIT) {
		const struct pm_pt_mark *mark = &chunk->marks.items[at->mark];

		if (lists && chunk->writer.branch_room)
			list_steps(chunk, mark);
		take_timings(chunk, at->step, mark);
		if (at->step == mark->point.step) {
			replay_mark(&pass, mark);
			at->mark++;
			continue;
		}
		if (skips && at->step >= at->target)
			aim(&pass);
		if (skips && at->step < at->resume) {
			skip_steps(chunk, mark);
		} else {
			prefetch_after(chunk, &chunk->steps.items[at->step]);
			replay_step(&pass, &chunk->steps.items[at->step]);
			at->step++;
		}
	}
}

static struct pass plan_pass(struct pm_pt_chunk *chunk, bool is_summary)
{
	const struct pm_trace *trace = chunk->setup->trace;
	bool keeps_stacks = chunk->setup->keeps_stacks;

	return (struct pass){
		.chunk = chunk,
		.at = &chunk->replay,
		.stacks = &chunk->replay.stacks,
		.branch_flow = is_summary ? 0 : trace->options->branch_flow,
		.history_size = keeps_stacks ? trace->options->branch_stack_size : 0,
		.follows_calls = keeps_stacks && trace->options->chain_size,
		.is_summary = is_summary,
		.swap = trace->swap,
	};
}

static void rewind_replay(struct pm_pt_chunk *chunk)
{
	chunk->replay = (struct pm_pt_replay){
		.stacks = chunk->replay.stacks, .due = NEVER, .entry = chunk->entry};
}

void pm_pt_sum_up(struct pm_pt_chunk *chunk)
{
	rewind_replay(chunk);
	run(plan_pass(chunk, true));
}

void pm_pt_replay_start(struct pm_pt_chunk *chunk)
{
	struct pm_pt_replay *at = &chunk->replay;

	rewind_replay(chunk);
	at->now = at->settled = chunk->first_time;
	at->written = NEVER;
	at->last_due = chunk->last_due;
	chunk->writer.origin.time = chunk->setup->trace->timeless ? 0 : chunk->instant;
	find_next_due(chunk);
}

void pm_pt_replay(struct pm_pt_chunk *chunk)
{
	run(plan_pass(chunk, false));
	pm_sample_writer_end_piece(&chunk->writer);
	chunk->failed |= chunk->replay.stacks.failed;
}
