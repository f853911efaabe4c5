#include "itrace/sample_list.h"

#include "itrace/trace.h"

struct pm_sample_list *pm_sample_list_take(struct pm_trace *trace)
{
	struct pm_sample_list *list =
		trace->spare_lists ? trace->spare_lists : calloc(1, sizeof(*list));

	if (!list)
		return NULL;
	trace->spare_lists = list->next_spare;
	list->runs.count = list->branches.count = list->pieces.count = list->encoded.size = 0;
	list->references = 1;
	return list;
}

void pm_sample_list_release(struct pm_trace *trace, struct pm_sample_list *list)
{
	if (!list || --list->references)
		return;
	list->next_spare = trace->spare_lists;
	trace->spare_lists = list;
}

void pm_sample_list_free_spares(struct pm_trace *trace)
{
	for (struct pm_sample_list *list; (list = trace->spare_lists); free(list)) {
		trace->spare_lists = list->next_spare;
		pm_vector_free(&list->runs);
		pm_vector_free(&list->branches);
		pm_vector_free(&list->pieces);
		pm_buffer_free(&list->encoded);
	}
}

size_t pm_sample_list_memory(const struct pm_sample_list *list)
{
	return list->runs.capacity * sizeof(*list->runs.items) +
	       list->branches.capacity * sizeof(*list->branches.items) + list->encoded.capacity;
}

struct pm_sample_span pm_sample_list_piece(struct pm_sample_list *list, size_t index)
{
	const struct pm_sample_run *first = &list->runs.items[list->pieces.items[index]];
	const struct pm_sample_run *end = index + 1 < list->pieces.count
						  ? &list->runs.items[list->pieces.items[index + 1]]
						  : pm_vector_last(&list->runs);

	return (struct pm_sample_span){list, first, first < end ? end - 1 : first,
				       first->records_before, end->records_before};
}

/* The bytes before a record of the run, or before the one after it. */
static size_t offset_of(const struct pm_sample_run *run, uint32_t record)
{
	return run->bytes_before + (size_t)(record - run->records_before) * run->size;
}

size_t pm_sample_span_size(const struct pm_sample_span *span)
{
	return offset_of(span->last_run, span->end) - offset_of(span->first_run, span->first);
}

/* The last run that starts by the time and before the offset. It is mostly near the first. */
static const struct pm_sample_run *find_run(const struct pm_sample_span *span, uint64_t latest,
					    size_t limit)
{
	const struct pm_sample_run *run = span->first_run;
	bool speeds_up = true;

	for (ptrdiff_t stride = 1; stride; stride = speeds_up ? 2 * stride : stride / 2) {
		if (stride <= span->last_run - run && run[stride].time <= latest &&
		    run[stride].bytes_before < limit)
			run += stride;
		else
			speeds_up = false;
	}
	return run;
}

struct pm_sample_span pm_sample_span_split(struct pm_sample_span *span, uint64_t latest,
					   size_t room)
{
	size_t limit = offset_of(span->first_run, span->first) + room;
	const struct pm_sample_run *run = find_run(span, latest, limit);
	struct pm_sample_span front = {span->list, span->first_run, run, span->first,
				       run[1].records_before};

	if (limit < run[1].bytes_before)
		front.end = run->records_before + (limit - run->bytes_before - 1) / run->size + 1;
	span->first = front.end;
	span->first_run = run + (front.end == run[1].records_before);
	return front;
}

/* `model` describes each record, but for its place. `swap` is a constant in each copy of this. */
PM_INLINE void expand_branches(const struct pm_trace *trace, struct pm_record model,
			       const struct pm_listed_branch *branch, size_t count,
			       struct pm_record *record, uint8_t *bytes, bool swap)
{
	size_t ip = model.event->layout.ip, addr = model.event->layout.addr;
	uint64_t kernel_start = trace->kernel_start;
	uint8_t head[PM_SAMPLE_HEAD_LIMIT];

	memcpy(head, model.bytes, sizeof(head));
	if (!trace->timeless)
		pm_store64(head + model.event->layout.sample.time, model.time, swap);
	for (; count--; branch++, record++, bytes += model.size) {
		uint64_t from = branch->from, to = branch->to;

		/* A copy of a fixed size is fastest, and the next record overwrites the excess. */
		if (PM_LIKELY(count))
			memcpy(bytes, head, sizeof(head));
		else
			memcpy(bytes, head, model.size);
		pm_store16(bytes + 4, pm_trace_cpumode(kernel_start, from ? from : to), swap);
		pm_store64(bytes + ip, from, swap);
		pm_store64(bytes + addr, to, swap);
		*record = model;
		record->bytes = bytes;
		record->position = PM_POSITION_DECODED | branch->flow;
	}
}

void pm_sample_span_expand(const struct pm_sample_span *span, const struct pm_trace *trace,
			   struct pm_record *records, uint8_t *bytes)
{
	const struct pm_sample_list *list = span->list;

	for (const struct pm_sample_run *run = span->first_run; run <= span->last_run; run++) {
		uint32_t first = PM_MAX(span->first, run->records_before);
		size_t count = PM_MIN(span->end, run[1].records_before) - first;
		struct pm_record model = {
			.bytes = list->encoded.data + run->encoded,
			.event = run->event,
			.time = run->time,
			.position = PM_POSITION_DECODED | run->flow,
			.type = run->event ? PM_RECORD_SAMPLE : PM_RECORD_AUXTRACE_ERROR,
			.size = run->size,
			.swap = trace->swap,
		};

		if (run->branches_before == run[1].branches_before) {
			model.bytes = memcpy(bytes, model.bytes, model.size);
			*records = model;
		} else {
			const struct pm_listed_branch *branches = list->branches.items +
								  run->branches_before +
								  (first - run->records_before);

			if (trace->swap)
				expand_branches(trace, model, branches, count, records, bytes,
						true);
			else
				expand_branches(trace, model, branches, count, records, bytes,
						false);
		}
		records += count;
		bytes += count * run->size;
	}
}
