#include "stream/order.h"

#include <inttypes.h>

#include "stream/merge.h"

/*
 * A run shorter than the granule is not worth a place in the merge, so it is joined to what
 * follows and sorted. The granule doubles as extents add up, which keeps their list small.
 */
#define FIRST_GRANULE (4 * PM_KIB)
#define GRANULE_DOUBLINGS 8
#define EXTENTS_PER_DOUBLING 16384
#define UNSORTED_GRANULES 8

#define SMALLEST_WINDOW (2 * PM_KIB)
#define LARGEST_WINDOW (64 * PM_KIB)

/* What the rounds release is held for two more steps of input, in case a record comes late. */
#define MARGIN_STEP (2 * PM_MIB)

struct order {
	struct pm_stage stage;
	struct pm_order_options options;
	struct pm_merge merge;
	struct pm_batch input;
	bool input_ended;
	bool is_stream; /* some records could not be read again, so they cannot all be waited for */

	/* A file's runs. Those before `extents_merged` are in the merge. */
	PM_VECTOR(struct pm_extent) extents;
	size_t extents_merged;
	size_t window_size;

	uint64_t newest, newest_at_last_round;
	uint64_t released_by_rounds;
	uint64_t margin[2];
	size_t margin_fill;
	uint64_t safe; /* no record still to come is older */
	bool urgent;

	uint64_t last_given;
	uint64_t late_count;
};

/* Whether the record starts a new extent. */
PM_INLINE bool breaks(const struct pm_extent *extent, const struct pm_record *record,
		      size_t granule)
{
	if (!extent->sorted)
		return extent->size >= UNSORTED_GRANULES * granule;
	return record->time < extent->max_time && extent->size >= granule;
}

PM_INLINE void extend(struct pm_extent *extent, const struct pm_record *record)
{
	extent->size += record->size;
	extent->sorted &= record->time >= extent->max_time;
	extent->min_time = PM_MIN(extent->min_time, record->time);
	extent->max_time = PM_MAX(extent->max_time, record->time);
}

static struct pm_extent empty_extent(uint64_t position)
{
	return (struct pm_extent){.position = position, .min_time = UINT64_MAX, .sorted = true};
}

static struct pm_error *index_batch(struct order *order)
{
	size_t granule = FIRST_GRANULE
			 << PM_MIN(order->extents.count / EXTENTS_PER_DOUBLING, GRANULE_DOUBLINGS);
	struct pm_extent extent = order->extents.count
					  ? order->extents.items[--order->extents.count]
					  : empty_extent(0);
	const struct pm_record *end = order->input.records.items + order->input.records.count;

	for (const struct pm_record *record = order->input.records.items; record < end; record++) {
		bool follows = record->position == extent.position + extent.size;

		if (PM_UNLIKELY(!pm_merge_keeps(record))) {
			extent.size += follows && extent.size ? record->size : 0;
			continue;
		}
		if (PM_UNLIKELY(!follows || breaks(&extent, record, granule))) {
			if (extent.size)
				PM_TRY_ALLOC(pm_vector_push(&order->extents, extent));
			extent = empty_extent(record->position);
		}
		extend(&extent, record);
	}
	if (extent.size)
		PM_TRY_ALLOC(pm_vector_push(&order->extents, extent));
	return NULL;
}

static struct pm_error *hold_batch(struct order *order)
{
	struct pm_record *kept = order->input.records.items;
	uint64_t newest = order->newest;
	size_t size = 0;

	pm_vector_each(record, &order->input.records) {
		newest = PM_MAX(newest, record->time);
		if (record->type == PM_RECORD_FINISHED_ROUND && !order->options.ignore_rounds) {
			order->released_by_rounds = order->newest_at_last_round;
			order->newest_at_last_round = newest;
		}
		if (!pm_merge_keeps(record) ||
		    (order->options.drop_samples && record->type == PM_RECORD_SAMPLE))
			continue;
		if (kept != record)
			*kept = *record;
		size += kept++->size;
	}
	order->newest = newest;
	order->margin_fill += size;
	order->input.records.count = kept - order->input.records.items;
	return size ? pm_merge_add_batch(&order->merge, &order->input, size) : NULL;
}

static void advance_safe_time(struct order *order)
{
	if (order->margin_fill >= MARGIN_STEP) {
		order->margin_fill = 0;
		order->safe = PM_MAX(order->safe, order->margin[0]);
		order->margin[0] = order->margin[1];
		order->margin[1] = order->released_by_rounds;
	}
	if (order->urgent)
		order->safe = PM_MAX(order->safe, order->released_by_rounds);
}

static int compare_starts(const void *a, const void *b)
{
	const struct pm_extent *first = a, *second = b;

	return first->min_time != second->min_time ? PM_COMPARE(first->min_time, second->min_time)
						   : PM_COMPARE(first->position, second->position);
}

static int compare_times(const void *a, const void *b)
{
	return PM_COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* Sorts the extents, and shares the budget among as many as are ever open together. */
static struct pm_error *plan_extents(struct order *order)
{
	size_t count = order->extents.count;
	PM_AUTO_FREE uint64_t *ends = calloc(count + 1, sizeof(*ends));
	size_t most_open = 1;

	PM_TRY_ALLOC(ends);
	pm_vector_sort(&order->extents, compare_starts);
	for (size_t i = 0; i < count; i++)
		ends[i] = order->extents.items[i].max_time;
	qsort(ends, count, sizeof(*ends), compare_times);
	for (size_t opened = 0, closed = 0; opened < count; opened++) {
		while (closed < opened && ends[closed] < order->extents.items[opened].min_time)
			closed++;
		most_open = PM_MAX(most_open, opened + 1 - closed);
	}
	/* The descriptions of small records take up to three times their bytes. */
	order->window_size =
		PM_CLAMP(order->merge.budget / 4 / most_open, SMALLEST_WINDOW, LARGEST_WINDOW);
	return NULL;
}

static struct pm_error *merge_next_extent(struct order *order)
{
	return pm_merge_add_extent(&order->merge, &order->extents.items[order->extents_merged++],
				   order->window_size);
}

void pm_time_span_extend(struct pm_time_span *span, const struct pm_batch *batch, bool moves_first)
{
	uint64_t first = span->first ? span->first : UINT64_MAX;
	uint64_t last = span->last;

	pm_vector_each(record, &batch->records) {
		if (PM_LIKELY(record->time && record->time <= PM_REAL_TIME_LIMIT &&
			      record->type < PM_RECORD_KERNEL_END)) {
			first = PM_MIN(first, record->time);
			last = PM_MAX(last, record->time);
		}
	}
	if (last && (moves_first || !span->first))
		span->first = first;
	span->last = last;
}

static struct pm_error *read_input(struct order *order)
{
	PM_TRY(pm_stage_next(order->stage.upstream, &order->input));
	order->input_ended = !order->input.records.count;
	if (order->input_ended) {
		order->safe = UINT64_MAX;
		pm_batch_free(&order->input);
		return order->is_stream ? NULL : plan_extents(order);
	}
	if (order->options.span)
		pm_time_span_extend(order->options.span, &order->input, !order->last_given);
	if (!order->input.in_file && !order->is_stream) {
		order->is_stream = true;
		PM_TRY(plan_extents(order));
		while (order->extents_merged < order->extents.count)
			PM_TRY(merge_next_extent(order));
	}
	if (!order->is_stream && !order->options.drop_samples) {
		if (!order->extents.count)
			pm_reader_expect_second_pass(order->options.reader);
		return index_batch(order);
	}
	order->urgent = order->input.is_urgent;
	order->safe = PM_MAX(order->safe, order->input.watermark);
	PM_TRY(hold_batch(order));
	if (order->is_stream)
		advance_safe_time(order);
	return NULL;
}

static void mark_late_records(struct order *order, struct pm_batch *batch)
{
	pm_vector_each(record, &batch->records) {
		if (PM_UNLIKELY(record->time < order->last_given)) {
			record->late = true;
			order->late_count += record->time != 0;
		} else {
			order->last_given = record->time;
		}
	}
}

/* Gives what is safe to give. An extent joins the merge just before its first record is due. */
static struct pm_error *take_safe_records(struct order *order, struct pm_batch *batch)
{
	while (order->extents_merged < order->extents.count) {
		uint64_t due = order->extents.items[order->extents_merged].min_time;

		if (due)
			PM_TRY(pm_merge_take(&order->merge, due - 1, batch));
		if (pm_merge_batch_is_full(batch))
			return NULL;
		PM_TRY(merge_next_extent(order));
	}
	return pm_merge_take(&order->merge, order->safe, batch);
}

static struct pm_error *next_batch(struct pm_stage *stage, struct pm_batch *batch)
{
	struct order *order = PM_CONTAINER_OF(stage, struct order, stage);

	for (;;) {
		if (order->safe)
			PM_TRY(take_safe_records(order, batch));
		if (pm_merge_batch_is_full(batch) || order->input_ended ||
		    (order->urgent && batch->records.count))
			break;
		PM_TRY(read_input(order));
	}
	batch->is_urgent = order->urgent;
	if (order->is_stream)
		mark_late_records(order, batch);
	if (batch->records.count) {
		batch->watermark = PM_MAX(order->last_given, pm_vector_last(&batch->records)->time);
	} else if (order->late_count && order->options.monitor) {
		pm_warn(order->options.monitor,
			"%s: %" PRIu64 " records came too late in the stream to be put in order; a "
			"plain file has no such limit",
			pm_reader_facts(order->options.reader)->name, order->late_count);
		order->late_count = 0;
	}
	return NULL;
}

static void destroy(struct pm_stage *stage)
{
	struct order *order = PM_CONTAINER_OF(stage, struct order, stage);

	pm_merge_free(&order->merge);
	pm_batch_free(&order->input);
	pm_vector_free(&order->extents);
	free(order);
}

struct pm_error *pm_order_create(const struct pm_order_options *options, struct pm_stage **ret)
{
	struct order *order = malloc(sizeof(*order));

	PM_TRY_ALLOC(order);
	*order = (struct order){
		.stage = {.next = next_batch, .destroy = destroy},
		.options = *options,
		.merge = {.reader = options->reader,
			  .budget = options->memory_budget,
			  .spill_fd = -1},
	};
	*ret = &order->stage;
	return NULL;
}
