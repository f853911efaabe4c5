#include "itrace/interleave.h"

#include "itrace/samples.h"

/* A piece of a queue's samples is a batch of its own, if it has this much and nothing cuts in. */
#define WHOLE_PIECE_SIZE (16 * PM_KIB)
#define DRAFT_LIMIT 6
/* So few do not wait for the serial stage, and gain more if a batch stays in one core's cache. */
#define FEW_WORKERS 3

struct pm_queue_head {
	struct pm_sample_span samples;
	uint64_t instant; /* of the first, or a lower bound if there is none */
};

/* Samples, and the gap for them in a batch. */
struct placement {
	struct pm_sample_span samples;
	uint32_t record, offset;
};

/* A batch that has the recording's own records. A worker fills the gaps between them. */
struct pm_batch_draft {
	struct pm_job job;
	const struct pm_trace *trace;
	struct pm_batch batch;
	PM_VECTOR(struct placement) placements;
	struct pm_error *error;
	PM_CACHE_PADDING;
};

static bool has_samples(const struct pm_queue_head *head)
{
	return head->samples.first < head->samples.end;
}

/* Ties go to the lower index, which is also the order in which the decoder works ahead. */
static bool is_before(const struct pm_interleaver *self, size_t a, size_t b)
{
	uint64_t first = self->heads[a].instant, second = self->heads[b].instant;

	return first < second || (first == second && a < b);
}

/* Moves the queue at `place` in the order back to where its next sample belongs. */
static void reorder(struct pm_interleaver *self, size_t place)
{
	size_t queue = self->order[place], count = self->trace->queues.count;
	struct pm_queue_head *head = &self->heads[queue];

	if (!has_samples(head))
		head->instant = self->decoder->earliest(self->decoder, queue);
	else if (!self->trace->timeless)
		head->instant = PM_MIN(head->samples.first_run->time, PM_INSTANT_END);
	for (; place + 1 < count && is_before(self, self->order[place + 1], queue); place++)
		self->order[place] = self->order[place + 1];
	self->order[place] = queue;
}

struct pm_error *pm_interleaver_start(struct pm_interleaver *self, const struct pm_spool *records)
{
	size_t count = self->trace->queues.count;
	size_t drafts = PM_MIN(self->trace->run->workers, DRAFT_LIMIT);

	PM_TRY_ALLOC(self->drafts = calloc(drafts, sizeof(*self->drafts)));
	self->draft_count = drafts;
	self->records.spool = records;
	self->to_skip = self->trace->options->skip;
	PM_TRY_ALLOC(self->heads = calloc(count + 1, sizeof(*self->heads)));
	PM_TRY_ALLOC(self->order = calloc(count + 1, sizeof(*self->order)));
	/* One more queue, which is always last and has ended, saves checks of the count. */
	self->order[count] = count;
	self->heads[count].instant = UINT64_MAX;
	while (count--) {
		self->order[count] = count;
		reorder(self, count);
	}
	return pm_spool_next(&self->records);
}

/* Lists the record that was appended to the batch's data at `start`, if one was. */
static struct pm_error *list_record(struct pm_batch *batch, size_t start, struct pm_record record)
{
	record.bytes = batch->data.data + start;
	record.size = batch->data.size - start;
	PM_TRY_ALLOC(!record.size || pm_vector_push(&batch->records, record));
	return NULL;
}

static struct pm_error *report_loss(struct pm_trace *trace, const struct pm_record *aux,
				    struct pm_batch *batch)
{
	struct pm_origin origin = pm_record_origin(aux);
	size_t start = batch->data.size;

	origin.time = aux->time;
	trace->errors++;
	PM_TRY(pm_trace_put_error(trace, PM_FAULT_LOST, &origin, 0, &batch->data));
	return list_record(batch, start,
			   (struct pm_record){.type = PM_RECORD_AUXTRACE_ERROR,
					      .time = aux->time,
					      .position = PM_POSITION_DECODED,
					      .swap = trace->swap});
}

static struct pm_error *pass_record(struct pm_interleaver *self, struct pm_batch *batch)
{
	const struct pm_record *record = &self->records.record;
	size_t start = batch->data.size;

	batch->is_decoded = false;
	pm_buffer_append(&batch->data, record->bytes, record->size);
	PM_TRY(list_record(batch, start, *record));
	if (record->type == PM_RECORD_AUX && pm_aux_is_truncated(record))
		PM_TRY(report_loss(self->trace, record, batch));
	return pm_spool_next(&self->records);
}

static struct pm_error *leave_gap(struct pm_batch_draft *draft, struct pm_sample_span samples)
{
	struct pm_batch *batch = &draft->batch;
	struct placement placement = {samples, batch->records.count, batch->data.size};
	size_t count = batch->records.count + samples.end - samples.first;

	PM_TRY_ALLOC(pm_vector_reserve(&batch->records, count) &&
		     pm_vector_push(&draft->placements, placement));
	samples.piece->references++;
	batch->records.count = count;
	batch->data.size += pm_sample_span_size(&samples);
	return NULL;
}

/* Errors are never skipped, nor changes of frequency, which say something of later samples. */
static struct pm_error *skip_sample(struct pm_interleaver *self, struct pm_queue_head *head,
				    struct pm_batch_draft *draft)
{
	struct pm_sample_span sample = pm_sample_span_split(&head->samples, 0, 1);
	const struct pm_event *event = sample.first_run->event;

	if (!event || event == self->trace->events[PM_TRACE_SYNTHESIZED + PM_SYNTHESIZED_CBR])
		return leave_gap(draft, sample);
	self->to_skip--;
	return NULL;
}

static struct pm_error *refill(struct pm_interleaver *self, size_t queue)
{
	struct pm_piece *piece = NULL;

	PM_TRY(self->decoder->next(self->decoder, queue, &piece));
	if (piece) {
		pm_piece_release(self->heads[queue].samples.piece);
		self->heads[queue].samples = pm_sample_span_of(piece);
	}
	return NULL;
}

/* Passes samples of the earliest queue. Sets *full if the batch must end here. */
static struct pm_error *pass_samples(struct pm_interleaver *self, uint64_t latest,
				     struct pm_batch_draft *draft, bool *full)
{
	struct pm_queue_head *head = &self->heads[self->order[0]];
	size_t room = PM_BATCH_SIZE - draft->batch.data.size;

	if (!has_samples(head))
		return refill(self, self->order[0]);
	if (self->to_skip)
		return skip_sample(self, head, draft);
	if (!head->samples.first && pm_sample_span_size(&head->samples) >= WHOLE_PIECE_SIZE &&
	    head->samples.last_run->time <= latest) {
		*full = true;
		if (draft->batch.records.count)
			return NULL;
		room = pm_sample_span_size(&head->samples);
	}
	return leave_gap(draft, pm_sample_span_split(&head->samples, latest, room));
}

static struct pm_error *merge(struct pm_interleaver *self, struct pm_batch_draft *draft)
{
	struct pm_batch *batch = &draft->batch;
	bool full = false;

	draft->trace = self->trace;
	pm_batch_clear(batch);
	batch->is_decoded = true;
	/* The last record that starts in the batch can bring an error record with it. */
	PM_TRY_ALLOC(
		pm_buffer_reserve(&batch->data, PM_BATCH_SIZE + PM_RECORD_SIZE_LIMIT + PM_KIB));
	while (!full && batch->data.size < PM_BATCH_SIZE) {
		uint64_t record = pm_trace_instant(self->trace, &self->records);
		uint64_t first = self->heads[self->order[0]].instant;

		if (record == UINT64_MAX && first == UINT64_MAX)
			break;
		if (record <= first) {
			PM_TRY(pass_record(self, batch));
			continue;
		}
		uint64_t second = self->heads[self->order[1]].instant;

		PM_TRY(pass_samples(self, PM_MIN(record - 1, second), draft, &full));
		reorder(self, 0);
	}
	return NULL;
}

static void fill_gaps(struct pm_job *job, unsigned worker PM_UNUSED)
{
	struct pm_batch_draft *draft = PM_CONTAINER_OF(job, struct pm_batch_draft, job);

	pm_vector_each(placement, &draft->placements)
		pm_sample_span_expand(&placement->samples, draft->trace,
				      draft->batch.records.items + placement->record,
				      draft->batch.data.data + placement->offset);
}

static void start_draft(struct pm_interleaver *self)
{
	struct pm_batch_draft *draft = &self->drafts[self->started++ % self->draft_count];

	draft->job.run = fill_gaps;
	draft->error = merge(self, draft);
	self->has_ended = draft->error || !draft->batch.records.count;
	if (draft->placements.count)
		pm_pool_submit(self->trace->run->pool, &draft->job);
}

static void finish_draft(struct pm_interleaver *self, struct pm_batch_draft *draft)
{
	pm_pool_wait(self->trace->run->pool, &draft->job);
	pm_vector_each(placement, &draft->placements)
		pm_piece_release(placement->samples.piece);
	draft->placements.count = 0;
}

static void swap_contents(struct pm_batch *a, struct pm_batch *b)
{
	pm_batch_swap_buffers(a, b);
	PM_SWAP(a->is_decoded, b->is_decoded);
}

static struct pm_error *take_draft(struct pm_interleaver *self, struct pm_batch *batch)
{
	while (!self->has_ended && self->started < self->finished + self->draft_count)
		start_draft(self);
	if (self->finished == self->started)
		return NULL;
	struct pm_batch_draft *draft = &self->drafts[self->finished++ % self->draft_count];

	finish_draft(self, draft);
	PM_TRY(PM_TAKE(draft->error));
	swap_contents(batch, &draft->batch);
	return NULL;
}

/* Does it all at once, in the batch's own buffers. */
static struct pm_error *make_in_place(struct pm_interleaver *self, struct pm_batch *batch)
{
	struct pm_batch_draft *draft = self->drafts;

	swap_contents(batch, &draft->batch);
	PM_TRY(merge(self, draft));
	fill_gaps(&draft->job, 0);
	finish_draft(self, draft);
	swap_contents(batch, &draft->batch);
	return NULL;
}

struct pm_error *pm_interleaver_next(struct pm_interleaver *self, struct pm_batch *batch)
{
	unsigned workers = self->trace->run->workers;

	PM_TRY(workers > 1 && workers <= FEW_WORKERS ? make_in_place(self, batch)
						     : take_draft(self, batch));
	if (batch->records.count && !self->trace->timeless)
		self->watermark = PM_MAX(self->watermark, pm_vector_last(&batch->records)->time);
	batch->watermark = self->watermark;
	return NULL;
}

void pm_interleaver_free(struct pm_interleaver *self)
{
	for (size_t i = 0; i < self->draft_count; i++) {
		struct pm_batch_draft *draft = &self->drafts[i];

		finish_draft(self, draft);
		pm_error_free(draft->error);
		pm_vector_free(&draft->placements);
		pm_batch_free(&draft->batch);
	}
	for (size_t i = 0; self->heads && i < self->trace->queues.count; i++)
		pm_piece_release(self->heads[i].samples.piece);
	free(self->drafts);
	free(self->heads);
	free(self->order);
	pm_spool_cursor_free(&self->records);
}
