/*
 * The threads take turns at the serial stage, and each goes on to process the batch that it pulled.
 * A batch thus stays in one core's cache from its read to its write; handing it from a reading
 * thread to a worker doubled the CPU time of a conversion.
 */
#include "pipeline/pipeline.h"

#include <assert.h>
#include <pthread.h>

#include "pipeline/stages.h"

enum slot_state {
	FREE,
	IN_USE,
	PROCESSED
};

struct slot {
	enum slot_state state;
	unsigned last_worker; /* whose cache has its buffers */
	uint64_t number;      /* of the batch */
	struct pm_batch batch;
	struct pm_error *error;
	PM_CACHE_PADDING;
};

struct runner {
	const struct pm_plan *plan;
	struct pm_stages stages;
	struct slot *slots;
	size_t events_announced;
	struct pm_job turn; /* pulls the next batch; at most one is queued or pulling */

	pthread_mutex_t lock; /* for the slots' states and what follows */
	pthread_cond_t committed;
	uint64_t pulled_count, committed_count;
	bool awaits_slot; /* the next turn is not posted, since no slot is free */
	bool committing;
	struct pm_error *error; /* the oldest batch's, so that it does not depend on timing */
};

/* Calls a hook of every sink that has it, and returns from the caller at the first error. */
#define TRY_SINKS(plan, hook, ...)           \
	pm_vector_each(sink, &(plan)->sinks) \
	PM_TRY((*sink)->ops->hook ? (*sink)->ops->hook(*sink, ##__VA_ARGS__) : NULL)

/* Sinks may assume that no worker runs while they learn of an event. */
static struct pm_error *announce_events(struct runner *runner)
{
	struct pm_header *header = runner->stages.run.header;

	if (runner->events_announced == header->events.count)
		return NULL;
	pthread_mutex_lock(&runner->lock);
	while (runner->committed_count + 1 < runner->pulled_count)
		pthread_cond_wait(&runner->committed, &runner->lock);
	pthread_mutex_unlock(&runner->lock);
	for (; runner->events_announced < header->events.count; runner->events_announced++)
		TRY_SINKS(runner->plan, add_event, header->events.items[runner->events_announced]);
	header->events_in_use = header->events.count;
	return NULL;
}

static struct pm_error *pull(struct runner *runner, struct slot *slot)
{
	PM_TRY(pm_stages_next(&runner->stages, &slot->batch));
	PM_TRY(announce_events(runner));
	if (slot->batch.records.count)
		TRY_SINKS(runner->plan, observe, &slot->batch, slot - runner->slots);
	return NULL;
}

static struct pm_error *process(struct runner *runner, struct slot *slot, unsigned worker)
{
	TRY_SINKS(runner->plan, process, &slot->batch, worker, slot - runner->slots);
	return NULL;
}

static struct pm_error *commit(struct runner *runner, struct slot *slot)
{
	if (slot->batch.records.count)
		TRY_SINKS(runner->plan, commit, &slot->batch, slot - runner->slots);
	return NULL;
}

/* A slot is free, and the lock is held. */
static struct slot *claim_slot(struct runner *runner, unsigned worker)
{
	struct slot *best = NULL;

	for (struct slot *slot = runner->slots; slot < runner->slots + runner->stages.run.slots;
	     slot++) {
		/* A slot without buffers is better than one whose buffers another core has. */
		bool is_warm = slot->number && slot->last_worker == worker;

		if (slot->state == FREE && (!best || is_warm || (!slot->number && best->number)))
			best = slot;
		if (slot->state == FREE && is_warm)
			break;
	}
	assert(best);
	best->state = IN_USE;
	best->last_worker = worker;
	best->number = ++runner->pulled_count;
	return best;
}

/* The lock is held. */
static void offer_turn(struct runner *runner)
{
	runner->awaits_slot =
		runner->pulled_count - runner->committed_count == runner->stages.run.slots;
	if (!runner->awaits_slot && !runner->error)
		pm_pool_post(runner->stages.run.pool, &runner->turn);
}

static struct slot *next_to_commit(const struct runner *runner)
{
	for (struct slot *slot = runner->slots; slot < runner->slots + runner->stages.run.slots;
	     slot++)
		if (slot->state == PROCESSED && slot->number == runner->committed_count + 1)
			return slot;
	return NULL;
}

/* Commits every batch whose time has come, unless another thread is at it. The lock is held. */
static void commit_in_order(struct runner *runner)
{
	for (struct slot *slot; !runner->committing && (slot = next_to_commit(runner));) {
		if (!runner->error && !slot->error) {
			runner->committing = true;
			pthread_mutex_unlock(&runner->lock);
			slot->error = commit(runner, slot);
			pthread_mutex_lock(&runner->lock);
			runner->committing = false;
		}
		if (!runner->error)
			runner->error = PM_TAKE(slot->error);
		pm_error_free(PM_TAKE(slot->error));
		slot->state = FREE;
		runner->committed_count++;
		pthread_cond_broadcast(&runner->committed);
		if (runner->awaits_slot)
			offer_turn(runner);
	}
}

static void take_turn(struct pm_job *job, unsigned worker)
{
	struct runner *runner = PM_CONTAINER_OF(job, struct runner, turn);

	pthread_mutex_lock(&runner->lock);
	struct slot *slot = claim_slot(runner, worker);
	pthread_mutex_unlock(&runner->lock);

	slot->error = pull(runner, slot);
	if (!slot->error && slot->batch.records.count) {
		pthread_mutex_lock(&runner->lock);
		offer_turn(runner);
		pthread_mutex_unlock(&runner->lock);
		slot->error = process(runner, slot, worker);
	}

	pthread_mutex_lock(&runner->lock);
	/* If it is next, a short wait is cheaper than having another core fetch its output. */
	while (runner->committing && slot->number == runner->committed_count + 2)
		pthread_cond_wait(&runner->committed, &runner->lock);
	slot->state = PROCESSED;
	commit_in_order(runner);
	pthread_mutex_unlock(&runner->lock);
}

static struct pm_error *pump(struct runner *runner)
{
	bool uses_workers = false;

	pm_vector_each(sink, &runner->plan->sinks)
		uses_workers |= (*sink)->ops->process || (*sink)->ops->commit;
	if (uses_workers) {
		pm_pool_post(runner->stages.run.pool, &runner->turn);
		pm_pool_drain(runner->stages.run.pool);
		return runner->error;
	}
	do
		PM_TRY(pull(runner, runner->slots));
	while (runner->slots->batch.records.count);
	return NULL;
}

static struct pm_error *run_sinks(struct runner *runner)
{
	const struct pm_run *run = &runner->stages.run;

	PM_TRY_ALLOC(runner->slots = calloc(run->slots, sizeof(*runner->slots)));
	TRY_SINKS(runner->plan, begin, run);
	PM_TRY(pump(runner));
	TRY_SINKS(runner->plan, end);
	return NULL;
}

struct pm_error *pm_plan_run(struct pm_plan *plan, struct pm_reader *reader)
{
	struct runner runner = {
		.plan = plan,
		.turn = {.run = take_turn},
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.committed = PTHREAD_COND_INITIALIZER,
	};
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
