#include "sinks/profile/tally.h"

/* kernel.perf_event_max_stack, which a recording does not state. */
#define KERNEL_DEFAULT_MAX_STACK 127

struct pm_error *pm_tally_create(const struct pm_profile_options *options, int32_t input,
				 struct pm_symbolizer *symbolizer, struct pm_tally **ret)
{
	PM_AUTO(pm_tally_destroyp) struct pm_tally *tally = calloc(1, sizeof(*tally));

	PM_TRY_ALLOC(tally);
	tally->details = options->details;
	tally->max_stack = pm_symbols_options(options->symbols)->max_stack;
	tally->input = options->details & PM_PROFILE_INPUTS ? input : -1;
	tally->first_time = UINT64_MAX;
	PM_TRY(pm_resolver_create(symbolizer, &tally->resolver));
	*ret = PM_TAKE(tally);
	return NULL;
}

void pm_tally_destroy(struct pm_tally *tally)
{
	if (!tally)
		return;
	pm_resolver_destroy(tally->resolver);
	pm_vector_free(&tally->sites);
	pm_vector_free(&tally->sums);
	pm_vector_free(&tally->spans);
	pm_interner_free(&tally->threads);
	pm_interner_free(&tally->stacks);
	pm_interner_free(&tally->site_keys);
	pm_buffer_free(&tally->key);
	free(tally);
}

/* Symbols are looked up here, and not in the merge, so that binaries load side by side. */
static bool add_site(struct pm_tally *tally, const struct pm_frame *frame,
		     const struct pm_context *context)
{
	struct pm_tally_site site = {.frame = *frame, .location = pm_site_locate(&frame->site)};

	if (!site.location)
		return false;
	if (tally->details & (PM_PROFILE_LINES | PM_PROFILE_INLINES)) {
		site.source = tally->details & PM_PROFILE_LINES
				      ? pm_location_source(site.location)
				      : pm_location_inlines(site.location);
		if (!site.source)
			return false;
	}
	if (frame->map) {
		site.is_in_executable = frame->map->object == context->executable;
		site.map = *frame->map;
		site.map.object = NULL;
	}
	site.frame.map = NULL;
	return pm_vector_push(&tally->sites, site);
}

static bool fill_site_cache(struct pm_tally *tally, struct pm_cached_site *cached,
			    const struct pm_frame *frame, const struct pm_context *context)
{
	const struct pm_atom *atom = pm_intern(&tally->site_keys, PM_BYTES_OF_VALUE(cached->key));

	if (!atom)
		return false;
	cached->index = atom->index;
	return atom->index < tally->sites.count || add_site(tally, frame, context);
}

PM_INLINE bool find_site(struct pm_tally *tally, const struct pm_frame *frame,
			 const struct pm_context *context, uint32_t *index)
{
	struct pm_site_key key = {
		.offset = frame->site.offset,
		.binary = frame->site.binary ? frame->site.binary->index + 1 : 0,
		.kind = frame->cpumode << 2 | frame->site.is_return << 1 | 1,
	};
	struct pm_cached_site *cached =
		&tally->site_cache[pm_hash_word(key.offset + key.binary) % PM_TALLY_CACHE_SIZE];

	if (PM_UNLIKELY(cached->key.offset != key.offset || cached->key.binary != key.binary ||
			cached->key.kind != key.kind)) {
		cached->key = key;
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
	size_t slot =
		pm_hash_combine(context->serial << 12, cpu) % PM_COUNT_OF(tally->thread_cache);
	struct pm_cached_thread *cached = &tally->thread_cache[slot];

	if (PM_UNLIKELY(cached->context != context->serial + 1 || cached->cpu != cpu)) {
		bool by_id = tally->details & PM_PROFILE_THREADS;
		struct pm_thread_key key = {by_id ? context->pid : -1, by_id ? context->tid : -1,
					    cpu, tally->input};

		tally->key.size = 0;
		pm_buffer_append(&tally->key, &key, sizeof(key));
		if (tally->details & PM_PROFILE_COMMS)
			pm_buffer_bytes(&tally->key, context->comm);

		const struct pm_atom *atom =
			pm_intern(&tally->threads, pm_buffer_view(&tally->key));
		if (!atom || tally->key.failed)
			return false;
		*cached = (struct pm_cached_thread){context->serial + 1, cpu, atom->index};
	}
	*index = cached->index;
	return true;
}

/* Whether the kernel's limit on depth, or the user's, ended the stack. */
static bool reaches_limit(const struct pm_tally *tally, const struct pm_sample *sample,
			  const struct pm_stack *stack)
{
	unsigned kernel_limit = sample->event->attr.sample_max_stack ?: KERNEL_DEFAULT_MAX_STACK;

	if (PM_LIKELY(stack->count != kernel_limit && stack->count != tally->max_stack) ||
	    stack->is_ip_only)
		return false;
	if (stack->frames[stack->count - 1].is_unwound)
		return stack->count == tally->max_stack;

	size_t addresses = 0;
	for (size_t i = 0; i < sample->callchain.count; i++)
		addresses += pm_word_at(sample->callchain, i) < PM_CHAIN_MARKER_FIRST;
	return addresses > stack->count || addresses == kernel_limit;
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

static struct pm_error *add_sample(struct pm_tally *tally, const struct pm_record *record,
				   const struct pm_context *context)
{
	struct pm_sample sample;
	struct pm_frame leaf;
	struct pm_stack callers;
	uint32_t thread;

	PM_TRY(pm_sample_decode(record, &sample));
	PM_TRY(resolve(tally, &sample, context, &leaf, &callers));
	PM_TRY_ALLOC(find_thread(tally, &sample, context, &thread));

	size_t size = sizeof(struct pm_stack_key) + (1 + callers.count) * sizeof(uint32_t);
	tally->key.size = 0;
	struct pm_stack_key *key = (void *)pm_buffer_reserve(&tally->key, size);
	PM_TRY_ALLOC(key);
	*key = (struct pm_stack_key){sample.event->index, thread, callers.is_cut};
	PM_TRY_ALLOC(find_site(tally, &leaf, context, &key->sites[0]));
	for (size_t i = 0; i < callers.count; i++)
		PM_TRY_ALLOC(find_site(tally, &callers.frames[i], context, &key->sites[1 + i]));

	const struct pm_atom *stack =
		pm_intern(&tally->stacks, (struct pm_bytes){(void *)key, size});
	PM_TRY_ALLOC(stack);
	if (stack->index == tally->sums.count)
		PM_TRY_ALLOC(pm_vector_push(&tally->sums, (struct pm_sums){0}));
	tally->sums.items[stack->index].samples++;
	tally->sums.items[stack->index].period += sample.period;
	tally->first_time = PM_MIN(tally->first_time, record->time);
	tally->last_time = PM_MAX(tally->last_time, record->time);
	return NULL;
}

struct pm_error *pm_tally_add_batch(struct pm_tally *tally, const struct pm_batch *batch,
				    uint64_t number)
{
	struct pm_tally_span span = {.batch = number, .first = tally->sums.count};

	for (size_t i = 0; i < batch->records.count; i++) {
		if (batch->records.items[i].type == PM_RECORD_SAMPLE)
			PM_TRY(add_sample(tally, &batch->records.items[i], batch->contexts[i]));
	}
	span.end = tally->sums.count;
	PM_TRY_ALLOC(span.first == span.end || pm_vector_push(&tally->spans, span));
	return NULL;
}
