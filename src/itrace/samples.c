#include "itrace/samples.h"

#define INSTRUCTION_TRACE_ERROR 1

struct pm_error *pm_trace_put_error(const struct pm_trace *trace, enum pm_trace_fault fault,
				    const struct pm_origin *origin, uint64_t ip,
				    struct pm_buffer *out)
{
	static const char *const messages[] = {
		[PM_FAULT_BAD_PACKET] = "Bad packet",
		[PM_FAULT_NO_CODE] = "Failed to get instruction",
		[PM_FAULT_MISMATCH] = "Trace doesn't match instruction",
		[PM_FAULT_OVERFLOW] = "Overflow packet",
		[PM_FAULT_LOST] = "Lost trace data",
		[PM_FAULT_ENDLESS_LOOP] = "Never-ending loop",
	};
	const struct pm_itrace_options *options = trace->options;
	struct pm_trace_error error = {
		.type = INSTRUCTION_TRACE_ERROR,
		.code = fault,
		.cpu = origin->cpu,
		.pid = origin->pid,
		.tid = origin->tid,
		.ip = ip,
		.time = origin->time,
		.message = pm_bytes_of(messages[fault]),
	};

	if (!options->errors || (fault == PM_FAULT_OVERFLOW && options->hide_overflows) ||
	    (fault == PM_FAULT_LOST && options->hide_losses))
		return NULL;
	return pm_trace_error_encode(&error, trace->swap, out);
}

static void note_no_memory(struct pm_sample_writer *writer)
{
	if (!writer->error)
		writer->error = pm_error_no_memory();
}

/* Makes `run`, which has `count` records, of all that was written since the last one. */
PM_INLINE void add_run(struct pm_sample_writer *writer, const struct pm_sample_run *run,
		       size_t count)
{
	struct pm_piece_draft *draft = &writer->draft;
	struct pm_sample_run *last = pm_vector_last(&draft->runs);
	struct pm_sample_run totals = {.records_before = last->records_before + count,
				       .bytes_before = last->bytes_before + count * run->size,
				       .branches_before = draft->branches.count};

	last->event = run->event;
	last->time = writer->origin.time;
	last->encoded = run->encoded;
	last->size = run->size;
	last->flow = run->flow;
	if (!pm_vector_push(&draft->runs, totals))
		note_no_memory(writer);
}

PM_INLINE void end_branch_run(struct pm_sample_writer *writer)
{
	const struct pm_piece_draft *draft = &writer->draft;

	if (!draft->branches.count)
		return;
	size_t count = draft->branches.count - pm_vector_last(&draft->runs)->branches_before;

	if (count)
		add_run(writer, &writer->branch_run, count);
}

/* Lists the record that was encoded from `start` on, if one was. */
static void add_record(struct pm_sample_writer *writer, size_t start, const struct pm_event *event,
		       unsigned flow)
{
	struct pm_sample_run run = {.event = event,
				    .encoded = start,
				    .size = writer->draft.encoded.size - start,
				    .flow = flow};

	if (run.size && !writer->error)
		add_run(writer, &run, 1);
}

size_t pm_sample_writer_piece_size(struct pm_sample_writer *writer)
{
	end_branch_run(writer);
	return writer->draft.runs.count ? pm_vector_last(&writer->draft.runs)->bytes_before : 0;
}

static void keep_draft(struct pm_sample_writer *writer)
{
	struct pm_piece *piece = pm_piece_create(&writer->draft);

	if (!piece) {
		note_no_memory(writer);
		return;
	}
	*(writer->first ? &writer->last->next : &writer->first) = piece;
	writer->last = piece;
	writer->memory += piece->memory;
}

void pm_sample_writer_end_piece(struct pm_sample_writer *writer)
{
	struct pm_piece_draft *draft = &writer->draft;

	if (pm_sample_writer_piece_size(writer) && !writer->error)
		keep_draft(writer);
	draft->runs.count = draft->branches.count = draft->encoded.size = 0;
	writer->branch_run.event = NULL;
	writer->branch_room = 0;
}

struct pm_piece *pm_sample_writer_take(struct pm_sample_writer *writer)
{
	writer->started = writer->memory = 0;
	return PM_TAKE(writer->first);
}

/* Makes sure that there is a piece in which one more record can start. */
static bool make_room(struct pm_sample_writer *writer)
{
	writer->branch_room = 0;
	if (pm_sample_writer_piece_size(writer) >= PM_BATCH_SIZE)
		pm_sample_writer_end_piece(writer);
	if (!writer->draft.runs.count) {
		writer->started++;
		if (!pm_vector_push(&writer->draft.runs, (struct pm_sample_run){0}))
			note_no_memory(writer);
	}
	return !writer->error;
}

static struct pm_sample bare_sample(const struct pm_sample_writer *writer,
				    const struct pm_event *event)
{
	struct pm_sample sample = {.event = event, .origin = writer->origin, .period = 1};

	sample.origin.id = sample.origin.stream_id = event->ids.items[0];
	return sample;
}

static struct pm_error *encode_branch_model(struct pm_sample_writer *writer)
{
	const struct pm_event *event = writer->trace->events[PM_TRACE_BRANCHES];
	struct pm_sample sample = bare_sample(writer, event);
	struct pm_buffer *encoded = &writer->draft.encoded;
	size_t start = encoded->size;

	PM_TRY(pm_sample_encode(&sample, event, writer->trace->swap, encoded));
	writer->branch_run = (struct pm_sample_run){
		.event = event, .encoded = start, .size = encoded->size - start};
	pm_buffer_fill(encoded, 0, PM_SAMPLE_HEAD_LIMIT - writer->branch_run.size);
	return pm_buffer_check(encoded);
}

static struct pm_error *make_branch_room(struct pm_sample_writer *writer)
{
	struct pm_piece_draft *draft = &writer->draft;
	size_t left = PM_BATCH_SIZE - pm_sample_writer_piece_size(writer);

	if (!writer->branch_run.event)
		PM_TRY(encode_branch_model(writer));
	size_t room = left / writer->branch_run.size + 1;

	PM_TRY_ALLOC(pm_vector_reserve(&draft->branches, draft->branches.count + room));
	writer->branch_room = room;
	return NULL;
}

bool pm_sample_writer_make_branch_room(struct pm_sample_writer *writer)
{
	struct pm_error *error = make_room(writer) ? make_branch_room(writer) : NULL;

	if (error)
		writer->error = error;
	return !writer->error;
}

void pm_sample_writer_set_task(struct pm_sample_writer *writer, int32_t cpu,
			       const struct pm_context *context)
{
	end_branch_run(writer);
	writer->origin.cpu = cpu;
	writer->origin.pid = context->pid;
	writer->origin.tid = context->tid;
	writer->branch_room = 0;
	writer->branch_run.event = NULL;
}

void pm_sample_writer_set_time(struct pm_sample_writer *writer, uint64_t time)
{
	if (time != writer->origin.time)
		end_branch_run(writer);
	writer->origin.time = time;
}

static struct pm_words build_chain(const struct pm_trace *trace, const struct pm_stacks *stacks,
				   uint64_t address, uint64_t *chain)
{
	size_t size = trace->options->chain_size + 1, count = 0, depth = stacks->calls.count;
	uint64_t last_marker = 0;

	for (;; address = stacks->calls.items[--depth].return_address) {
		uint64_t marker = address < trace->kernel_start ? PM_CHAIN_USER : PM_CHAIN_KERNEL;

		if (count + (marker != last_marker) >= size)
			break;
		if (marker != last_marker)
			chain[count++] = last_marker = marker;
		chain[count++] = address;
		if (!depth)
			break;
	}
	return (struct pm_words){(const uint8_t *)chain, count, false};
}

void pm_sample_writer_put(struct pm_sample_writer *writer, const struct pm_decoded_sample *decoded,
			  const struct pm_stacks *stacks)
{
	const struct pm_trace *trace = writer->trace;
	const struct pm_event *event = trace->events[decoded->event];
	uint64_t chain[PM_ITRACE_STACK_LIMIT + 1];
	uint8_t raw[PM_SYNTHESIZED_SIZE];

	if (!event || !make_room(writer))
		return;
	struct pm_sample sample = bare_sample(writer, event);
	size_t start = writer->draft.encoded.size;
	size_t branch_count = PM_MIN(stacks->branch_count, trace->options->branch_stack_size);

	sample.ip = decoded->ip;
	sample.period = decoded->period;
	sample.misc = pm_trace_cpumode(trace->kernel_start, decoded->ip);
	sample.branches = (struct pm_words){(const uint8_t *)stacks->newest,
					    branch_count * PM_BRANCH_WORDS, trace->swap};
	if (trace->options->chain_size)
		sample.callchain = build_chain(trace, stacks, decoded->ip, chain);
	if (decoded->event >= PM_TRACE_SYNTHESIZED)
		sample.raw = pm_synthesized_encode(event->attr.config, decoded->synthesized, raw);
	writer->error = pm_sample_encode(&sample, event, trace->swap, &writer->draft.encoded);
	add_record(writer, start, event, decoded->flow);
}

void pm_sample_writer_put_error(struct pm_sample_writer *writer, enum pm_trace_fault fault,
				uint64_t ip)
{
	if (!make_room(writer))
		return;
	struct pm_buffer *encoded = &writer->draft.encoded;
	size_t start = encoded->size;

	writer->error = pm_trace_put_error(writer->trace, fault, &writer->origin, ip, encoded);
	add_record(writer, start, NULL, 0);
}

void pm_sample_writer_free(struct pm_sample_writer *writer)
{
	pm_piece_release_list(writer->first);
	pm_vector_free(&writer->draft.runs);
	pm_vector_free(&writer->draft.branches);
	pm_buffer_free(&writer->draft.encoded);
	pm_error_free(writer->error);
}
