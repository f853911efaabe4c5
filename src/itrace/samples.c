#include "itrace/samples.h"

#define FIRST_ID_DISTANCE 1000000000
#define HARDWARE_INSTRUCTIONS 1
#define HARDWARE_BRANCHES 4
#define INSTRUCTION_TRACE_ERROR 1
#define INHERITED_FIELDS \
	(PM_SAMPLE_ADDR | PM_SAMPLE_ID | PM_SAMPLE_STREAM_ID | PM_SAMPLE_CPU | PM_SAMPLE_IDENTIFIER)
#define INHERITED_FLAGS                                                       \
	(PM_ATTR_EXCLUDE_USER | PM_ATTR_EXCLUDE_KERNEL | PM_ATTR_EXCLUDE_HV | \
	 PM_ATTR_EXCLUDE_HOST | PM_ATTR_EXCLUDE_GUEST | PM_ATTR_SAMPLE_ID_ALL)

/* A NULL name stands for the one that follows from the attr. */
static struct pm_error *add_event(struct pm_trace *trace, enum pm_trace_event slot,
				  const struct pm_attr *attr, const char *name)
{
	PM_AUTO(pm_buffer_free) struct pm_buffer usual_name = {0};
	struct pm_header *header = trace->run->header;
	uint64_t id = FIRST_ID_DISTANCE + (trace->event->ids.count ? *trace->event->ids.items : 0);
	struct pm_event *event;

	while (pm_header_event_by_id(header, id))
		id++;
	if (!name)
		pm_event_default_name(&(struct pm_event){.attr = *attr}, &usual_name);
	PM_TRY(pm_header_add_event(header, attr, name ? name : pm_buffer_string(&usual_name),
				   &event));
	trace->events[slot] = event;
	return pm_header_add_id(header, event, id);
}

static struct pm_attr common_attr(const struct pm_trace *trace)
{
	const struct pm_attr *traced = &trace->event->attr;
	struct pm_attr attr = {
		.size = traced->size,
		.sample_period = 1,
		.sample_type = (traced->sample_type & INHERITED_FIELDS) | PM_SAMPLE_IP |
			       PM_SAMPLE_TID | PM_SAMPLE_PERIOD,
		.read_format = traced->read_format,
		.flags = traced->flags & INHERITED_FLAGS,
	};

	if (!trace->timeless)
		attr.sample_type |= PM_SAMPLE_TIME;
	if (!trace->info.is_per_cpu)
		attr.sample_type &= ~(uint64_t)PM_SAMPLE_CPU;
	if (!(attr.sample_type & PM_SAMPLE_ID))
		attr.sample_type |= PM_SAMPLE_IDENTIFIER;
	return attr;
}

static struct pm_error *add_synthesized_events(struct pm_trace *trace, struct pm_attr attr,
					       bool has_power_packets)
{
	bool power = trace->options->power, states = power && has_power_packets;
	const struct {
		const char *name;
		enum pm_synthesized_kind kind;
		bool wanted;
	} events[] = {
		{"ptwrite", PM_SYNTHESIZED_PTWRITE, trace->options->ptwrites},
		{"cbr", PM_SYNTHESIZED_CBR, power},
		{"psb", PM_SYNTHESIZED_PSB, power},
		{"mwait", PM_SYNTHESIZED_MWAIT, states},
		{"pwre", PM_SYNTHESIZED_PWRE, states},
		{"exstop", PM_SYNTHESIZED_EXSTOP, states},
		{"pwrx", PM_SYNTHESIZED_PWRX, states},
	};

	attr.type = PM_TYPE_SYNTHESIZED;
	attr.sample_type |= PM_SAMPLE_RAW;
	for (size_t i = 0; i < PM_COUNT_OF(events); i++) {
		attr.config = events[i].kind;
		if (events[i].wanted)
			PM_TRY(add_event(trace, PM_TRACE_SYNTHESIZED + events[i].kind, &attr,
					 events[i].name));
	}
	return NULL;
}

struct pm_error *pm_trace_add_events(struct pm_trace *trace, uint64_t instruction_period,
				     bool has_power_packets)
{
	const struct pm_itrace_options *options = trace->options;
	struct pm_attr attr = common_attr(trace), branches = attr;

	branches.config = HARDWARE_BRANCHES;
	branches.sample_type |= PM_SAMPLE_ADDR;
	if (options->branch_flow)
		PM_TRY(add_event(trace, PM_TRACE_BRANCHES, &branches, NULL));
	if (options->chain_size)
		attr.sample_type |= PM_SAMPLE_CALLCHAIN;
	if (options->branch_stack_size) {
		attr.sample_type |= PM_SAMPLE_BRANCH_STACK;
		attr.branch_sample_type = PM_BRANCH_ANY;
		PM_TRY(pm_header_set_feature(trace->run->header, PM_FEATURE_BRANCH_STACK,
					     &(struct pm_buffer){0}, 0));
	}
	attr.config = HARDWARE_INSTRUCTIONS;
	attr.sample_period = instruction_period;
	if (options->instructions)
		PM_TRY(add_event(trace, PM_TRACE_INSTRUCTIONS, &attr, NULL));
	attr.sample_type &= ~(uint64_t)PM_SAMPLE_PERIOD;
	attr.sample_period = 1;
	if (options->transactions)
		PM_TRY(add_event(trace, PM_TRACE_TRANSACTIONS, &attr, "transactions"));
	return add_synthesized_events(trace, attr, has_power_packets);
}

/* Lists the record that was appended to the batch's data at `start`. */
static struct pm_error *list_record(struct pm_batch *batch, size_t start, struct pm_record record)
{
	record.bytes = batch->data.data + start;
	record.size = batch->data.size - start;
	record.position |= PM_POSITION_DECODED;
	PM_TRY_ALLOC(pm_vector_push(&batch->records, record));
	return NULL;
}

struct pm_error *pm_trace_put_error(const struct pm_trace *trace, enum pm_trace_fault fault,
				    const struct pm_origin *origin, uint64_t ip,
				    struct pm_batch *batch)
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
	size_t start = batch->data.size;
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
	PM_TRY(pm_trace_error_encode(&error, trace->swap, &batch->data));
	return list_record(batch, start,
			   (struct pm_record){.type = PM_RECORD_AUXTRACE_ERROR,
					      .time = error.time,
					      .swap = trace->swap});
}

static struct pm_error *start_batch(struct pm_sample_writer *writer)
{
	if (writer->used == writer->batches.count)
		PM_TRY_ALLOC(pm_vector_push(&writer->batches, (struct pm_batch){0}));
	struct pm_batch *batch = &writer->batches.items[writer->used];

	batch->records.count = batch->data.size = 0;
	PM_TRY_ALLOC(pm_buffer_reserve(&batch->data, PM_BATCH_SIZE + PM_RECORD_SIZE_LIMIT));
	writer->batch = batch;
	writer->used++;
	return NULL;
}

/* Makes sure that any one record fits. */
static bool make_room(struct pm_sample_writer *writer)
{
	writer->branch_room = 0;
	if (!writer->error && (!writer->batch || writer->batch->data.size >= PM_BATCH_SIZE))
		writer->error = start_batch(writer);
	return !writer->error;
}

static struct pm_sample bare_sample(const struct pm_sample_writer *writer,
				    const struct pm_event *event)
{
	struct pm_sample sample = {.event = event, .origin = writer->origin, .period = 1};

	sample.origin.id = sample.origin.stream_id = event->ids.items[0];
	return sample;
}

static struct pm_record sample_record(const struct pm_sample_writer *writer,
				      const struct pm_event *event)
{
	return (struct pm_record){.event = event,
				  .time = writer->origin.time,
				  .type = PM_RECORD_SAMPLE,
				  .swap = writer->trace->swap};
}

static struct pm_error *make_branch_room(struct pm_sample_writer *writer)
{
	const struct pm_event *event = writer->trace->events[PM_TRACE_BRANCHES];
	struct pm_sample sample = bare_sample(writer, event);
	struct pm_batch *batch = writer->batch;

	writer->branch_bytes.size = 0;
	PM_TRY(pm_sample_encode(&sample, event, writer->trace->swap, &writer->branch_bytes));
	writer->branch_record = sample_record(writer, event);
	writer->branch_record.size = writer->branch_bytes.size;
	size_t room = (PM_BATCH_SIZE - batch->data.size) / writer->branch_bytes.size + 1;

	PM_TRY_ALLOC(pm_buffer_reserve(&writer->branch_bytes, PM_SAMPLE_HEAD_LIMIT) &&
		     pm_vector_reserve(&batch->records, batch->records.count + room));
	writer->branch_room = room;
	return NULL;
}

bool pm_sample_writer_make_branch_room(struct pm_sample_writer *writer)
{
	return make_room(writer) && !(writer->error = make_branch_room(writer));
}

void pm_sample_writer_set_task(struct pm_sample_writer *writer, int32_t cpu,
			       const struct pm_context *context)
{
	writer->origin.cpu = cpu;
	writer->origin.pid = context->pid;
	writer->origin.tid = context->tid;
	writer->branch_room = 0;
}

void pm_sample_writer_set_time(struct pm_sample_writer *writer, uint64_t time)
{
	struct pm_record *branch = &writer->branch_record;

	writer->origin.time = branch->time = time;
	if (writer->branch_room)
		pm_store64(writer->branch_bytes.data + branch->event->layout.sample.time, time,
			   branch->swap);
}

void pm_sample_writer_end_batch(struct pm_sample_writer *writer, bool reuse)
{
	writer->batch = NULL;
	writer->branch_room = 0;
	if (reuse)
		writer->used = 0;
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
	struct pm_record record = sample_record(writer, event);
	size_t start = writer->batch->data.size;
	size_t branch_count = PM_MIN(stacks->branch_count, trace->options->branch_stack_size);

	record.position = decoded->flow;
	sample.ip = decoded->ip;
	sample.period = decoded->period;
	sample.misc = pm_trace_cpumode(trace, decoded->ip);
	sample.branches = (struct pm_words){(const uint8_t *)stacks->newest,
					    branch_count * PM_BRANCH_WORDS, trace->swap};
	if (trace->options->chain_size)
		sample.callchain = build_chain(trace, stacks, decoded->ip, chain);
	if (decoded->event >= PM_TRACE_SYNTHESIZED)
		sample.raw = pm_synthesized_encode(event->attr.config, decoded->synthesized, raw);
	writer->error = pm_sample_encode(&sample, event, trace->swap, &writer->batch->data);
	if (!writer->error)
		writer->error = list_record(writer->batch, start, record);
}

void pm_sample_writer_put_error(struct pm_sample_writer *writer, enum pm_trace_fault fault,
				uint64_t ip)
{
	if (make_room(writer))
		writer->error = pm_trace_put_error(writer->trace, fault, &writer->origin, ip,
						   writer->batch);
}

void pm_sample_writer_free(struct pm_sample_writer *writer)
{
	pm_vector_each(batch, &writer->batches)
		pm_batch_free(batch);
	pm_vector_free(&writer->batches);
	pm_buffer_free(&writer->branch_bytes);
	pm_error_free(writer->error);
}
