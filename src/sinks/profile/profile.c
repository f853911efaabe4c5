/* The sink that makes a profile: workers tally batches, and the end of each run merges them. */
#include "sinks/profile/profile.h"

#include "sinks/profile/focus.h"
#include "sinks/profile/merge.h"
#include "sinks/profile/preloader.h"
#include "transform/off_cpu.h"

struct profile_sink {
	struct pm_sink sink;
	struct pm_profile_options options;
	struct pm_focus patterns;
	struct pm_profile_builder builder;

	const struct pm_run *run;
	struct pm_symbolizer *symbolizer;
	struct pm_preloader preloader;
	unsigned workers;
	struct pm_tally **tallies; /* by worker; each is made on first use */
	uint64_t batches;
	uint64_t *batch_numbers; /* by slot */
};

static struct profile_sink *self_of(struct pm_sink *sink)
{
	return PM_CONTAINER_OF(sink, struct profile_sink, sink);
}

static void release_run(struct profile_sink *self)
{
	for (unsigned i = 0; self->tallies && i < self->workers; i++)
		pm_tally_destroy(self->tallies[i]);
	pm_preloader_free(&self->preloader);
	free(PM_TAKE(self->tallies));
	free(PM_TAKE(self->batch_numbers));
	pm_symbolizer_destroy(PM_TAKE(self->symbolizer));
}

static struct pm_error *begin(struct pm_sink *sink, const struct pm_run *run)
{
	struct profile_sink *self = self_of(sink);

	self->run = run;
	pm_preloader_init(&self->preloader, run->pool, self->options.details);
	self->workers = run->workers;
	self->tallies = calloc(run->workers, sizeof(*self->tallies));
	self->batch_numbers = calloc(run->slots, sizeof(*self->batch_numbers));
	PM_TRY_ALLOC(self->tallies && self->batch_numbers);
	return pm_symbolizer_create(self->options.symbols, run->reader, &self->symbolizer);
}

static struct pm_error *observe(struct pm_sink *sink, PM_UNUSED const struct pm_batch *batch,
				unsigned slot)
{
	struct profile_sink *self = self_of(sink);

	self->batch_numbers[slot] = self->batches++;
	return NULL;
}

static struct pm_error *process(struct pm_sink *sink, const struct pm_batch *batch, unsigned worker,
				unsigned slot)
{
	struct profile_sink *self = self_of(sink);
	struct pm_tally **tally = &self->tallies[worker];

	if (!*tally)
		PM_TRY(pm_tally_create(&self->options, self->builder.profile.inputs.count,
				       self->symbolizer, tally));

	size_t known = (*tally)->sites.count;
	PM_TRY(pm_tally_add_batch(*tally, batch, self->batch_numbers[slot]));
	if ((*tally)->sites.count == known || self->workers == 1)
		return NULL;
	return pm_preloader_add(&self->preloader, (*tally)->sites.items + known,
				(*tally)->sites.count - known);
}

static struct pm_error *end(struct pm_sink *sink)
{
	struct profile_sink *self = self_of(sink);

	PM_TRY(pm_profile_builder_merge(&self->builder, self->run, self->tallies, self->workers));
	release_run(self);
	return NULL;
}

static struct pm_error *finish(struct pm_sink *sink)
{
	struct profile_sink *self = self_of(sink);

	PM_TRY(pm_focus_apply(&self->patterns, &self->builder.profile));
	return pm_profile_builder_finish(&self->builder);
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
