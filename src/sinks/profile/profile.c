/*
 * The sink that makes a profile: workers tally batches, and the end of each run merges them. Many
 * workers hold many copies of the same stacks. When those take too much memory, later batches go to
 * a second set of tallies, and the first is merged as soon as its batches are done.
 */
#include "sinks/profile/profile.h"

#include <stdatomic.h>

#include "sinks/profile/focus.h"
#include "sinks/profile/merge.h"
#include "transform/off_cpu.h"

#define WORKER_SIZE (512 * PM_KIB) /* about what its tallies' and resolver's caches take */
#define COPIES_BUDGET (12 * PM_MIB)
#define MERGE_COST_OF_STACK 64 /* as if it were so many bytes of a tally */

struct slot {
	uint64_t batch; /* its place in the run */
	unsigned set;
	size_t growth, tally_size; /* in bytes: by this batch, and after it */
	PM_CACHE_PADDING;
};

struct profile_sink {
	struct pm_sink sink;
	struct pm_profile_options options;
	struct pm_focus patterns;
	struct pm_profile_builder builder;

	const struct pm_run *run;
	struct pm_symbolizer *symbolizer;
	struct pm_preloader preloader;
	int32_t input;
	unsigned workers;
	struct pm_resolver **resolvers; /* by worker; each is made on first use */
	struct pm_tally **tallies;	/* likewise, in two sets */
	struct slot *slots;
	uint64_t batches;
	atomic_uint new_set; /* that batches go to from now on */

	/* The commits' own. */
	unsigned old_set;		 /* the next to be merged */
	size_t total_size, largest_size; /* of its tallies */
};

static struct profile_sink *self_of(struct pm_sink *sink)
{
	return PM_CONTAINER_OF(sink, struct profile_sink, sink);
}

static void release_run(struct profile_sink *self)
{
	for (unsigned i = 0; self->tallies && i < 2 * self->workers; i++)
		pm_tally_destroy(self->tallies[i]);
	for (unsigned i = 0; self->resolvers && i < self->workers; i++)
		pm_resolver_destroy(self->resolvers[i]);
	pm_preloader_free(&self->preloader);
	free(PM_TAKE(self->tallies));
	free(PM_TAKE(self->resolvers));
	free(PM_TAKE(self->slots));
	pm_symbolizer_destroy(PM_TAKE(self->symbolizer));
}

static struct pm_error *begin(struct pm_sink *sink, const struct pm_run *run)
{
	struct profile_sink *self = self_of(sink);

	self->run = run;
	pm_preloader_init(&self->preloader, run->pool, self->options.details);
	self->input = self->builder.profile.inputs.count;
	self->workers = run->workers;
	self->total_size = self->largest_size = 0;
	self->new_set = self->old_set;
	self->resolvers = calloc(run->workers, sizeof(*self->resolvers));
	self->tallies = calloc(run->workers, 2 * sizeof(*self->tallies));
	self->slots = calloc(run->slots, sizeof(*self->slots));
	PM_TRY_ALLOC(self->resolvers && self->tallies && self->slots);
	PM_TRY(pm_profile_builder_begin_run(&self->builder, run));
	return pm_symbolizer_create(self->options.symbols, run->reader, &self->symbolizer);
}

static struct pm_error *observe(struct pm_sink *sink, PM_UNUSED const struct pm_batch *batch,
				unsigned slot)
{
	struct profile_sink *self = self_of(sink);

	self->slots[slot].batch = self->batches++;
	self->slots[slot].set = self->new_set;
	return NULL;
}

static struct pm_error *find_tally(struct profile_sink *self, unsigned set, unsigned worker,
				   struct pm_tally **ret)
{
	struct pm_tally **tally = &self->tallies[set * self->workers + worker];

	if (!self->resolvers[worker])
		PM_TRY(pm_resolver_create(self->symbolizer, &self->resolvers[worker]));
	if (!*tally)
		PM_TRY(pm_tally_create(&self->options, self->input, self->resolvers[worker],
				       tally));
	*ret = *tally;
	return NULL;
}

static struct pm_error *process(struct pm_sink *sink, const struct pm_batch *batch, unsigned worker,
				unsigned slot_index)
{
	struct profile_sink *self = self_of(sink);
	struct slot *slot = &self->slots[slot_index];
	struct pm_tally *tally;

	PM_TRY(find_tally(self, slot->set, worker, &tally));

	size_t known = tally->sites.count, size = tally->size;

	PM_TRY(pm_tally_add_batch(tally, batch, slot->batch));
	slot->growth = tally->size - size;
	slot->tally_size = tally->size;
	if (tally->sites.count == known)
		return NULL;
	return pm_preloader_add(&self->preloader, tally->sites.items + known,
				tally->sites.count - known);
}

/* A merge goes over the whole profile too, so merges get rarer as that grows. */
static bool has_too_many_copies(const struct profile_sink *self)
{
	return self->total_size > COPIES_BUDGET + 2 * self->largest_size +
					  self->builder.stacks.count * MERGE_COST_OF_STACK;
}

static struct pm_error *commit(struct pm_sink *sink, PM_UNUSED const struct pm_batch *batch,
			       unsigned slot_index)
{
	struct profile_sink *self = self_of(sink);
	const struct slot *slot = &self->slots[slot_index];

	if (slot->set != self->old_set) {
		PM_TRY(pm_profile_merge(&self->builder,
					self->tallies + self->old_set * self->workers,
					self->workers, NULL));
		self->old_set = slot->set;
		self->total_size = self->largest_size = 0;
	}
	self->total_size += slot->growth;
	self->largest_size = PM_MAX(self->largest_size, slot->tally_size);
	if (has_too_many_copies(self))
		self->new_set = !self->old_set;
	return NULL;
}

/* Each batch in flight keeps a worker busy. */
static size_t slot_size(PM_UNUSED const struct pm_sink *sink, PM_UNUSED unsigned slot)
{
	return WORKER_SIZE;
}

/* That takes a look-up for each sampled site. */
static struct pm_error *destroy_resolver(void *resolvers, struct pm_part part)
{
	pm_resolver_destroy(PM_TAKE(((struct pm_resolver **)resolvers)[part.start]));
	return NULL;
}

static struct pm_error *end(struct pm_sink *sink)
{
	struct profile_sink *self = self_of(sink);
	size_t used = self->workers;

	PM_TRY(pm_profile_merge(&self->builder, self->tallies + self->old_set * self->workers,
				self->workers, self->run->header));
	while (used && !self->resolvers[used - 1])
		used--;
	PM_TRY(pm_parallel_for(self->run->pool, used, 1, destroy_resolver, self->resolvers));
	release_run(self);
	return NULL;
}

static struct pm_error *finish(struct pm_sink *sink)
{
	struct profile_sink *self = self_of(sink);

	PM_TRY(pm_profile_builder_list_threads(&self->builder));
	PM_TRY(pm_profile_builder_list_stacks(&self->builder));
	PM_TRY(pm_focus_apply(&self->patterns, &self->builder.profile));
	return pm_profile_builder_list_events(&self->builder);
}

static void destroy(struct pm_sink *sink)
{
	struct profile_sink *self = self_of(sink);

	release_run(self);
	pm_focus_free(&self->patterns);
	pm_profile_builder_free(&self->builder);
	free(self);
}

static const struct pm_sink_ops ops = {
	.begin = begin,
	.observe = observe,
	.process = process,
	.commit = commit,
	.slot_size = slot_size,
	.end = end,
	.finish = finish,
	.destroy = destroy,
};

struct pm_error *pm_profile_plan(struct pm_plan *plan, const struct pm_profile_options *options,
				 const struct pm_profile **ret)
{
	struct profile_sink *self = calloc(1, sizeof(*self));

	PM_TRY_ALLOC(self);
	self->sink.ops = &ops;
	self->sink.needs = PM_NEED_SAMPLES | PM_NEED_COUNTER_DELTAS | PM_NEED_MAPS |
			   (options->details & PM_PROFILE_CALLERS ? PM_NEED_WHOLE_CHAINS : 0);
	self->options = *options;
	PM_TRY(pm_plan_add_sink(plan, &self->sink));
	PM_TRY(pm_focus_compile(&self->patterns, options));
	PM_TRY(pm_profile_builder_init(&self->builder, options));
	if (options->weight == PM_WEIGHT_OFF_CPU) {
		struct pm_transform *off_cpu;

		PM_TRY(pm_off_cpu_transform_create(&off_cpu));
		PM_TRY(pm_plan_add_transform(plan, off_cpu));
	}
	*ret = &self->builder.profile;
	return NULL;
}
