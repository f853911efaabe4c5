/* Keeps the workers busy with the chunks that will be needed next. chunk.h has the plan. */
#include "itrace/pt/decoder.h"

#include <assert.h>

#include "itrace/events.h"
#include "itrace/pt/paths.h"
#include "itrace/pt/stream.h"

/* With a sample for every few branches, a chunk grows a hundredfold. */
#define DENSE_CHUNK_SIZE (4 * PM_KIB)
#define SPARSE_CHUNK_SIZE (64 * PM_KIB)
#define DENSE_PERIOD 2000

/* These bound the work that is done ahead, and so the memory, however many threads there are. */
#define WALK_LIMIT 16
#define WALK_MEMORY (30 * PM_MIB)
#define REPLAY_MEMORY (10 * PM_MIB)
#define PATH_MEMORY (10 * PM_MIB)
#define PATH_CACHE_LIMIT (2 * PM_MIB)

/* Bits of the event's config. The first says that the one for branches counts. */
#define CONFIG_PASS_THROUGH PM_BIT(0)
#define CONFIG_CYCLES PM_BIT(1)
#define CONFIG_POWER_EVENTS PM_BIT(4)
#define CONFIG_BRANCHES PM_BIT(13)
#define MTC_PERIOD_LIMIT 15
#define BUS_HZ 100000000

struct queue {
	struct pm_pt_stream stream;
	struct pm_pt_carry carry;
	struct pm_pt_chunk *first, *last; /* cut, and not yet replayed to the end */
	uint64_t next_instant;		  /* of the chunk that is not cut yet */
	/* What the last replay made. Its chunk is reused while these wait for their turn. */
	struct pm_piece *output;
	uint64_t output_instant;
};

struct decoder {
	struct pm_trace_decoder decoder;
	struct pm_pt_setup setup;
	struct pm_pool *pool;
	size_t chunk_size;
	size_t workers;
	/* One more, since a chunk that is asked for is never held back. */
	struct pm_pt_paths paths[WALK_LIMIT + 1];
	size_t path_count;
	struct pm_pt_chunk *first_to_carry, *last_to_carry, *spare;
	size_t walking, replaying; /* chunks in these two states, ahead of the need for them */
	size_t largest_walk, largest_output; /* of one chunk so far, in bytes */
	bool knows_output;
	struct queue queues[];
};

static struct decoder *decoder_of(const struct pm_pt_chunk *chunk)
{
	return PM_CONTAINER_OF(chunk->setup, struct decoder, setup);
}

/* There are enough for the walks that can run at once. With few threads, each keeps its own. */
static struct pm_pt_paths *claim_paths(struct decoder *self, unsigned worker)
{
	while (atomic_exchange(&self->paths[worker % self->path_count].is_claimed, true))
		worker++;
	return &self->paths[worker % self->path_count];
}

static void run_walk(struct pm_job *job, unsigned worker)
{
	struct pm_pt_chunk *chunk = PM_CONTAINER_OF(job, struct pm_pt_chunk, job);
	struct pm_pt_paths *paths = claim_paths(decoder_of(chunk), worker);

	chunk->read_error = pm_pt_stream_load(chunk);
	chunk->failed = chunk->read_error || !pm_pt_paths_prepare(paths, chunk->last_psb);
	if (!chunk->failed)
		pm_pt_walk(chunk, paths);
	atomic_store(&paths->is_claimed, false);
	if (chunk->setup->keeps_stacks && !chunk->failed)
		pm_pt_sum_up(chunk);
}

static void run_replay(struct pm_job *job, unsigned worker PM_UNUSED)
{
	pm_pt_replay(PM_CONTAINER_OF(job, struct pm_pt_chunk, job));
}

static void note_next_instant(struct decoder *self, size_t index)
{
	const struct pm_trace *trace = self->setup.trace;
	struct queue *queue = &self->queues[index];
	uint64_t instant = trace->queues.items[index].instant;

	if (!trace->timeless && queue->stream.tsc)
		instant = PM_MIN(pm_pt_tsc_to_ns(&trace->info, queue->stream.tsc), PM_INSTANT_END);
	queue->next_instant =
		queue->stream.has_ended ? UINT64_MAX : PM_MAX(queue->next_instant, instant);
}

static struct pm_pt_chunk *add_chunk(struct decoder *self, size_t index)
{
	struct queue *queue = &self->queues[index];
	struct pm_pt_chunk *chunk = self->spare ? self->spare : calloc(1, sizeof(*chunk));

	if (!chunk)
		return NULL;
	self->spare = chunk->next_in_queue;
	chunk->setup = &self->setup;
	chunk->writer.trace = self->setup.trace;
	chunk->queue = index;
	chunk->stream = &queue->stream;
	chunk->instant = queue->next_instant;
	chunk->next_in_queue = chunk->next_to_carry = NULL;
	chunk->is_carried = false;
	*(queue->first ? &queue->last->next_in_queue : &queue->first) = chunk;
	return queue->last = chunk;
}

static struct pm_error *start_walk(struct decoder *self, size_t index)
{
	struct pm_trace *trace = self->setup.trace;
	struct queue *queue = &self->queues[index];
	struct pm_pt_chunk *chunk = add_chunk(self, index);

	PM_TRY_ALLOC(chunk);
	PM_TRY(pm_pt_stream_cut(&queue->stream, self->chunk_size, chunk));
	self->largest_walk =
		PM_MAX(self->largest_walk, (chunk->last_psb + 1) * sizeof(struct pm_pt_step));
	note_next_instant(self, index);
	uint64_t end = trace->timeless ? chunk->instant : queue->next_instant;

	PM_TRY(pm_timeline_take(trace->timeline, index, end, &chunk->stays));
	pm_timeline_forget(trace->timeline, index, queue->next_instant);
	*(self->first_to_carry ? &self->last_to_carry->next_to_carry : &self->first_to_carry) =
		chunk;
	self->last_to_carry = chunk;
	self->walking++;
	chunk->job.run = run_walk;
	pm_pool_submit(self->pool, &chunk->job);
	return NULL;
}

static bool may_walk_ahead(const struct decoder *self)
{
	return !self->walking || (self->walking < PM_MIN(2 * self->workers - 1, WALK_LIMIT) &&
				  self->walking < WALK_MEMORY / self->largest_walk);
}

static bool may_replay_ahead(const struct decoder *self)
{
	return self->knows_output && self->replaying < self->workers &&
	       self->replaying < REPLAY_MEMORY / (self->largest_walk + self->largest_output);
}

/* Cuts chunks in the order of their starts, which is the order in which they will be asked for. */
static struct pm_error *start_walks(struct decoder *self)
{
	while (may_walk_ahead(self)) {
		size_t best = 0;

		for (size_t i = 1; i < self->setup.trace->queues.count; i++)
			if (self->queues[i].next_instant < self->queues[best].next_instant)
				best = i;
		if (self->queues[best].stream.has_ended)
			break;
		PM_TRY(start_walk(self, best));
	}
	return NULL;
}

static void submit_replay(struct decoder *self, struct pm_pt_chunk *chunk)
{
	chunk->job.run = run_replay;
	self->replaying++;
	pm_pool_submit(self->pool, &chunk->job);
}

static size_t walk_memory(const struct pm_pt_chunk *chunk)
{
	return chunk->steps.capacity * sizeof(struct pm_pt_step) +
	       chunk->timings.capacity * sizeof(struct pm_pt_timing) +
	       chunk->marks.capacity * sizeof(struct pm_pt_mark);
}

static struct pm_error *carry_next(struct decoder *self)
{
	struct pm_pt_chunk *chunk = self->first_to_carry;

	self->first_to_carry = chunk->next_to_carry;
	self->walking--;
	pm_pool_wait(self->pool, &chunk->job);
	PM_TRY(PM_TAKE(chunk->read_error));
	self->largest_walk = PM_MAX(self->largest_walk, walk_memory(chunk));
	PM_TRY(pm_pt_carry(&self->queues[chunk->queue].carry, chunk));
	chunk->is_carried = true;
	pm_pt_replay_start(chunk);
	submit_replay(self, chunk);
	return start_walks(self);
}

static void retire_first(struct decoder *self, struct queue *queue)
{
	struct pm_pt_chunk *chunk = queue->first;

	pm_pool_wait(self->pool, &chunk->job);
	pm_timeline_release(self->setup.trace->timeline, &chunk->stays);
	queue->first = chunk->next_in_queue;
	chunk->next_in_queue = self->spare;
	self->spare = chunk;
}

/* Waits for the queue's next replay, and makes its samples the queue's output. */
static struct pm_error *take_output(struct decoder *self, size_t index)
{
	struct queue *queue = &self->queues[index];

	if (!queue->first)
		PM_TRY(start_walk(self, index));
	struct pm_pt_chunk *chunk = queue->first;

	assert(chunk);
	PM_TRY(start_walks(self));
	while (self->first_to_carry && (!chunk->is_carried || may_replay_ahead(self)))
		PM_TRY(carry_next(self));
	pm_pool_wait(self->pool, &chunk->job);
	self->replaying--;
	PM_TRY(PM_TAKE(chunk->writer.error));
	PM_TRY_ALLOC(!chunk->failed);
	self->knows_output = true;
	self->largest_output = PM_MAX(self->largest_output, chunk->writer.memory);
	queue->output = pm_sample_writer_take(&chunk->writer);
	queue->output_instant = chunk->instant;
	if (pm_pt_replay_has_ended(chunk))
		retire_first(self, queue);
	else
		submit_replay(self, chunk);
	return NULL;
}

static struct pm_error *next(struct pm_trace_decoder *decoder, size_t index, struct pm_piece **ret)
{
	struct decoder *self = PM_CONTAINER_OF(decoder, struct decoder, decoder);
	struct queue *queue = &self->queues[index];

	PM_TRY(pm_reader_report(self->setup.trace->run->reader));
	if (!queue->output)
		PM_TRY(take_output(self, index));
	*ret = queue->output;
	if (queue->output)
		queue->output = queue->output->next;
	return NULL;
}

static uint64_t earliest(struct pm_trace_decoder *decoder, size_t index)
{
	const struct queue *queue =
		&PM_CONTAINER_OF(decoder, struct decoder, decoder)->queues[index];

	if (queue->output)
		return queue->output_instant;
	return queue->first ? queue->first->instant : queue->next_instant;
}

static void free_chunk(struct pm_pt_chunk *chunk)
{
	pm_error_free(chunk->read_error);
	pm_buffer_free(&chunk->bytes);
	pm_buffer_free(&chunk->previous);
	pm_vector_free(&chunk->stays);
	pm_vector_free(&chunk->steps);
	pm_vector_free(&chunk->timings);
	pm_vector_free(&chunk->marks);
	pm_vector_free(&chunk->missing);
	pm_vector_each(part, &chunk->parts) {
		pm_stacks_free(&part->summary);
		pm_stacks_free(&part->before);
	}
	pm_vector_free(&chunk->parts);
	pm_vector_free(&chunk->due_list);
	pm_stacks_free(&chunk->replay.stacks);
	pm_sample_writer_free(&chunk->writer);
	free(chunk);
}

static void destroy(struct pm_trace_decoder *decoder)
{
	struct decoder *self = PM_CONTAINER_OF(decoder, struct decoder, decoder);

	for (size_t i = 0; i < self->setup.trace->queues.count; i++) {
		while (self->queues[i].first)
			retire_first(self, &self->queues[i]);
		pm_piece_release_list(self->queues[i].output);
		pm_pt_stream_free(&self->queues[i].stream);
	}
	for (struct pm_pt_chunk *chunk; (chunk = self->spare); free_chunk(chunk))
		self->spare = chunk->next_in_queue;
	for (size_t i = 0; i < self->path_count; i++)
		pm_pt_paths_free(&self->paths[i]);
	pm_pt_code_destroy(self->setup.code);
	free(self);
}

static bool has_conversion(const struct pm_trace_info *info)
{
	return info->time_mult && info->time_mult <= UINT32_MAX && info->time_shift <= 32;
}

bool pm_pt_has_time(const struct pm_trace *trace)
{
	return trace->event->attr.config & trace->info.tsc_mask && trace->info.has_time_zero &&
	       has_conversion(&trace->info);
}

/* Gives the period for the event's attr. */
static uint64_t set_up_sampling(struct pm_pt_setup *setup)
{
	const struct pm_trace *trace = setup->trace;
	const struct pm_itrace_options *options = trace->options;
	uint64_t period = options->period;

	if (options->unit == PM_PERIOD_NANOSECONDS && has_conversion(&trace->info))
		period = PM_MIN(pm_pt_ns_to_ticks(&trace->info, period), (uint64_t)INT64_MAX);
	if (!options->instructions || !setup->walks_code)
		return period;
	if (options->unit == PM_PERIOD_INSTRUCTIONS || !period)
		setup->period = PM_MAX(period, 1);
	else
		setup->ticks = PM_BIT(63 - __builtin_clzll(period));
	return period;
}

static void set_up_clocks(struct pm_pt_setup *setup)
{
	struct pm_trace_info *info = &setup->trace->info;
	uint64_t mask = info->mtc_period_mask;

	pm_pt_skimmer_init(&setup->skimmer);
	if (mask)
		setup->mtc_shift =
			(setup->trace->event->attr.config & mask) >> __builtin_ctzll(mask) &
			MTC_PERIOD_LIMIT;
	setup->needs_clock = !setup->trace->timeless || setup->ticks;
	setup->counts_cycles =
		setup->needs_clock && setup->trace->event->attr.config & CONFIG_CYCLES;
	if (!has_conversion(info))
		return;
	uint64_t tsc_hz = pm_pt_ns_to_ticks(info, PM_NS_PER_SECOND);

	if (!info->non_turbo_ratio)
		info->non_turbo_ratio = (tsc_hz + BUS_HZ / 2) / BUS_HZ;
	if (info->non_turbo_ratio)
		setup->bus_khz = tsc_hz / info->non_turbo_ratio / 1000;
}

static struct pm_error *set_up(struct decoder *self)
{
	struct pm_pt_setup *setup = &self->setup;
	struct pm_trace *trace = setup->trace;
	const struct pm_itrace_options *options = trace->options;
	uint64_t config = trace->event->attr.config;

	setup->walks_code = !options->quickness &&
			    (config & CONFIG_BRANCHES || !(config & CONFIG_PASS_THROUGH));
	setup->keeps_stacks = options->chain_size || options->branch_stack_size;
	uint64_t period = set_up_sampling(setup);

	set_up_clocks(setup);
	bool is_dense = options->branch_flow || (options->instructions && period < DENSE_PERIOD);

	self->chunk_size = is_dense ? DENSE_CHUNK_SIZE : SPARSE_CHUNK_SIZE;
	PM_TRY(pm_trace_add_events(trace, period, config & CONFIG_POWER_EVENTS));
	return setup->walks_code ? pm_pt_code_create(&setup->code) : NULL;
}

struct pm_error *pm_pt_decoder_create(struct pm_trace *trace, struct pm_trace_decoder **ret)
{
	unsigned threads = pm_pool_threads(trace->run->pool);
	struct decoder *self =
		calloc(1, sizeof(*self) + trace->queues.count * sizeof(struct queue));

	PM_TRY_ALLOC(self);
	*ret = &self->decoder;
	self->decoder = (struct pm_trace_decoder){earliest, next, destroy};
	self->setup.trace = trace;
	self->pool = trace->run->pool;
	self->workers = threads;
	self->path_count = PM_MIN(threads, PM_COUNT_OF(self->paths));
	for (size_t i = 0; i < self->path_count; i++) {
		self->paths[i].setup = &self->setup;
		self->paths[i].cache_limit =
			PM_MIN(PATH_MEMORY / self->path_count, PATH_CACHE_LIMIT);
	}
	PM_TRY(set_up(self));
	for (size_t i = 0; i < trace->queues.count; i++) {
		PM_TRY(pm_pt_stream_open(&self->queues[i].stream, trace, &trace->queues.items[i]));
		note_next_instant(self, i);
		pm_timeline_forget(trace->timeline, i, self->queues[i].next_instant);
	}
	return NULL;
}
