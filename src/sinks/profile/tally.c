#include "sinks/profile/tally.h"

/* kernel.perf_event_max_stack, which a recording does not state. */
#define KERNEL_DEFAULT_MAX_STACK 127

/* Samples go through each step of their look-ups together, so that their cache misses overlap. */
#define GROUP_SIZE 32
#define CACHE_LINE 64

/* What an item takes in a table, which is from a quarter to half full. */
#define INDEX_SIZE (3 * sizeof(struct pm_table_entry))

struct pending {
	uint64_t period;
	uint32_t leaf;
	uint32_t trunk_start, trunk_size; /* in `trunk_keys` */
	uint64_t trunk_hash;
	const struct pm_atom *trunk;
};

struct pm_error *pm_tally_create(const struct pm_profile_options *options, int32_t input,
				 struct pm_resolver *resolver, struct pm_tally **ret)
{
	struct pm_tally *tally = calloc(1, sizeof(*tally));

	PM_TRY_ALLOC(tally);
	tally->details = options->details;
	tally->max_stack = pm_symbols_options(options->symbols)->max_stack;
	tally->input = options->details & PM_PROFILE_INPUTS ? input : -1;
	tally->first_time = UINT64_MAX;
	tally->labeler = options->labeler;
	tally->resolver = resolver;
	*ret = tally;
	return NULL;
}

static void free_indexes(struct pm_tally *tally)
{
	struct pm_table_entry *entry;

	pm_table_free(&tally->threads.by_hash);
	pm_table_free(&tally->trunks.by_hash);
	pm_table_free(&tally->stack_numbers);
	for (size_t position = 0; (entry = pm_table_next(&tally->site_groups, &position));) {
		if (entry->value.pointer)
			pm_table_free(entry->value.pointer);
		free(entry->value.pointer);
	}
	pm_table_free(&tally->site_groups);
	pm_buffer_free(&tally->thread_key);
	pm_buffer_free(&tally->trunk_keys);
}

struct pm_error *pm_tally_close(struct pm_tally *tally)
{
	free_indexes(tally);
	PM_TRY_ALLOC(tally->locations = calloc(tally->sites.count + 1, sizeof(*tally->locations)));
	return NULL;
}

void pm_tally_destroy(struct pm_tally *tally)
{
	if (!tally)
		return;
	free_indexes(tally);
	free(tally->locations);
	pm_arena_free(&tally->site_arena);
	pm_vector_free(&tally->sites);
	pm_vector_free(&tally->stacks);
	pm_vector_free(&tally->spans);
	pm_interner_free(&tally->threads);
	pm_interner_free(&tally->trunks);
	free(tally);
}

static bool add_site(struct pm_tally *tally, const struct pm_frame *frame,
		     const struct pm_context *context)
{
	struct pm_tally_site *site = pm_arena_alloc(&tally->site_arena, sizeof(*site));

	if (!site)
		return false;
	*site = (struct pm_tally_site){.frame = *frame};
	if (frame->map) {
		site->is_in_executable = frame->map->object == context->executable;
		site->map = *frame->map;
		site->map.object = NULL;
	}
	site->frame.map = NULL;
	return pm_vector_push(&tally->sites, site);
}

static bool fill_site_cache(struct pm_tally *tally, struct pm_cached_site_index *cached,
			    const struct pm_frame *frame, const struct pm_context *context)
{
	union pm_table_value *group = pm_table_add(&tally->site_groups, cached->group);

	if (group && !group->pointer)
		group->pointer = calloc(1, sizeof(struct pm_table));
	if (!group || !group->pointer)
		return false;

	union pm_table_value *known = pm_table_find(group->pointer, cached->offset);
	if (!known) {
		known = pm_table_add(group->pointer, cached->offset);
		if (!known || !add_site(tally, frame, context))
			return false;
		known->number = tally->sites.count - 1;
	}
	cached->index = known->number;
	return true;
}

PM_INLINE bool find_site(struct pm_tally *tally, const struct pm_frame *frame,
			 const struct pm_context *context, uint32_t *index)
{
	const struct pm_site *site = &frame->site;
	uint32_t binary = site->binary ? site->binary->index + 2 : 1;
	uint32_t group =
		binary << 5 | frame->cpumode << 2 | site->is_certain << 1 | site->is_return;
	struct pm_cached_site_index *cached =
		&tally->site_cache[pm_hash_word(site->offset + group) % PM_SITE_CACHE_ENTRIES];

	if (PM_UNLIKELY(cached->offset != site->offset || cached->group != group)) {
		*cached = (struct pm_cached_site_index){.offset = site->offset, .group = group};
		if (!fill_site_cache(tally, cached, frame, context))
			return false;
	}
	*index = cached->index;
	return true;
}

static bool find_thread(struct pm_tally *tally, const struct pm_sample *sample,
			const struct pm_context *context, uint32_t *index)
{
	int32_t cpu = tally->details & PM_PROFILE_CPUS ? sample->origin.cpu : -1;
	size_t slot = pm_hash_combine(context->serial << 12, cpu) % PM_THREAD_CACHE_ENTRIES;
	struct pm_cached_thread *cached = &tally->thread_cache[slot];

	if (PM_UNLIKELY(cached->context != context->serial + 1 || cached->cpu != cpu)) {
		bool by_id = tally->details & PM_PROFILE_THREADS;
		struct pm_thread_key key = {by_id ? context->pid : -1, by_id ? context->tid : -1,
					    cpu, tally->input};

		tally->thread_key.size = 0;
		pm_buffer_append(&tally->thread_key, &key, sizeof(key));
		if (tally->details & PM_PROFILE_COMMS)
			pm_buffer_bytes(&tally->thread_key, context->comm);

		const struct pm_atom *atom =
			pm_intern(&tally->threads, pm_buffer_view(&tally->thread_key));
		if (!atom || tally->thread_key.failed)
			return false;
		*cached = (struct pm_cached_thread){context->serial + 1, cpu, atom->index};
	}
	*index = cached->index;
	return true;
}

/* Replaces a thread's number by that of the thread with the sample's label. */
static struct pm_error *add_label(struct pm_tally *tally, const struct pm_sample *sample,
				  const struct pm_context *context, uint32_t *index)
{
	struct pm_buffer *key = &tally->thread_key;

	key->size = 0;
	pm_buffer_bytes(key, pm_atom_bytes(tally->threads.atoms.items[*index]));
	pm_buffer_char(key, '\0');
	PM_TRY(tally->labeler->put(tally->labeler, sample, context, tally->resolver, key));

	const struct pm_atom *atom = pm_intern(&tally->threads, pm_buffer_view(key));
	PM_TRY_ALLOC(atom && !key->failed);
	*index = atom->index;
	return NULL;
}

/* Whether the kernel's limit on depth, or the user's, ended the stack. */
static bool reaches_limit(const struct pm_tally *tally, const struct pm_sample *sample,
			  const struct pm_stack *stack)
{
	unsigned kernel_limit = sample->event->attr.sample_max_stack ?: KERNEL_DEFAULT_MAX_STACK;
	bool is_full = stack->count == tally->max_stack;

	if (PM_LIKELY(sample->callchain.count < kernel_limit && !is_full))
		return false;
	if (stack->frames[stack->count - 1].is_unwound)
		return is_full;

	size_t addresses = 0;
	for (size_t i = 0; i < sample->callchain.count; i++)
		addresses += pm_word_at(sample->callchain, i) < PM_CHAIN_MARKER_FIRST;
	return addresses == kernel_limit || (is_full && addresses > stack->count);
}

/*
 * Gives the sampled instruction and its callers. A chain need not start with that instruction: a
 * precise event's starts a little later, and --user-callchains leaves out the kernel.
 */
static struct pm_error *resolve(struct pm_tally *tally, const struct pm_sample *sample,
				const struct pm_context *context, struct pm_frame *leaf,
				struct pm_stack *callers)
{
	*callers = (struct pm_stack){0};
	if (!(tally->details & PM_PROFILE_CALLERS))
		return pm_resolver_ip(tally->resolver, sample, context, leaf);

	PM_TRY(pm_resolver_stack(tally->resolver, sample, context, callers));
	callers->is_cut |= reaches_limit(tally, sample, callers);
	*leaf = callers->frames[0];
	if (PM_UNLIKELY(leaf->address != sample->ip) && pm_event_has(sample->event, PM_SAMPLE_IP)) {
		PM_TRY(pm_resolver_frame(tally->resolver, context, sample->misc & PM_MISC_CPUMODE,
					 sample->ip, sample->origin.time, leaf));
		if (leaf->cpumode != callers->frames[0].cpumode)
			return NULL;
	}
	callers->frames++;
	callers->count--;
	return NULL;
}

static struct pm_error *read_sample(struct pm_tally *tally, const struct pm_record *record,
				    const struct pm_context *context, struct pending *pending)
{
	struct pm_sample sample;
	struct pm_frame leaf;
	struct pm_stack callers;

	PM_TRY(pm_sample_decode(record, &sample));
	PM_TRY(resolve(tally, &sample, context, &leaf, &callers));
	pending->period = sample.period;
	pending->trunk_start = tally->trunk_keys.size;
	pending->trunk_size = sizeof(struct pm_trunk) + callers.count * sizeof(uint32_t);

	struct pm_trunk *trunk = (void *)pm_buffer_reserve(&tally->trunk_keys, pending->trunk_size);
	PM_TRY_ALLOC(trunk && find_thread(tally, &sample, context, &trunk->thread) &&
		     find_site(tally, &leaf, context, &pending->leaf));
	if (tally->labeler)
		PM_TRY(add_label(tally, &sample, context, &trunk->thread));
	tally->trunk_keys.size += pending->trunk_size;
	trunk->event = sample.event->index;
	trunk->is_cut = callers.is_cut;
	trunk->caller_count = callers.count;
	for (size_t i = 0; i < callers.count; i++)
		PM_TRY_ALLOC(find_site(tally, &callers.frames[i], context, &trunk->callers[i]));
	tally->first_time = PM_MIN(tally->first_time, record->time);
	tally->last_time = PM_MAX(tally->last_time, record->time);
	return NULL;
}

PM_INLINE void prefetch_entry(const struct pm_table *table, uint64_t key)
{
	if (table->capacity)
		__builtin_prefetch(&table->entries[pm_hash_word(key) & (table->capacity - 1)]);
}

static struct pm_bytes trunk_key(const struct pm_tally *tally, const struct pending *sample)
{
	return (struct pm_bytes){tally->trunk_keys.data + sample->trunk_start, sample->trunk_size};
}

/* An interner nearly always has an atom under its hash, so that is tried before pm_intern(). */
static struct pm_error *find_trunks(struct pm_tally *tally, struct pending *group, size_t count)
{
	for (struct pending *sample = group; sample < group + count; sample++) {
		sample->trunk_hash = pm_hash_bytes(0, trunk_key(tally, sample));
		prefetch_entry(&tally->trunks.by_hash, sample->trunk_hash);
	}
	for (struct pending *sample = group; sample < group + count; sample++) {
		sample->trunk = pm_table_pointer(&tally->trunks.by_hash, sample->trunk_hash);
		for (size_t i = 0; sample->trunk && i < sizeof(struct pm_atom) + sample->trunk_size;
		     i += CACHE_LINE)
			__builtin_prefetch((const char *)sample->trunk + i);
	}
	for (struct pending *sample = group; sample < group + count; sample++) {
		struct pm_bytes key = trunk_key(tally, sample);

		if (!sample->trunk || !pm_bytes_equal(pm_atom_bytes(sample->trunk), key))
			PM_TRY_ALLOC(sample->trunk = pm_intern(&tally->trunks, key));
		prefetch_entry(&tally->stack_numbers,
			       pm_pair_key(sample->trunk->index, sample->leaf));
	}
	tally->trunk_keys.size = 0;
	return NULL;
}

static struct pm_error *add_group(struct pm_tally *tally, struct pending *group, size_t count)
{
	PM_TRY(find_trunks(tally, group, count));
	for (const struct pending *sample = group; sample < group + count; sample++) {
		struct pm_tally_stack stack = {.trunk = sample->trunk->index, .leaf = sample->leaf};
		uint64_t key = pm_pair_key(stack.trunk, stack.leaf);
		union pm_table_value *known = pm_table_find(&tally->stack_numbers, key);

		if (!known) {
			known = pm_table_add(&tally->stack_numbers, key);
			PM_TRY_ALLOC(known && pm_vector_push(&tally->stacks, stack));
			known->number = tally->stacks.count - 1;
		}
		tally->stacks.items[known->number].samples++;
		tally->stacks.items[known->number].period += sample->period;
	}
	return NULL;
}

static struct pm_tally_counts counts_of(const struct pm_tally *tally)
{
	return (struct pm_tally_counts){tally->sites.count, tally->threads.atoms.count,
					tally->trunks.atoms.count, tally->stacks.count};
}

static size_t size_of_atoms(const struct pm_interner *interner, size_t start)
{
	size_t size = 0;

	for (size_t i = start; i < interner->atoms.count; i++)
		size += INDEX_SIZE + sizeof(struct pm_atom) + interner->atoms.items[i]->size;
	return size;
}

static struct pm_error *end_span(struct pm_tally *tally, struct pm_tally_span span)
{
	span.end = counts_of(tally);
	tally->size +=
		(span.end.sites - span.start.sites) * (INDEX_SIZE + sizeof(struct pm_tally_site)) +
		(span.end.stacks - span.start.stacks) *
			(INDEX_SIZE + sizeof(*tally->stacks.items)) +
		size_of_atoms(&tally->threads, span.start.threads) +
		size_of_atoms(&tally->trunks, span.start.trunks);
	/* Whatever is new makes a new stack. */
	PM_TRY_ALLOC(span.start.stacks == span.end.stacks || pm_vector_push(&tally->spans, span));
	return NULL;
}

struct pm_error *pm_tally_add_batch(struct pm_tally *tally, const struct pm_batch *batch,
				    uint64_t number)
{
	struct pm_tally_span span = {.batch = number, .start = counts_of(tally)};
	struct pending group[GROUP_SIZE];

	for (size_t i = 0; i < batch->records.count;) {
		size_t count = 0;

		for (; i < batch->records.count && count < GROUP_SIZE; i++) {
			if (batch->records.items[i].type == PM_RECORD_SAMPLE)
				PM_TRY(read_sample(tally, &batch->records.items[i],
						   batch->contexts[i], &group[count++]));
		}
		PM_TRY(add_group(tally, group, count));
	}
	return end_span(tally, span);
}
