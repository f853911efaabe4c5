#include "stream/order.h"

#include <inttypes.h>

#include "stream/merge.h"
#include "stream/slices.h"
#include "stream/survey.h"

/* What the rounds release is held for two more steps of input, in case a record comes late. */
#define MARGIN_STEP (2 * PM_MIB)

struct order {
	struct pm_stage stage;
	struct pm_order_options options;
	struct pm_merge merge;
	struct pm_batch input;
	bool input_ended;
	bool is_stream; /* some records could not be read again, so they cannot all be waited for */

	struct pm_index index;
	struct pm_pieces input_pieces;
	struct pm_survey survey;
	struct pm_slices *slices; /* once the index is whole */
	struct pm_batch piece;

	uint64_t newest, newest_at_last_round;
	uint64_t released_by_rounds;
	uint64_t margin[2];
	size_t margin_fill;
	uint64_t safe; /* no record still to come is older */
	bool urgent;

	uint64_t last_given;
	uint64_t late_count;
};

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
			order->merge.releases_early = order->is_stream;
		}
		if (!pm_order_keeps(record) ||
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

static struct pm_error *index_batch(struct order *order)
{
	/* Only the first few records of a compressed file are plain, and so are read again. */
	if (!pm_reader_header(order->options.reader)->features.present[PM_FEATURE_COMPRESSED])
		pm_reader_expect_second_pass(order->options.reader);
	order->input_pieces.count = 0;
	PM_TRY(pm_pieces_add_batch(&order->input_pieces, &order->input));
	PM_TRY(pm_index_add(&order->index, &order->input_pieces));
	return order->options.follows_reader ? pm_survey_advance(&order->survey) : NULL;
}

static struct pm_error *end_index(struct order *order)
{
	pm_survey_free(&order->survey);
	PM_TRY(pm_index_seal(&order->index));
	if (pm_index_is_empty(&order->index))
		return NULL;
	return pm_slices_create(order->options.reader, &order->index,
				pm_pool_threads(order->options.pool), &order->slices);
}

static struct pm_error *merge_next_piece(struct order *order)
{
	PM_TRY(pm_slices_next_piece(order->slices, &order->piece));
	if (!order->piece.records.count)
		return NULL;
	return pm_merge_add_batch(&order->merge, &order->piece, order->piece.data.size);
}

static void prepare(struct pm_stage *stage, size_t wanted, struct pm_batch *spare)
{
	pm_slices_prepare(PM_CONTAINER_OF(stage, struct order, stage)->slices, wanted, spare);
}

static struct pm_error *read_input(struct order *order)
{
	PM_TRY(pm_stage_next(order->stage.upstream, &order->input));
	order->input_ended = !order->input.records.count;
	if (order->input_ended) {
		order->safe = UINT64_MAX;
		pm_batch_free(&order->input);
		if (order->is_stream)
			return NULL;
		PM_TRY(end_index(order));
		order->stage.prepare = order->slices ? prepare : NULL;
		return NULL;
	}
	pm_time_span_extend(order->options.span, pm_time_span_of(&order->input),
			    !order->last_given);
	if (!order->input.in_file && !order->is_stream) {
		order->is_stream = true;
		PM_TRY(end_index(order));
		while (!pm_index_is_empty(&order->index))
			PM_TRY(merge_next_piece(order));
	}
	if (!order->is_stream && !order->options.drop_samples)
		return index_batch(order);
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

/* Gives what is safe to give. A piece joins the merge just before its first record is due. */
static struct pm_error *take_safe_records(struct order *order, struct pm_batch *batch)
{
	if (order->stage.prepare) {
		PM_TRY(pm_slices_next(order->slices, batch));
		if (batch->records.count)
			return NULL;
		order->stage.prepare = NULL;
	}
	while (order->slices && !pm_index_is_empty(&order->index)) {
		uint64_t due = pm_index_horizon(&order->index).time;

		if (due)
			PM_TRY(pm_merge_take(&order->merge, due - 1, batch));
		if (pm_merge_batch_is_full(batch))
			return NULL;
		PM_TRY(merge_next_piece(order));
	}
	return pm_merge_take(&order->merge, order->safe, batch);
}

static struct pm_error *next_batch(struct pm_stage *stage, struct pm_batch *batch)
{
	struct order *order = PM_CONTAINER_OF(stage, struct order, stage);

	/* A filter can pull all that is left in one call, long after the reader has ended. */
	PM_TRY(pm_reader_report(order->options.reader));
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
	pm_slices_destroy(order->slices);
	pm_survey_free(&order->survey);
	pm_index_free(&order->index);
	pm_vector_free(&order->input_pieces);
	pm_batch_free(&order->piece);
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
			  .spill = {.fd = -1}},
		.index = {.spill_fd = -1},
		.survey = {.reader = options->reader,
			   .pool = options->pool,
			   .index = &order->index,
			   .span = options->span},
	};
	*ret = &order->stage;
	return NULL;
}
