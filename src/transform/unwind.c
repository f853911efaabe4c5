#include "transform/unwind.h"

#include "symbols/resolver.h"

#define UNWINDING_FIELDS (PM_SAMPLE_REGS_USER | PM_SAMPLE_STACK_USER)

struct unwind {
	struct pm_edit edit;
	struct pm_symbols *symbols;
	struct pm_symbolizer *symbolizer;
	PM_VECTOR(struct pm_resolver *) resolvers; /* by worker */
};

static struct unwind *self_of(struct pm_edit *edit)
{
	return PM_CONTAINER_OF(edit, struct unwind, edit);
}

static bool is_unwindable(const struct pm_event *event)
{
	return (event->attr.sample_type & UNWINDING_FIELDS) == UNWINDING_FIELDS;
}

static struct pm_error *begin(struct pm_edit *edit, const struct pm_run *run)
{
	struct unwind *self = self_of(edit);

	PM_TRY(pm_symbolizer_create(self->symbols, run->reader, &self->symbolizer));
	PM_TRY_ALLOC(pm_vector_reserve(&self->resolvers, run->workers));
	for (; self->resolvers.count < run->workers; self->resolvers.count++)
		PM_TRY(pm_resolver_create(self->symbolizer,
					  &self->resolvers.items[self->resolvers.count]));
	return NULL;
}

static void change_attr(PM_UNUSED struct pm_edit *edit, const struct pm_event *event,
			struct pm_attr *attr)
{
	if (!is_unwindable(event))
		return;
	attr->sample_type = (attr->sample_type & ~(uint64_t)UNWINDING_FIELDS) | PM_SAMPLE_CALLCHAIN;
	attr->sample_regs_user = 0;
	attr->sample_stack_user = 0;
	attr->flags &= ~PM_ATTR_EXCLUDE_CALLCHAIN_USER;
}

/* Leaves the frames that the kernel found ahead of the user's, which unwinding replaces. */
static void cut_user_frames(struct pm_words *chain)
{
	for (uint32_t i = 0; i < chain->count; i++)
		if (pm_word_at(*chain, i) == PM_CHAIN_USER)
			chain->count = i;
}

static struct pm_error *change_sample(struct pm_edit *edit, const struct pm_edit_site *site,
				      struct pm_sample *sample)
{
	struct pm_words *chain = &sample->callchain;
	struct pm_stack stack;
	size_t first = 0;

	if (!is_unwindable(site->record->event))
		return NULL;
	PM_TRY(pm_resolver_stack(self_of(edit)->resolvers.items[site->worker], sample,
				 site->context, &stack));
	while (first < stack.count && !stack.frames[first].is_unwound)
		first++;
	if (first == stack.count)
		return NULL;
	/* Each frame stands where a word of stack memory did, but for a 32-bit program's. */
	size_t room = (PM_RECORD_SIZE_LIMIT - site->record->size + sample->user_stack_room) / 8;
	size_t count = PM_MIN(stack.count - first, room);

	cut_user_frames(chain);
	uint8_t *words = pm_edit_own_chain(site, sample, chain->count + 1 + count);
	PM_TRY_ALLOC(words);
	chain->swap = site->record->swap;
	pm_store64(words + 8 * chain->count++, PM_CHAIN_USER, chain->swap);
	/* perf looks up a stored address as it is, so a caller's must lie inside its call. */
	for (const struct pm_frame *frame = &stack.frames[first]; count; frame++, count--)
		pm_store64(words + 8 * chain->count++, frame->address - pm_frame_shown_bias(frame),
			   chain->swap);
	return NULL;
}

static void end(struct pm_edit *edit)
{
	struct unwind *self = self_of(edit);

	pm_vector_each(resolver, &self->resolvers)
		pm_resolver_destroy(*resolver);
	pm_vector_free(&self->resolvers);
	pm_symbolizer_destroy(PM_TAKE(self->symbolizer));
}

static void destroy(struct pm_edit *edit)
{
	end(edit);
	free(self_of(edit));
}

struct pm_error *pm_unwind_edit_create(struct pm_symbols *symbols, struct pm_edit **ret)
{
	static const struct pm_edit_ops ops = {
		.begin = begin,
		.change_attr = change_attr,
		.change_sample = change_sample,
		.end = end,
		.destroy = destroy,
	};
	struct unwind *self = malloc(sizeof(*self));

	PM_TRY_ALLOC(self);
	*self = (struct unwind){.edit = {.ops = &ops, .needs = PM_NEED_MAPS}, .symbols = symbols};
	*ret = &self->edit;
	return NULL;
}
