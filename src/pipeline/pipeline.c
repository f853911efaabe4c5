/*
 * A thread takes one batch through all its steps: prepare, pull, process, commit and deliver. Pulls
 * and commits take turns, in the order of the batches. A batch thus stays in one core's cache from
 * its read to its write; handing it from a reading thread to a worker doubled the CPU time of a
 * conversion.
 */
#include "pipeline/pipeline.h"

#include <assert.h>
#include <pthread.h>

#include "pipeline/stages.h"

/*
 * Slots open one by one while they fit in this. It binds where a batch becomes megabytes of text,
 * and a few cores then make more than any reader takes.
 */
#define SLOT_BUDGET (40 * PM_MIB)
#define FIRST_SLOTS 4

enum slot_state {
	FREE,
	CLAIMED,
	PREPARED,
	PULLED,
	PROCESSED,
	COMMITTED
};

struct slot {
	enum slot_state state;
	unsigned last_worker; /* whose cache has its buffers */
	uint64_t number;      /* of the batch */
	pthread_cond_t pulled;
	struct pm_batch batch;
	struct pm_error *error;
	PM_CACHE_PADDING;
};

struct runner {
	const struct pm_plan *plan;
	struct pm_stages stages;
	struct slot *slots;
	size_t events_announced;
	bool delivers;	    /* a sink has that hook */
	struct pm_job turn; /* starts on the next batch */

	pthread_mutex_t lock; /* for the slots' states and what follows */
	pthread_cond_t committed;
	size_t open_slots, largest_slot;
	uint64_t claimed_count, pulled_count, committed_count, freed_count;
	/* The preparer's, as of the last pull. Without it, a batch starts when the last is pulled.
	 */
	void (*prepare)(struct pm_stage *stage, size_t wanted, struct pm_batch *spare);
	bool turn_is_offered;
	bool pulling;
	bool input_ended; /* or has failed */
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
	while (runner->freed_count < runner->pulled_count)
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

static struct pm_error *deliver(struct runner *runner, struct slot *slot)
{
	TRY_SINKS(runner->plan, deliver, slot - runner->slots);
	return NULL;
}

/* A slot is free, and the lock is held. */
static struct slot *claim_slot(struct runner *runner, unsigned worker)
{
	struct slot *best = NULL;

	for (struct slot *slot = runner->slots; slot < runner->slots + runner->open_slots; slot++) {
		/* A slot without buffers is better than one whose buffers another core has. */
		bool is_warm = slot->number && slot->last_worker == worker;

		if (slot->state == FREE && (!best || is_warm || (!slot->number && best->number)))
			best = slot;
		if (slot->state == FREE && is_warm)
			break;
	}
	assert(best);
	best->state = CLAIMED;
	best->last_worker = worker;
	best->number = ++runner->claimed_count;
	return best;
}

/* The lock is held. */
static void offer_turn(struct runner *runner)
{
	if (runner->turn_is_offered || runner->input_ended || runner->error ||
	    runner->claimed_count - runner->freed_count == runner->open_slots ||
	    (!runner->prepare && runner->pulled_count < runner->claimed_count))
		return;
	runner->turn_is_offered = true;
	pm_pool_post(runner->stages.run.pool, &runner->turn);
}

/* The slot of the batch after `number`, if it is in this state. The lock is held. */
static struct slot *slot_after(const struct runner *runner, uint64_t number, enum slot_state state)
{
	for (struct slot *slot = runner->slots; slot < runner->slots + runner->open_slots; slot++)
		if (slot->state == state && slot->number == number + 1)
			return slot;
	return NULL;
}

/* The lock is held, and is given up meanwhile. */
static void prepare(struct runner *runner, struct slot *slot)
{
	__auto_type hook = runner->prepare;
	size_t wanted = runner->claimed_count - runner->pulled_count;

	if (!hook)
		return;
	pthread_mutex_unlock(&runner->lock);
	hook(runner->stages.preparer, wanted, &slot->batch);
	pthread_mutex_lock(&runner->lock);
}

/*
 * Pulls every batch whose time has come, unless another thread is at it. To wake each batch's own
 * thread for that would take longer than the pull. The lock is held.
 */
static void pull_in_order(struct runner *runner)
{
	const struct pm_stage *preparer = runner->stages.preparer;

	for (struct slot *slot;
	     !runner->pulling && (slot = slot_after(runner, runner->pulled_count, PREPARED));) {
		if (runner->input_ended) {
			pm_batch_clear(&slot->batch);
		} else {
			runner->pulling = true;
			pthread_mutex_unlock(&runner->lock);
			slot->error = pull(runner, slot);
			pthread_mutex_lock(&runner->lock);
			runner->pulling = false;
		}
		runner->input_ended = slot->error || !slot->batch.records.count;
		runner->prepare = preparer ? preparer->prepare : NULL;
		runner->pulled_count++;
		slot->state = PULLED;
		pthread_cond_signal(&slot->pulled);
		offer_turn(runner);
	}
}

/* The lock is held. */
static void free_slot(struct runner *runner, struct slot *slot)
{
	size_t size = slot->batch.data.capacity +
		      slot->batch.records.capacity * (sizeof(struct pm_record) + sizeof(void *));

	pm_vector_each(sink, &runner->plan->sinks)
		if ((*sink)->ops->slot_size)
			size += (*sink)->ops->slot_size(*sink, slot - runner->slots);
	runner->largest_slot = PM_MAX(runner->largest_slot, size);
	if (runner->open_slots < runner->stages.run.slots &&
	    runner->largest_slot <= SLOT_BUDGET / (runner->open_slots + 1))
		runner->open_slots++;
	slot->state = FREE;
	runner->freed_count++;
}

/* Commits every batch whose time has come, unless another thread is at it. The lock is held. */
static void commit_in_order(struct runner *runner)
{
	for (struct slot *slot; !runner->committing &&
				(slot = slot_after(runner, runner->committed_count, PROCESSED));) {
		if (!runner->error && !slot->error) {
			runner->committing = true;
			pthread_mutex_unlock(&runner->lock);
			slot->error = commit(runner, slot);
			pthread_mutex_lock(&runner->lock);
			runner->committing = false;
		}
		slot->state = COMMITTED;
		runner->committed_count++;
		if (runner->delivers && !runner->error && !slot->error) {
			pthread_cond_broadcast(&runner->committed);
			pthread_mutex_unlock(&runner->lock);
			slot->error = deliver(runner, slot);
			pthread_mutex_lock(&runner->lock);
		}
		if (!runner->error)
			runner->error = PM_TAKE(slot->error);
		pm_error_free(PM_TAKE(slot->error));
		free_slot(runner, slot);
		pthread_cond_broadcast(&runner->committed);
		offer_turn(runner);
	}
}

static void take_turn(struct pm_job *job, unsigned worker)
{
	struct runner *runner = PM_CONTAINER_OF(job, struct runner, turn);

	pthread_mutex_lock(&runner->lock);
	struct slot *slot = claim_slot(runner, worker);
	runner->turn_is_offered = false;
	offer_turn(runner);
	prepare(runner, slot);
	slot->state = PREPARED;
	pull_in_order(runner);
	while (slot->state != PULLED)
		pthread_cond_wait(&slot->pulled, &runner->lock);
	pthread_mutex_unlock(&runner->lock);

	if (!slot->error && slot->batch.records.count)
		slot->error = process(runner, slot, worker);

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

	pm_vector_each(sink, &runner->plan->sinks) {
		uses_workers |= (*sink)->ops->process || (*sink)->ops->commit;
		runner->delivers |= (*sink)->ops->deliver != NULL;
	}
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
	for (size_t i = 0; i < run->slots; i++)
		runner->slots[i].pulled = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
	runner->open_slots = PM_MIN(run->slots, FIRST_SLOTS);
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
