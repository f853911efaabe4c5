/* The events of decoded samples, and their records, which a worker writes into batches. */
#pragma once

#include "itrace/stacks.h"
#include "itrace/trace.h"

/* The header and all the fixed fields that a sample can have. */
#define PM_SAMPLE_HEAD_LIMIT 80

/* Adds the events that the options ask for to the header. */
struct pm_error *pm_trace_add_events(struct pm_trace *trace, uint64_t instruction_period,
				     bool has_power_packets);

/* Appends an AUXTRACE_ERROR record, unless the options hide it. The batch's data must have room. */
struct pm_error *pm_trace_put_error(const struct pm_trace *trace, enum pm_trace_fault fault,
				    const struct pm_origin *origin, uint64_t ip,
				    struct pm_batch *batch);

/* Set `trace` and leave the rest as zeros. */
struct pm_sample_writer {
	const struct pm_trace *trace;
	struct pm_origin origin;
	PM_VECTOR(struct pm_batch) batches;
	size_t used; /* of them */
	struct pm_error *error;

	/* Branches are so many that each is a copy of these two, with its addresses filled in. */
	struct pm_buffer branch_bytes;
	struct pm_record branch_record;
	struct pm_batch *batch; /* the last in use */
	size_t branch_room;	/* how many more fit in it; 0 makes the writer look again */
};

void pm_sample_writer_free(struct pm_sample_writer *writer);

void pm_sample_writer_set_task(struct pm_sample_writer *writer, int32_t cpu,
			       const struct pm_context *context);
void pm_sample_writer_set_time(struct pm_sample_writer *writer, uint64_t time);

/* The next record starts a batch. With `reuse`, those so far have been taken. */
void pm_sample_writer_end_batch(struct pm_sample_writer *writer, bool reuse);

struct pm_decoded_sample {
	enum pm_trace_event event;
	uint64_t ip, period;
	unsigned flow;
	struct pm_synthesized synthesized;
};

/* Writes a sample that is not a branch, if its event was asked for. */
void pm_sample_writer_put(struct pm_sample_writer *writer, const struct pm_decoded_sample *sample,
			  const struct pm_stacks *stacks);
void pm_sample_writer_put_error(struct pm_sample_writer *writer, enum pm_trace_fault fault,
				uint64_t ip);

bool pm_sample_writer_make_branch_room(struct pm_sample_writer *writer);

PM_INLINE enum pm_cpumode pm_trace_cpumode(const struct pm_trace *trace, uint64_t address)
{
	return address < trace->kernel_start ? PM_CPUMODE_USER : PM_CPUMODE_KERNEL;
}

PM_INLINE void pm_sample_writer_put_branch(struct pm_sample_writer *writer, uint64_t from,
					   uint64_t to, unsigned flow)
{
	if (PM_UNLIKELY(!writer->branch_room) && !pm_sample_writer_make_branch_room(writer))
		return;
	struct pm_batch *batch = writer->batch;
	struct pm_record *record = &batch->records.items[batch->records.count++];
	uint8_t *bytes = batch->data.data + batch->data.size;
	uint8_t *ip = bytes + writer->branch_record.event->layout.ip;
	uint8_t *addr = bytes + writer->branch_record.event->layout.addr;
	enum pm_cpumode cpumode = pm_trace_cpumode(writer->trace, from ? from : to);
	bool swap = writer->branch_record.swap;

	writer->branch_room--;
	batch->data.size += writer->branch_record.size;
	*record = writer->branch_record;
	record->bytes = bytes;
	record->position = PM_POSITION_DECODED | flow;
	memcpy(bytes, writer->branch_bytes.data, PM_SAMPLE_HEAD_LIMIT);
	pm_store16(bytes + 4, cpumode, swap);
	pm_store64(ip, from, swap);
	pm_store64(addr, to, swap);
}
