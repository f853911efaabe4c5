#include "itrace/piece.h"

#include "itrace/trace.h"

/* Gives the copy, and moves *room past it. */
static const void *copy_to(uint8_t **room, const void *data, size_t size)
{
	uint8_t *copy = *room;

	*room += size;
	return size ? memcpy(copy, data, size) : copy;
}

struct pm_piece *pm_piece_create(const struct pm_piece_draft *draft)
{
	size_t runs_size = draft->runs.count * sizeof(*draft->runs.items);
	size_t branches_size = draft->branches.count * sizeof(*draft->branches.items);
	size_t memory = sizeof(struct pm_piece) + runs_size + branches_size + draft->encoded.size;
	struct pm_piece *piece = malloc(memory);

	if (!piece)
		return NULL;
	uint8_t *room = (uint8_t *)piece->runs;

	*piece = (struct pm_piece){
		.references = 1, .memory = memory, .run_count = draft->runs.count - 1};
	copy_to(&room, draft->runs.items, runs_size);
	piece->branches = copy_to(&room, draft->branches.items, branches_size);
	piece->encoded = copy_to(&room, draft->encoded.data, draft->encoded.size);
	return piece;
}

void pm_piece_release(struct pm_piece *piece)
{
	if (piece && !--piece->references)
		free(piece);
}

void pm_piece_release_list(struct pm_piece *first)
{
	for (struct pm_piece *piece; (piece = first); pm_piece_release(piece))
		first = piece->next;
}

struct pm_sample_span pm_sample_span_of(struct pm_piece *piece)
{
	const struct pm_sample_run *totals = &piece->runs[piece->run_count];

	return (struct pm_sample_span){piece, piece->runs, totals - 1, 0, totals->records_before};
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
	struct pm_sample_span front = {span->piece, span->first_run, run, span->first,
				       run[1].records_before};

	if (limit < run[1].bytes_before)
		front.end = run->records_before + (limit - run->bytes_before - 1) / run->size + 1;
	span->first = front.end;
	span->first_run = run + (front.end == run[1].records_before);
	return front;
}

/* `model` describes each record, but for its place. Nothing is written from `end` on. */
static void expand_branches(const struct pm_trace *trace, struct pm_record model,
			    const struct pm_listed_branch *branch, size_t count,
			    struct pm_record *record, uint8_t *bytes, const uint8_t *end)
{
	const struct pm_layout *layout = &trace->events[PM_TRACE_BRANCHES]->layout;
	size_t ip = layout->ip, addr = layout->addr;
	uint64_t kernel_start = trace->kernel_start;
	bool swap = trace->swap;
	uint8_t head[PM_SAMPLE_HEAD_LIMIT];

	memcpy(head, model.bytes, sizeof(head));
	if (!trace->timeless)
		pm_store64(head + layout->sample.time, model.time, swap);
	for (; count--; branch++, record++, bytes += model.size) {
		uint64_t from = branch->from, to = branch->to;

		/* A copy of a fixed size is fastest, and the next record overwrites the excess. */
		if (PM_LIKELY(end - bytes >= PM_SAMPLE_HEAD_LIMIT))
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
	const struct pm_piece *piece = span->piece;
	const uint8_t *end = bytes + pm_sample_span_size(span);

	for (const struct pm_sample_run *run = span->first_run; run <= span->last_run; run++) {
		uint32_t first = PM_MAX(span->first, run->records_before);
		size_t count = PM_MIN(span->end, run[1].records_before) - first;
		struct pm_record model = {
			.bytes = piece->encoded + run->encoded,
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
			size_t branch = run->branches_before + (first - run->records_before);

			expand_branches(trace, model, piece->branches + branch, count, records,
					bytes, end);
		}
		records += count;
		bytes += count * run->size;
	}
}
