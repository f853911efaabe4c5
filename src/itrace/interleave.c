#include "itrace/interleave.h"

#include "itrace/samples.h"

/* A queue's batch is passed on whole, without a copy, if it has this much and nothing cuts in. */
#define WHOLE_BATCH_SIZE (16 * PM_KIB)

struct pm_queue_head {
	struct pm_batch samples;
	size_t next;
	uint64_t instant; /* of that sample, or a lower bound if there is none */
};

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

	if (head->next == head->samples.records.count)
		head->instant = self->decoder->earliest(self->decoder, queue);
	else if (!self->trace->timeless)
		head->instant =
			PM_MIN(head->samples.records.items[head->next].time, PM_INSTANT_END);
	for (; place + 1 < count && is_before(self, self->order[place + 1], queue); place++)
		self->order[place] = self->order[place + 1];
	self->order[place] = queue;
}

struct pm_error *pm_interleaver_start(struct pm_interleaver *self, const struct pm_spool *records)
{
	size_t count = self->trace->queues.count;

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

/* The records must be neighbours in memory. The batch's data has room for them. */
static struct pm_error *copy_records(struct pm_batch *batch, const struct pm_record *records,
				     size_t count)
{
	const uint8_t *start = records->bytes;
	uint8_t *copy = batch->data.data + batch->data.size;

	PM_TRY_ALLOC(pm_vector_reserve(&batch->records, batch->records.count + count));
	pm_buffer_append(&batch->data, start,
			 records[count - 1].bytes + records[count - 1].size - start);
	struct pm_record *out = batch->records.items + batch->records.count;

	batch->records.count += count;
	for (size_t i = 0; i < count; i++) {
		out[i] = records[i];
		out[i].bytes = copy + (records[i].bytes - start);
	}
	return NULL;
}

static struct pm_error *pass_record(struct pm_interleaver *self, struct pm_batch *batch)
{
	const struct pm_record *record = &self->records.record;

	PM_TRY(copy_records(batch, record, 1));
	if (record->type == PM_RECORD_AUX && pm_aux_is_truncated(record)) {
		struct pm_origin origin = pm_record_origin(record);

		origin.time = record->time;
		self->trace->errors++;
		PM_TRY(pm_trace_put_error(self->trace, PM_FAULT_LOST, &origin, 0, batch));
	}
	return pm_spool_next(&self->records);
}

/* Errors are never skipped, nor changes of frequency, which say something of later samples. */
static struct pm_error *skip_sample(struct pm_interleaver *self, struct pm_queue_head *head,
				    struct pm_batch *batch)
{
	const struct pm_record *record = &head->samples.records.items[head->next++];

	if (!record->event ||
	    record->event == self->trace->events[PM_TRACE_SYNTHESIZED + PM_SYNTHESIZED_CBR])
		return copy_records(batch, record, 1);
	self->to_skip--;
	return NULL;
}

/* How many of the head's samples are no later than `latest` and start within `room` bytes. */
static size_t count_samples(const struct pm_queue_head *head, uint64_t latest, size_t room)
{
	const struct pm_record *records = head->samples.records.items + head->next;
	size_t low = 1, high = head->samples.records.count - head->next;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (records[middle].time <= latest &&
		    (size_t)(records[middle].bytes - records->bytes) < room)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Passes samples of the earliest queue. Sets *full if the batch must end here. */
static struct pm_error *pass_samples(struct pm_interleaver *self, uint64_t latest,
				     struct pm_batch *batch, bool *full)
{
	struct pm_queue_head *head = &self->heads[self->order[0]];
	struct pm_batch *samples = &head->samples;

	if (head->next == samples->records.count) {
		head->next = samples->records.count = 0;
		return self->decoder->next(self->decoder, self->order[0], samples);
	}
	if (self->to_skip)
		return skip_sample(self, head, batch);
	if (!head->next && samples->data.size >= WHOLE_BATCH_SIZE &&
	    pm_vector_last(&samples->records)->time <= latest) {
		*full = true;
		if (!batch->records.count)
			pm_trace_swap_records(batch, samples);
		return NULL;
	}
	size_t count = count_samples(head, latest, PM_BATCH_SIZE - batch->data.size);

	head->next += count;
	return copy_records(batch, samples->records.items + head->next - count, count);
}

struct pm_error *pm_interleaver_next(struct pm_interleaver *self, struct pm_batch *batch)
{
	bool full = false;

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

		PM_TRY(pass_samples(self, PM_MIN(record - 1, second), batch, &full));
		reorder(self, 0);
	}
	if (batch->records.count && !self->trace->timeless)
		self->watermark = PM_MAX(self->watermark, pm_vector_last(&batch->records)->time);
	batch->watermark = self->watermark;
	return NULL;
}

void pm_interleaver_free(struct pm_interleaver *self)
{
	for (size_t i = 0; self->heads && i < self->trace->queues.count; i++)
		pm_batch_free(&self->heads[i].samples);
	free(self->heads);
	free(self->order);
	pm_spool_cursor_free(&self->records);
}
