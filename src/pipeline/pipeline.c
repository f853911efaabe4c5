#include "pipeline/pipeline.h"

#include "pipeline/stages.h"

/* A batch on its way through the workers. */
struct slot {
	struct pm_job job;
	struct runner *runner;
	struct pm_batch batch;
	struct pm_error *error;
};

struct runner {
	const struct pm_plan *plan;
	struct pm_stages stages;
	struct slot *slots;
	size_t next_slot; /* also the oldest in use */
	bool uses_workers;
	bool commit_failed; /* only commits touch it */
	size_t events_announced;
};

/* Calls a hook of every sink that has it, and returns from the caller at the first error. */
#define TRY_SINKS(plan, hook, ...)           \
	pm_vector_each(sink, &(plan)->sinks) \
		if ((*sink)->ops->hook)      \
	PM_TRY((*sink)->ops->hook(*sink, ##__VA_ARGS__))

static unsigned index_of(const struct slot *slot)
{
	return slot - slot->runner->slots;
}

static struct pm_error *process(struct slot *slot, unsigned worker)
{
	TRY_SINKS(slot->runner->plan, process, &slot->batch, worker, index_of(slot));
	return NULL;
}

static struct pm_error *commit(struct slot *slot)
{
	TRY_SINKS(slot->runner->plan, commit, &slot->batch, index_of(slot));
	return NULL;
}

static void run_job(struct pm_job *job, unsigned worker)
{
	struct slot *slot = PM_CONTAINER_OF(job, struct slot, job);

	slot->error = process(slot, worker);
}

static void commit_job(struct pm_job *job)
{
	struct slot *slot = PM_CONTAINER_OF(job, struct slot, job);

	if (!slot->error && !slot->runner->commit_failed)
		slot->error = commit(slot);
	slot->runner->commit_failed |= slot->error != NULL;
}

/* Waits for every batch. The error is the oldest batch's, so it does not depend on timing. */
static struct pm_error *drain(struct runner *runner)
{
	const struct pm_run *run = &runner->stages.run;
	struct pm_error *first = NULL;

	for (size_t i = 0; i < run->slots; i++) {
		struct slot *slot = &runner->slots[(runner->next_slot + i) % run->slots];

		pm_pool_wait(run->pool, &slot->job);
		if (!first)
			first = PM_TAKE(slot->error);
		pm_error_free(PM_TAKE(slot->error));
	}
	return first;
}

static struct pm_error *announce_events(struct runner *runner)
{
	struct pm_header *header = runner->stages.run.header;

	if (runner->events_announced == header->events.count)
		return NULL;
	PM_TRY(drain(runner));
	for (; runner->events_announced < header->events.count; runner->events_announced++)
		TRY_SINKS(runner->plan, add_event, header->events.items[runner->events_announced]);
	header->events_in_use = header->events.count;
	return NULL;
}

static struct pm_error *pump(struct runner *runner)
{
	const struct pm_run *run = &runner->stages.run;

	for (;;) {
		struct slot *slot = &runner->slots[runner->next_slot];

		pm_pool_wait(run->pool, &slot->job);
		if (slot->error)
			return NULL;
		PM_TRY(pm_stages_next(&runner->stages, &slot->batch));
		PM_TRY(announce_events(runner));
		if (!slot->batch.records.count)
			return NULL;
		TRY_SINKS(runner->plan, observe, &slot->batch, index_of(slot));
		if (!runner->uses_workers)
			continue;
		pm_pool_submit(run->pool, &slot->job);
		runner->next_slot = (runner->next_slot + 1) % run->slots;
		if (slot->batch.is_urgent)
			PM_TRY(drain(runner));
	}
}

static struct pm_error *run_sinks(struct runner *runner)
{
	const struct pm_run *run = &runner->stages.run;

	PM_TRY_ALLOC(runner->slots = calloc(run->slots, sizeof(*runner->slots)));
	for (size_t i = 0; i < run->slots; i++)
		runner->slots[i] = (struct slot){.job = {.run = run_job, .commit = commit_job},
						 .runner = runner};
	pm_vector_each(sink, &runner->plan->sinks)
		runner->uses_workers |= (*sink)->ops->process || (*sink)->ops->commit;
	TRY_SINKS(runner->plan, begin, run);
	/* The workers have older batches than the serial stage, so their error comes first. */
	PM_AUTO(pm_error_freep) struct pm_error *serial_error = pump(runner);
	PM_TRY(drain(runner));
	PM_TRY(PM_TAKE(serial_error));
	TRY_SINKS(runner->plan, end);
	return NULL;
}

struct pm_error *pm_plan_run(struct pm_plan *plan, struct pm_reader *reader)
{
	struct runner runner = {.plan = plan};
	struct pm_error *error = pm_stages_open(&runner.stages, plan, reader);

	if (!error)
		error = pm_reader_locate(reader, run_sinks(&runner));
	for (size_t i = 0; runner.slots && i < runner.stages.run.slots; i++)
		pm_batch_free(&runner.slots[i].batch);
	free(runner.slots);
	pm_stages_close(&runner.stages);
	return error;
}

struct pm_error *pm_plan_finish(struct pm_plan *plan)
{
	TRY_SINKS(plan, finish);
	PM_TRY(pm_progress(&plan->monitor, 1, 1)); /* the last chance to cancel */
	TRY_SINKS(plan, publish);
	return NULL;
}

struct pm_error *pm_plan_add_transform(struct pm_plan *plan, struct pm_transform *transform)
{
	if (pm_vector_push(&plan->transforms, transform))
		return NULL;
	transform->destroy(transform);
	return pm_error_no_memory();
}

struct pm_error *pm_plan_add_sink(struct pm_plan *plan, struct pm_sink *sink)
{
	if (pm_vector_push(&plan->sinks, sink))
		return NULL;
	pm_sink_destroy(sink);
	return pm_error_no_memory();
}

void pm_plan_free(struct pm_plan *plan)
{
	pm_vector_each(sink, &plan->sinks)
		pm_sink_destroy(*sink);
	pm_vector_each(transform, &plan->transforms)
		(*transform)->destroy(*transform);
	pm_vector_free(&plan->sinks);
	pm_vector_free(&plan->transforms);
}
