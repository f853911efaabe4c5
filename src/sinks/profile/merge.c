/*
 * The first batch with a stack is also the first to show it to its tally. So with what was new laid
 * out batch by batch, behind what the profile has, each item first comes where the recording first
 * has it, whoever tallied it. Sites, threads, trunks and stacks are laid out in turn, and repeats
 * are dropped.
 */
#include "sinks/profile/merge.h"

#define TALLIES_IN_PART 8
#define SPANS_IN_PART 8
#define TRUNKS_IN_PART 512

/* A stream can name events late, so until a run ends its trunks have this and the run's index. */
#define EVENT_OF_RUN (UINT32_C(1) << 31)

struct span {
	struct pm_tally_span items;
	struct pm_tally *tally;
	struct pm_tally_counts shift; /* from the tally's indexes to the merge's, modulo 2^32 */
};

struct merge {
	struct pm_profile_builder *builder;
	struct pm_profile *profile;
	struct pm_tally **tallies;
	bool ends_run;

	PM_VECTOR(struct span) spans;
	struct pm_tally_counts old, all; /* the profile's, and those with the tallies' added */
	const struct pm_tally_site **sites;
	struct pm_distinct distinct_sites;
	uint32_t *locations; /* by the class of a site */
	struct pm_distinct distinct_threads;
	struct pm_trunk **trunks;
	struct pm_distinct distinct_trunks, distinct_stacks;
};

static void free_merge(struct merge *merge)
{
	pm_vector_free(&merge->spans);
	free(merge->sites);
	pm_distinct_free(&merge->distinct_sites);
	free(merge->locations);
	pm_distinct_free(&merge->distinct_threads);
	free(merge->trunks);
	pm_distinct_free(&merge->distinct_trunks);
	pm_distinct_free(&merge->distinct_stacks);
}

static int compare_spans(const void *left, const void *right)
{
	const struct span *a = left, *b = right;

	return PM_COMPARE(a->items.batch, b->items.batch);
}

static struct pm_error *list_spans(struct merge *merge, size_t tally_count)
{
	struct pm_profile_builder *builder = merge->builder;

	for (size_t i = 0; i < tally_count; i++) {
		struct pm_tally *tally = merge->tallies[i];

		if (!tally)
			continue;
		builder->first_time = PM_MIN(builder->first_time, tally->first_time);
		builder->last_time = PM_MAX(builder->last_time, tally->last_time);
		pm_vector_each(span, &tally->spans)
			PM_TRY_ALLOC(pm_vector_push(&merge->spans,
						    (struct span){*span, .tally = tally}));
	}
	pm_vector_sort(&merge->spans, compare_spans);
	merge->all = merge->old = (struct pm_tally_counts){.threads = builder->thread_keys.count,
							   .trunks = merge->profile->trunks.count,
							   .stacks = builder->stacks.count};
	pm_vector_each(span, &merge->spans) {
		span->shift.sites = merge->all.sites - span->items.start.sites;
		span->shift.threads = merge->all.threads - span->items.start.threads;
		span->shift.trunks = merge->all.trunks - span->items.start.trunks;
		span->shift.stacks = merge->all.stacks - span->items.start.stacks;
		merge->all.sites = span->items.end.sites + span->shift.sites;
		merge->all.threads = span->items.end.threads + span->shift.threads;
		merge->all.trunks = span->items.end.trunks + span->shift.trunks;
		merge->all.stacks = span->items.end.stacks + span->shift.stacks;
	}
	return NULL;
}

struct span_loop {
	const struct merge *merge;
	void (*lay_out)(const struct merge *merge, const struct span *span);
};

static struct pm_error *lay_out_spans(void *context, struct pm_part part)
{
	const struct span_loop *loop = context;

	for (size_t i = part.start; i < part.end; i++)
		loop->lay_out(loop->merge, &loop->merge->spans.items[i]);
	return NULL;
}

static struct pm_error *for_spans(struct span_loop loop)
{
	return pm_parallel_for(loop.merge->profile->pool, loop.merge->spans.count, SPANS_IN_PART,
			       lay_out_spans, &loop);
}

static void lay_out_sites(const struct merge *merge, const struct span *span)
{
	for (uint32_t i = span->items.start.sites; i < span->items.end.sites; i++)
		merge->sites[i + span->shift.sites] = span->tally->sites.items[i];
}

static struct pm_bytes site_key(const void *context, size_t item, struct pm_key_room *room)
{
	const struct pm_tally_site *tallied = ((const struct merge *)context)->sites[item];
	const struct pm_site *site = &tallied->frame.site;

	return PM_KEY(room, (uintptr_t)site->binary, site->offset,
		      tallied->frame.cpumode << 2 | site->is_certain << 1 | site->is_return);
}

static void note_locations(const struct merge *merge, const struct span *span)
{
	for (uint32_t i = span->items.start.sites; i < span->items.end.sites; i++)
		span->tally->locations[i] =
			merge->locations[merge->distinct_sites.classes[i + span->shift.sites]];
}

static struct pm_error *merge_sites(struct merge *merge)
{
	struct pm_profile *profile = merge->profile;
	struct pm_distinct *distinct = &merge->distinct_sites;

	PM_TRY_ALLOC(merge->sites = calloc(merge->all.sites + 1, sizeof(*merge->sites)));
	PM_TRY(for_spans((struct span_loop){merge, lay_out_sites}));
	PM_TRY(pm_distinct_find(profile->pool, merge->all.sites, site_key, merge, distinct));
	for (size_t i = 0; i < distinct->count; i++)
		merge->sites[i] = merge->sites[distinct->firsts[i]];
	PM_TRY_ALLOC(merge->locations = calloc(distinct->count + 1, sizeof(*merge->locations)));
	PM_TRY(pm_profile_builder_locations(merge->builder, merge->sites, distinct->count,
					    merge->locations));
	return for_spans((struct span_loop){merge, note_locations});
}

/* Each atom's value becomes its position. With labels, there can be a thread for each sample. */
static void lay_out_threads(const struct merge *merge, const struct span *span)
{
	for (uint32_t i = span->items.start.threads; i < span->items.end.threads; i++) {
		struct pm_atom *thread = span->tally->threads.atoms.items[i];

		thread->value.number = (uint32_t)(i + span->shift.threads);
		merge->builder->thread_keys.items[thread->value.number] = pm_atom_bytes(thread);
	}
}

static struct pm_error *keep_threads(void *context, struct pm_part part)
{
	const struct merge *merge = context;
	struct pm_profile_builder *builder = merge->builder;

	for (size_t i = merge->old.threads + part.start; i < merge->old.threads + part.end; i++) {
		struct pm_bytes *key = &builder->thread_keys.items[i];

		PM_TRY_ALLOC(key->data = (const uint8_t *)pm_arena_copy(
				     &builder->arenas.items[part.worker].arena, *key));
	}
	return NULL;
}

static struct pm_error *merge_threads(struct merge *merge)
{
	struct pm_profile_builder *builder = merge->builder;
	struct pm_distinct *distinct = &merge->distinct_threads;

	PM_TRY_ALLOC(pm_vector_reserve(&builder->thread_keys, merge->all.threads));
	PM_TRY(for_spans((struct span_loop){merge, lay_out_threads}));
	PM_TRY(pm_distinct_find(merge->profile->pool, merge->all.threads, pm_key_in_array,
				builder->thread_keys.items, distinct));
	builder->thread_keys.count = distinct->count;
	for (size_t i = merge->old.threads; i < distinct->count; i++)
		builder->thread_keys.items[i] = builder->thread_keys.items[distinct->firsts[i]];
	return pm_parallel_for(merge->profile->pool, distinct->count - merge->old.threads,
			       PM_LIGHT_PART, keep_threads, merge);
}

static void settle_event(const struct merge *merge, struct pm_trunk *trunk)
{
	if (!merge->ends_run || !(trunk->event & EVENT_OF_RUN))
		return;
	trunk->event = merge->profile->weight == PM_WEIGHT_OFF_CPU
			       ? 0
			       : merge->builder->events.by_index.items[trunk->event - EVENT_OF_RUN];
}

static struct pm_error *lay_out_old_trunks(void *context, struct pm_part part)
{
	const struct merge *merge = context;

	for (size_t i = part.start; i < part.end; i++) {
		merge->trunks[i] = merge->profile->trunks.items[i];
		settle_event(merge, merge->trunks[i]);
	}
	return NULL;
}

/* Each takes the profile's numbers, in place, and its atom's value becomes its position. */
static void lay_out_trunks(const struct merge *merge, const struct span *span)
{
	for (uint32_t i = span->items.start.trunks; i < span->items.end.trunks; i++) {
		uint32_t at = i + span->shift.trunks;
		const struct pm_tally *tally = span->tally;
		struct pm_trunk *trunk = (void *)tally->trunks.atoms.items[i]->text;
		const struct pm_atom *thread = tally->threads.atoms.items[trunk->thread];

		tally->trunks.atoms.items[i]->value.number = at;
		merge->trunks[at] = trunk;
		trunk->event |= EVENT_OF_RUN;
		settle_event(merge, trunk);
		trunk->thread = merge->distinct_threads.classes[thread->value.number];
		for (size_t level = 0; level < trunk->caller_count; level++)
			trunk->callers[level] = tally->locations[trunk->callers[level]];
	}
}

static struct pm_bytes trunk_key(const void *context, size_t item,
				 PM_UNUSED struct pm_key_room *room)
{
	return pm_trunk_bytes(((const struct merge *)context)->trunks[item]);
}

static struct pm_error *keep_trunks(void *context, struct pm_part part)
{
	const struct merge *merge = context;

	for (size_t i = part.start; i < part.end; i++) {
		uint32_t first = merge->distinct_trunks.firsts[i];
		struct pm_trunk *trunk = merge->trunks[first];

		if (first >= merge->old.trunks) {
			struct pm_bytes bytes = pm_trunk_bytes(trunk);

			PM_TRY_ALLOC(trunk = pm_worker_alloc(&merge->builder->arenas, part.worker,
							     bytes.size));
			memcpy(trunk, bytes.data, bytes.size);
		}
		merge->profile->trunks.items[i] = trunk;
	}
	return NULL;
}

static struct pm_error *merge_trunks(struct merge *merge)
{
	struct pm_profile *profile = merge->profile;
	struct pm_distinct *distinct = &merge->distinct_trunks;

	PM_TRY_ALLOC(merge->trunks = calloc(merge->all.trunks + 1, sizeof(*merge->trunks)));
	PM_TRY(pm_parallel_for(profile->pool, merge->old.trunks, PM_LIGHT_PART, lay_out_old_trunks,
			       merge));
	PM_TRY(for_spans((struct span_loop){merge, lay_out_trunks}));
	PM_TRY(pm_distinct_find(profile->pool, merge->all.trunks, trunk_key, merge, distinct));
	PM_TRY_ALLOC(pm_vector_reserve(&profile->trunks, distinct->count));
	profile->trunks.count = distinct->count;
	return pm_parallel_for(profile->pool, distinct->count, TRUNKS_IN_PART, keep_trunks, merge);
}

static struct pm_error *renumber_old_stacks(void *context, struct pm_part part)
{
	const struct merge *merge = context;
	struct pm_tally_stack *stacks = merge->builder->stacks.items;

	for (size_t i = part.start; i < part.end; i++)
		stacks[i].trunk = merge->distinct_trunks.classes[stacks[i].trunk];
	return NULL;
}

static void lay_out_stacks(const struct merge *merge, const struct span *span)
{
	for (uint32_t i = span->items.start.stacks; i < span->items.end.stacks; i++) {
		uint32_t at = i + span->shift.stacks;
		struct pm_tally_stack stack = span->tally->stacks.items[i];
		const struct pm_atom *trunk = span->tally->trunks.atoms.items[stack.trunk];

		stack.trunk = merge->distinct_trunks.classes[trunk->value.number];
		stack.leaf = span->tally->locations[stack.leaf];
		merge->builder->stacks.items[at] = stack;
	}
}

static struct pm_bytes stack_key(const void *context, size_t item, struct pm_key_room *room)
{
	const struct pm_tally_stack *stack = (const struct pm_tally_stack *)context + item;

	return PM_KEY(room, pm_pair_key(stack->trunk, stack->leaf));
}

static struct pm_error *sum_stacks(struct merge *merge)
{
	struct pm_tally_stack *stacks = merge->builder->stacks.items;
	struct pm_distinct *distinct = &merge->distinct_stacks;
	size_t kept = 0;

	PM_TRY(pm_distinct_find(merge->profile->pool, merge->all.stacks, stack_key, stacks,
				distinct));
	for (size_t i = 0; i < merge->all.stacks; i++) {
		uint32_t class = distinct->classes[i];

		if (class == kept) {
			stacks[kept++] = stacks[i];
		} else {
			stacks[class].samples += stacks[i].samples;
			stacks[class].period += stacks[i].period;
		}
	}
	merge->builder->stacks.count = kept;
	return NULL;
}

static struct pm_error *close_tallies(void *context, struct pm_part part)
{
	struct pm_tally **tallies = context;

	for (size_t i = part.start; i < part.end; i++)
		if (tallies[i])
			PM_TRY(pm_tally_close(tallies[i]));
	return NULL;
}

static struct pm_error *destroy_tallies(void *context, struct pm_part part)
{
	struct pm_tally **tallies = context;

	for (size_t i = part.start; i < part.end; i++)
		pm_tally_destroy(PM_TAKE(tallies[i]));
	return NULL;
}

struct pm_error *pm_profile_merge(struct pm_profile_builder *builder, struct pm_tally **tallies,
				  size_t count, const struct pm_header *header)
{
	struct pm_profile *profile = &builder->profile;
	PM_AUTO(free_merge)
	struct merge merge = {builder, profile, tallies, .ends_run = header != NULL};

	if (header)
		PM_TRY(pm_event_set_add(&builder->events, header));
	PM_TRY(pm_parallel_for(profile->pool, count, TALLIES_IN_PART, close_tallies, tallies));
	PM_TRY(list_spans(&merge, count));
	PM_TRY(merge_sites(&merge));
	PM_TRY(merge_threads(&merge));
	PM_TRY(merge_trunks(&merge));
	PM_TRY_ALLOC(pm_vector_reserve(&builder->stacks, merge.all.stacks));
	PM_TRY(pm_parallel_for(profile->pool, merge.old.stacks, PM_LIGHT_PART, renumber_old_stacks,
			       &merge));
	PM_TRY(for_spans((struct span_loop){&merge, lay_out_stacks}));
	PM_TRY(pm_parallel_for(profile->pool, count, TALLIES_IN_PART, destroy_tallies, tallies));
	if (header && builder->last_time > builder->first_time)
		profile->duration += builder->last_time - builder->first_time;
	return sum_stacks(&merge);
}
