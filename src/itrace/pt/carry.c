#include "itrace/pt/route.h"

/* In ticks. Such a period can fit between two branches, and then it matters where they are. */
#define SHORT_PERIOD 128

/*
 * perf's rule for a period of time. An instruction takes one tick. While tracing is continuous, the
 * first instruction in each period is a sample. After a stop, a period that began meanwhile has
 * none, and until one has begun so, the samples come a tick early.
 */
static uint64_t instructions_to_sample(struct pm_pt_carry *carry, uint64_t ticks,
				       unsigned block_length)
{
	uint64_t now = carry->clock, next_period = (now + 1) & ~(ticks - 1);
	bool is_early = !carry->is_continuous;

	if (!carry->is_continuous && next_period > carry->sampled) {
		carry->sampled = next_period;
		carry->is_continuous = true;
		is_early = next_period + ticks - (now + 1) <= block_length;
	}
	uint64_t due = carry->sampled + ticks - is_early;

	return due > now ? due - now : 1;
}

/*
 * Finds the samples among the instructions from `count` to `end`, with the first branch after
 * `length` of them. A timing packet can put the clock back behind the last sample. perf then still
 * waits no more than a period, but starts that wait again at each branch.
 */
static bool sample_range(struct pm_pt_carry *carry, struct pm_pt_chunk *chunk, uint32_t count,
			 uint32_t end, unsigned length)
{
	uint64_t ticks = chunk->setup->ticks;
	uint32_t branch = count + length;

	while (count < end) {
		uint32_t straight = branch > count ? branch - count : 0;
		uint64_t wait = instructions_to_sample(carry, ticks, straight);

		if (ticks <= straight)
			wait = PM_MIN(wait, ticks);
		uint64_t run = PM_MIN(wait, end - count);

		carry->clock += run;
		count += run;
		if (run < wait)
			break;
		uint64_t period = carry->clock & ~(ticks - 1);

		carry->sampled = period > carry->sampled ? period : carry->sampled + ticks;
		if (!pm_vector_push(&chunk->due_list, count))
			return false;
	}
	return true;
}

/* Takes the steps from branch to branch. */
static bool sample_by_blocks(struct pm_pt_carry *carry, struct pm_pt_chunk *chunk,
			     const struct pm_pt_step *step, const struct pm_pt_step *end)
{
	uint32_t start = step->instructions;

	for (; step < end; step++) {
		struct pm_pt_route route = pm_pt_route_of(step, 0);

		for (uint32_t count = step->instructions;; pm_pt_route_advance(&route)) {
			count = PM_MIN(count + route.block->count, step[1].instructions);
			if (route.block->exit != PM_PT_EXIT_NONE || count == end->instructions) {
				if (!sample_range(carry, chunk, start, count, count - start))
					return false;
				start = count;
			}
			if (count == step[1].instructions)
				break;
		}
	}
	return true;
}

/* Finds the samples between two points. */
static void sample_by_time(struct pm_pt_carry *carry, struct pm_pt_chunk *chunk,
			   struct pm_pt_point from, struct pm_pt_point to)
{
	const struct pm_pt_step *step = chunk->steps.items + from.step;

	if (from.step == to.step)
		return;
	if (chunk->setup->ticks <= SHORT_PERIOD)
		chunk->failed |=
			!sample_by_blocks(carry, chunk, step, chunk->steps.items + to.step);
	else
		chunk->failed |= !sample_range(carry, chunk, from.instructions, to.instructions,
					       carry->is_continuous ? 0 : step->first->count);
}

/* Whether no sample can fall among these instructions, with the clock at this time before them. */
PM_INLINE bool stays_in_period(uint64_t clock, uint64_t period_end, uint32_t instructions)
{
	return clock < period_end && (uint64_t)instructions + 1 < period_end - clock;
}

/* Finds the samples between two marks. Most timing packets there only move the clock. */
static void sample_between(struct pm_pt_carry *carry, struct pm_pt_chunk *chunk,
			   const struct pm_pt_mark *first, const struct pm_pt_mark *last)
{
	uint64_t ticks = chunk->setup->ticks;
	struct pm_pt_point from = first->point;

	for (size_t i = first->timings; i < last->timings; i++) {
		const struct pm_pt_timing *timing = &chunk->timings.items[i];

		if (PM_UNLIKELY(ticks <= SHORT_PERIOD ||
				!stays_in_period(carry->clock, carry->sampled + ticks,
						 timing->point.instructions - from.instructions)))
			sample_by_time(carry, chunk, from, timing->point);
		carry->clock = timing->time;
		from = timing->point;
	}
	sample_by_time(carry, chunk, from, last->point);
}

static void carry_stacks(const struct pm_pt_carry *carry, struct pm_pt_chunk *chunk,
			 struct pm_pt_part *part, size_t stay)
{
	struct pm_stacks *stacks = chunk->stays.items[stay]->stacks;
	size_t keep = chunk->setup->trace->options->branch_stack_size;

	/* After a gap in the trace, they would mislead. */
	if (stacks->trace_start != carry->trace_start)
		pm_stacks_clear(stacks);
	stacks->trace_start = carry->trace_start;
	pm_stacks_carry(stacks, &part->summary, keep, &part->before);
	chunk->failed |= stacks->failed || part->before.failed;
}

static void carry_sample(struct pm_pt_carry *carry, struct pm_pt_chunk *chunk,
			 struct pm_pt_mark *mark)
{
	if (!chunk->setup->walks_code)
		chunk->setup->trace->has_decoded = true;
	if (mark->event != PM_TRACE_SYNTHESIZED + PM_SYNTHESIZED_CBR)
		return;
	if ((uint8_t)mark->head == carry->bus_ratio)
		mark->kind = PM_PT_MARK_NOTHING;
	carry->bus_ratio = (uint8_t)mark->head;
}

static void carry_marks(struct pm_pt_carry *carry, struct pm_pt_chunk *chunk)
{
	const struct pm_pt_setup *setup = chunk->setup;
	const struct pm_pt_mark *from = chunk->marks.items; /* it comes before every step */
	struct pm_pt_part *part = chunk->parts.items;

	pm_vector_each(mark, &chunk->marks) {
		if (setup->ticks)
			sample_between(carry, chunk, from, mark);
		if (mark->kind == PM_PT_MARK_STOP)
			carry->is_continuous = false;
		else if (mark->kind == PM_PT_MARK_TASK && setup->keeps_stacks)
			carry_stacks(carry, chunk, part++, mark->value);
		else if (mark->kind == PM_PT_MARK_SAMPLE)
			carry_sample(carry, chunk, mark);
		else if (mark->kind == PM_PT_MARK_ERROR)
			setup->trace->errors++;
		from = mark;
	}
}

static bool note_missing(struct pm_trace *trace, const struct pm_binary *binary)
{
	pm_vector_each(known, &trace->missing)
		if (*known == binary)
			return true;
	return pm_vector_push(&trace->missing, binary);
}

struct pm_error *pm_pt_carry(struct pm_pt_carry *carry, struct pm_pt_chunk *chunk)
{
	const struct pm_pt_setup *setup = chunk->setup;

	PM_TRY_ALLOC(!chunk->failed);
	uint32_t instructions = pm_pt_chunk_instructions(chunk);

	if (chunk->is_first) {
		carry->is_continuous = false;
		carry->trace_start = chunk->position;
	}
	chunk->first_time = PM_MAX(carry->last_time, chunk->start_tsc);
	carry->last_time = PM_MAX(chunk->first_time, chunk->last_time);
	chunk->last_due = -(int64_t)carry->since_sample;
	chunk->due_list.count = 0;
	carry_marks(carry, chunk);
	PM_TRY_ALLOC(!chunk->failed);
	carry->since_sample += instructions;
	if (setup->period)
		carry->since_sample %= setup->period;
	else if (chunk->due_list.count)
		carry->since_sample = instructions - *pm_vector_last(&chunk->due_list);
	setup->trace->has_decoded |= instructions > 0;
	pm_vector_each(binary, &chunk->missing)
		PM_TRY_ALLOC(note_missing(setup->trace, *binary));
	return NULL;
}
