#include "stream/cpu_order.h"

#include "stream/spill.h"

#define CPU_LIMIT 65536
#define STRAGGLER_COUNT_LIMIT 32768
#define STRAGGLER_SIZE_LIMIT (4 * PM_MIB)
#define STRAGGLER_SEARCH_LIMIT 256
/*
 * A stream is looked at this many batches ahead. At its start it is read until the first time is
 * known, and what exceeds the limit waits in a file.
 */
#define LOOKAHEAD 6
#define FIRST_LOOKAHEAD_LIMIT 32

struct straggler {
	struct straggler *next; /* of its CPU, in time order */
	struct pm_record record;
	uint8_t packed[];
};

struct cpu {
	uint64_t newest;
	struct straggler *stragglers;
	struct straggler *last_added; /* or NULL; the next one usually follows it */
};

struct cpu_order {
	struct pm_stage stage;
	struct pm_order_options options;
	PM_VECTOR(struct cpu) cpus;
	size_t straggler_count, straggler_size;
	uint64_t earliest;   /* of their times */
	bool has_stragglers; /* or has had any */
	bool overwhelmed;
	PM_VECTOR(struct pm_record) records;

	bool reads_twice; /* the first pass finds every straggler of a file */
	bool started;
	bool input_ended;
	size_t rounds;
	struct pm_batch ahead[FIRST_LOOKAHEAD_LIMIT]; /* oldest first */
	size_t ahead_count;
	struct pm_spill spill;
	struct pm_spill_range spilled; /* it follows those */

	struct pm_stage leftovers; /* what total order takes over */
	struct pm_stage *total_order;
};

static struct pm_error *keep_straggler(struct cpu_order *order, struct cpu *cpu,
				       const struct pm_record *record)
{
	struct straggler *added = malloc(sizeof(*added) + record->size);
	bool follows = cpu->last_added && cpu->last_added->record.time <= record->time;
	struct straggler **link = follows ? &cpu->last_added->next : &cpu->stragglers;

	PM_TRY_ALLOC(added);
	for (size_t steps = 0; *link && (*link)->record.time <= record->time; link = &(*link)->next)
		order->overwhelmed |= ++steps > STRAGGLER_SEARCH_LIMIT;
	*added = (struct straggler){*link, *record};
	pm_record_pack(record, added->packed, &added->record);
	*link = cpu->last_added = added;
	order->earliest =
		order->straggler_count ? PM_MIN(order->earliest, record->time) : record->time;
	order->straggler_size += record->size;
	order->has_stragglers = true;
	order->overwhelmed |= ++order->straggler_count >= STRAGGLER_COUNT_LIMIT ||
			      order->straggler_size >= STRAGGLER_SIZE_LIMIT;
	return NULL;
}

static struct pm_error *add_cpus(struct cpu_order *order, uint32_t number)
{
	order->overwhelmed |= number >= CPU_LIMIT;
	while (!order->overwhelmed && order->cpus.count <= number)
		PM_TRY_ALLOC(pm_vector_push(&order->cpus, (struct cpu){0}));
	return NULL;
}

/* Takes the stragglers out of the batch and, unless an earlier pass did, keeps them. */
static struct pm_error *lift_stragglers(struct cpu_order *order, struct pm_batch *batch, bool keep)
{
	if (!batch->records.count)
		return NULL;
	struct pm_record *out = batch->records.items;
	const struct pm_record *end = out + batch->records.count;

	for (const struct pm_record *record = out; record < end; record++) {
		if (PM_UNLIKELY(!record->event)) {
			order->rounds += record->type == PM_RECORD_FINISHED_ROUND;
		} else {
			uint32_t number = pm_record_cpu(record);

			if (PM_UNLIKELY(number >= order->cpus.count))
				PM_TRY(add_cpus(order, number));
			struct cpu *cpu = order->overwhelmed ? NULL : &order->cpus.items[number];
			if (cpu && PM_UNLIKELY(record->time < cpu->newest)) {
				PM_TRY(keep ? keep_straggler(order, cpu, record) : NULL);
				continue;
			}
			if (cpu)
				cpu->newest = record->time;
		}
		if (PM_UNLIKELY(out != record))
			*out = *record;
		out++;
	}
	batch->records.count = out - batch->records.items;
	return NULL;
}

/* Adds the CPU's stragglers from before `time` to order->records. */
static struct pm_error *give_stragglers(struct cpu_order *order, struct cpu *cpu, uint64_t time,
					struct pm_batch *batch)
{
	while (cpu->stragglers && cpu->stragglers->record.time < time) {
		PM_AUTO_FREE struct straggler *first = cpu->stragglers;

		cpu->stragglers = first->next;
		if (cpu->last_added == first)
			cpu->last_added = NULL;
		order->straggler_count--;
		order->straggler_size -= first->record.size;
		PM_TRY(pm_batch_adopt(batch, &first->record));
		PM_TRY_ALLOC(pm_vector_push(&order->records, first->record));
	}
	return NULL;
}

static bool reaches(const struct pm_batch *batch, uint64_t time)
{
	pm_vector_each(record, &batch->records)
		if (record->time > time)
			return true;
	return !batch->records.count;
}

/* An empty batch gets all that are left. */
static struct pm_error *return_stragglers(struct cpu_order *order, struct pm_batch *batch)
{
	if (!order->straggler_count || !reaches(batch, order->earliest))
		return NULL;
	order->records.count = 0;
	pm_vector_each(record, &batch->records) {
		if (record->event && pm_record_cpu(record) < order->cpus.count)
			PM_TRY(give_stragglers(order, &order->cpus.items[pm_record_cpu(record)],
					       record->time, batch));
		PM_TRY_ALLOC(pm_vector_push(&order->records, *record));
	}
	for (size_t i = 0; !batch->records.count && i < order->cpus.count; i++)
		PM_TRY(give_stragglers(order, &order->cpus.items[i], UINT64_MAX, batch));
	order->earliest = UINT64_MAX;
	pm_vector_each(cpu, &order->cpus)
		if (cpu->stragglers)
			order->earliest = PM_MIN(order->earliest, cpu->stragglers->record.time);
	pm_vector_swap(&batch->records, &order->records);
	batch->in_file = false;
	return NULL;
}

static void forget_stragglers(struct cpu_order *order)
{
	pm_vector_each(cpu, &order->cpus) {
		while (cpu->stragglers) {
			PM_AUTO_FREE struct straggler *first = cpu->stragglers;

			cpu->stragglers = first->next;
		}
	}
	order->straggler_count = 0;
}

/* Pulls a batch that has more than stragglers, or an empty one at the end. */
static struct pm_error *pull(struct cpu_order *order, struct pm_batch *batch, bool is_first_sight)
{
	do {
		PM_TRY(pm_stage_next(order->stage.upstream, batch));
		order->input_ended = !batch->records.count;
		if (is_first_sight)
			pm_time_span_extend(order->options.span, pm_time_span_of(batch),
					    !order->started);
		if (is_first_sight || order->has_stragglers)
			PM_TRY(lift_stragglers(order, batch, is_first_sight));
	} while (!batch->records.count && !order->input_ended);
	return NULL;
}

static struct pm_error *survey_file(struct cpu_order *order)
{
	PM_AUTO(pm_batch_free) struct pm_batch batch = {0};

	pm_reader_expect_second_pass(order->options.reader);
	while (!order->input_ended && !order->overwhelmed)
		PM_TRY(pull(order, &batch, true));
	pm_vector_each(cpu, &order->cpus)
		cpu->newest = 0;
	if (order->overwhelmed)
		forget_stragglers(order);
	return pm_reader_rewind(order->options.reader);
}

/* After two rounds, no record still to come is older than all so far. */
static struct pm_error *find_first_time(struct cpu_order *order)
{
	PM_AUTO(pm_batch_free) struct pm_batch extra = {0};

	while (!order->input_ended && !order->overwhelmed && order->rounds < 2) {
		if (order->ahead_count < FIRST_LOOKAHEAD_LIMIT) {
			PM_TRY(pull(order, &order->ahead[order->ahead_count], true));
			order->ahead_count += !order->input_ended;
		} else {
			PM_TRY(pull(order, &extra, true));
			PM_TRY(pm_spill_append(&order->spill, &extra));
		}
	}
	order->spilled.end = order->spill.size;
	return NULL;
}

static bool has_spilled(const struct cpu_order *order)
{
	return order->spilled.start < order->spilled.end;
}

static struct pm_error *take_spilled(struct cpu_order *order, struct pm_batch *batch)
{
	pm_batch_clear(batch);
	PM_TRY(pm_spill_take(&order->spill, &order->spilled, PM_BATCH_SIZE, batch));
	if (!has_spilled(order))
		pm_spill_free(&order->spill);
	return NULL;
}

static struct pm_error *look_ahead(struct cpu_order *order)
{
	while (order->ahead_count < LOOKAHEAD && !order->overwhelmed &&
	       (has_spilled(order) || !order->input_ended)) {
		struct pm_batch *batch = &order->ahead[order->ahead_count];

		PM_TRY(has_spilled(order) ? take_spilled(order, batch) : pull(order, batch, true));
		order->ahead_count += batch->records.count > 0;
	}
	return NULL;
}

/* Swaps the oldest batch for an empty one. */
static void take_ahead(struct cpu_order *order, struct pm_batch *batch)
{
	if (!order->ahead_count)
		return;
	struct pm_batch empty = *batch;
	*batch = order->ahead[0];
	memmove(order->ahead, order->ahead + 1, --order->ahead_count * sizeof(*batch));
	order->ahead[order->ahead_count] = empty;
	if (order->ahead_count >= LOOKAHEAD)
		pm_batch_free(&order->ahead[order->ahead_count]);
}

static struct pm_error *next_leftovers(struct pm_stage *stage, struct pm_batch *batch)
{
	struct cpu_order *order = PM_CONTAINER_OF(stage, struct cpu_order, leftovers);

	if (order->straggler_count)
		return return_stragglers(order, batch);
	if (!order->ahead_count)
		return has_spilled(order) ? take_spilled(order, batch)
					  : pm_stage_next(order->stage.upstream, batch);
	take_ahead(order, batch);
	batch->in_file = false;
	return NULL;
}

static struct pm_error *next_batch(struct pm_stage *stage, struct pm_batch *batch)
{
	struct cpu_order *order = PM_CONTAINER_OF(stage, struct cpu_order, stage);

	if (!order->started)
		PM_TRY(order->reads_twice ? survey_file(order) : find_first_time(order));
	if (!order->reads_twice)
		PM_TRY(look_ahead(order));
	if (order->overwhelmed && !order->total_order) {
		struct pm_stage *total_order;

		PM_TRY(pm_order_create(&order->options, &total_order));
		total_order->upstream = &order->leftovers;
		order->total_order = total_order;
	}
	order->started = true;
	if (order->total_order)
		return pm_stage_next(order->total_order, batch);
	if (order->reads_twice)
		PM_TRY(pull(order, batch, false));
	else
		take_ahead(order, batch);
	return return_stragglers(order, batch);
}

static void destroy(struct pm_stage *stage)
{
	struct cpu_order *order = PM_CONTAINER_OF(stage, struct cpu_order, stage);

	if (order->total_order)
		order->total_order->destroy(order->total_order);
	for (size_t i = 0; i < FIRST_LOOKAHEAD_LIMIT; i++)
		pm_batch_free(&order->ahead[i]);
	forget_stragglers(order);
	pm_spill_free(&order->spill);
	pm_vector_free(&order->cpus);
	pm_vector_free(&order->records);
	free(order);
}

struct pm_error *pm_cpu_order_create(const struct pm_order_options *options, struct pm_stage **ret)
{
	const struct pm_reader_facts *facts = pm_reader_facts(options->reader);
	bool is_compressed =
		pm_reader_header(options->reader)->features.present[PM_FEATURE_COMPRESSED];
	struct cpu_order *order = malloc(sizeof(*order));

	PM_TRY_ALLOC(order);
	*order = (struct cpu_order){
		.stage = {.next = next_batch, .destroy = destroy},
		.leftovers = {.next = next_leftovers},
		.options = *options,
		.spill = {.fd = -1},
		/* Unpacking twice is the lesser cost only for a directory, which has no rounds. */
		.reads_twice = facts->size && (!is_compressed || facts->directory),
	};
	*ret = &order->stage;
	return NULL;
}
