/* Writing the events and records that a caller makes up. */
#include <sys/mman.h>

#include "api/writer.h"
#include "format/sample.h"
#include "format/sideband.h"

/* What struct perfmill_sample can fill. */
#define WRITABLE_FIELDS                                                                          \
	(PM_SAMPLE_IDENTIFIER | PM_SAMPLE_IP | PM_SAMPLE_TID | PM_SAMPLE_TIME | PM_SAMPLE_ADDR | \
	 PM_SAMPLE_ID | PM_SAMPLE_STREAM_ID | PM_SAMPLE_CPU | PM_SAMPLE_PERIOD |                 \
	 PM_SAMPLE_CALLCHAIN | PM_SAMPLE_RAW)

/* Ids count from 1, as 0 stands for the first event in any recording. */
static uint64_t id_at(size_t index)
{
	return index + 1;
}

static struct pm_error *add_event(struct perfmill_writer *writer, struct pm_bytes given,
				  const char *name, const struct perfmill_event **ret)
{
	uint64_t id = id_at(writer->added_events.count);
	uint8_t stored[PM_ATTR_SIZE_LIMIT];
	const struct pm_event *event;
	struct pm_attr attr;

	PM_TRY(pm_api_check_writable(writer));
	if (writer->source || writer->has_records)
		return pm_error_new(
			PM_ERROR_USAGE,
			"events are added before records, to a writer without a source");
	if (given.size < PM_ATTR_SIZE_FIRST || given.size > sizeof(stored) || given.size % 8)
		return pm_error_new(PM_ERROR_USAGE, "no perf_event_attr has %zu bytes", given.size);
	pm_attr_decode(given, false, &attr);
	if (attr.sample_type & ~(uint64_t)WRITABLE_FIELDS)
		return pm_error_new(PM_ERROR_UNSUPPORTED,
				    "the sample_type has fields that struct perfmill_sample lacks");
	attr.sample_type |= PM_SAMPLE_IDENTIFIER;
	attr.flags |= PM_ATTR_SAMPLE_ID_ALL;
	pm_attr_encode(&attr, false, memcpy(stored, given.data, given.size));
	PM_TRY(pm_writer_add_event(writer->records, (struct pm_bytes){stored, given.size}, name,
				   &id, 1, &event));
	PM_TRY_ALLOC(pm_vector_push(&writer->added_events, event));
	*ret = pm_api_event(event);
	return NULL;
}

struct perfmill_error *perfmill_writer_add_event(struct perfmill_writer *writer, const void *attr,
						 size_t attr_size, const char *name,
						 const struct perfmill_event **ret)
{
	return pm_api_write_result(
		writer, add_event(writer, (struct pm_bytes){attr, attr_size}, name, ret));
}

static struct pm_error *start_record(struct perfmill_writer *writer)
{
	PM_TRY(pm_api_check_writable(writer));
	if (!writer->added_events.count)
		return pm_error_new(PM_ERROR_USAGE, "a new record needs an event that was added");
	writer->has_records = true;
	writer->record.size = 0;
	return NULL;
}

static struct pm_error *put_record(struct perfmill_writer *writer, uint32_t type)
{
	struct pm_record record = {
		.bytes = writer->record.data, .size = writer->record.size, .type = type};

	return pm_writer_put(writer->records, &record, 1);
}

/* perf finds no map for a sample without a mode. */
static uint16_t misc_of(const struct perfmill_sample *sample)
{
	if (sample->misc & PM_MISC_CPUMODE)
		return sample->misc;
	return sample->misc | (sample->ip >> 63 ? PM_CPUMODE_KERNEL : PM_CPUMODE_USER);
}

static struct pm_error *put_sample(struct perfmill_writer *writer,
				   const struct perfmill_sample *given)
{
	struct perfmill_sample sample;

	PM_TRY(start_record(writer));
	PM_TRY(pm_api_copy_in(&sample, given));
	const struct pm_event *event = pm_api_event_in(sample.event);

	if (!event || event->index >= writer->added_events.count ||
	    writer->added_events.items[event->index] != event)
		return pm_error_new(PM_ERROR_USAGE,
				    "the sample's event was not added to this writer");
	if (sample.callchain_count > PM_RECORD_SIZE_LIMIT || sample.raw.size > PM_RECORD_SIZE_LIMIT)
		return pm_error_new(PM_ERROR_UNSUPPORTED,
				    "a sample is larger than the limit of %d bytes",
				    PM_RECORD_SIZE_LIMIT);
	uint64_t id = id_at(event->index);
	struct pm_sample fields = {
		.origin = {.time = sample.time,
			   .id = id,
			   .stream_id = id,
			   .pid = sample.pid,
			   .tid = sample.tid,
			   .cpu = sample.cpu},
		.ip = sample.ip,
		.addr = sample.addr,
		.period = sample.period,
		.misc = misc_of(&sample),
		.callchain = {(const uint8_t *)sample.callchain, sample.callchain_count, false},
		.raw = pm_api_bytes_in(sample.raw),
	};

	PM_TRY(pm_sample_encode(&fields, event, false, &writer->record));
	return put_record(writer, PM_RECORD_SAMPLE);
}

struct perfmill_error *perfmill_writer_put_sample(struct perfmill_writer *writer,
						  const struct perfmill_sample *sample)
{
	return pm_api_write_result(writer, put_sample(writer, sample));
}

/* Task and map records belong to the first event. */
static struct pm_error *put_sideband(struct perfmill_writer *writer, uint32_t type,
				     struct pm_origin origin)
{
	origin.id = origin.stream_id = id_at(0);
	origin.time = origin.time == PERFMILL_NO_TIME ? 0 : origin.time;
	pm_record_put_trailer(&writer->record, writer->added_events.items[0], &origin, false);
	PM_TRY(pm_record_end(&writer->record, 0, false));
	return put_record(writer, type);
}

static struct pm_error *put_task(struct perfmill_writer *writer, const struct perfmill_task *given)
{
	static const uint32_t types[] = {
		[PERFMILL_TASK_FORK] = PM_RECORD_FORK,
		[PERFMILL_TASK_RENAME] = PM_RECORD_COMM,
		[PERFMILL_TASK_EXEC] = PM_RECORD_COMM,
		[PERFMILL_TASK_EXIT] = PM_RECORD_EXIT,
	};
	struct perfmill_task task;

	PM_TRY(start_record(writer));
	PM_TRY(pm_api_copy_in(&task, given));
	if ((size_t)task.change >= PM_COUNT_OF(types))
		return pm_error_new(PM_ERROR_UNSUPPORTED, "there is no task change %d",
				    task.change);
	uint32_t type = types[task.change];

	pm_record_start(&writer->record, type,
			task.change == PERFMILL_TASK_EXEC ? PM_MISC_COMM_EXEC : 0, false);
	if (type == PM_RECORD_COMM)
		pm_comm_encode(&(struct pm_comm){.pid = task.pid,
						 .tid = task.tid,
						 .name = pm_api_bytes_in(task.comm)},
			       false, 0, &writer->record);
	else
		pm_fork_encode(&(struct pm_fork){task.pid, task.parent_pid, task.tid,
						 task.parent_tid, task.time},
			       false, &writer->record);
	return put_sideband(
		writer, type,
		(struct pm_origin){.time = task.time, .pid = task.pid, .tid = task.tid});
}

struct perfmill_error *perfmill_writer_put_task(struct perfmill_writer *writer,
						const struct perfmill_task *task)
{
	return pm_api_write_result(writer, put_task(writer, task));
}

static struct pm_error *put_map(struct perfmill_writer *writer, const struct perfmill_map *given)
{
	struct perfmill_map map;

	PM_TRY(start_record(writer));
	PM_TRY(pm_api_copy_in(&map, given));
	if (map.build_id.size > PM_BUILD_ID_SIZE_LIMIT)
		return pm_error_new(PM_ERROR_UNSUPPORTED, "a build id has at most %d bytes",
				    PM_BUILD_ID_SIZE_LIMIT);
	struct pm_mmap fields = {
		.pid = map.pid,
		.tid = map.tid,
		.start = map.start,
		.length = map.length,
		.pgoff = map.file_offset,
		.path = pm_api_bytes_in(map.path),
		.prot = map.prot,
		.flags = map.flags,
		.build_id.size = map.build_id.size,
	};
	uint16_t misc = (map.pid == -1 ? PM_CPUMODE_KERNEL : PM_CPUMODE_USER) |
			(map.prot & PROT_EXEC ? 0 : PM_MISC_MMAP_DATA) |
			(map.build_id.size ? PM_MISC_MMAP_BUILD_ID : 0);

	if (map.build_id.size)
		memcpy(fields.build_id.bytes, map.build_id.data, map.build_id.size);
	pm_record_start(&writer->record, PM_RECORD_MMAP2, misc, false);
	pm_mmap2_encode(&fields, false, 0, &writer->record);
	return put_sideband(writer, PM_RECORD_MMAP2,
			    (struct pm_origin){.time = map.time, .pid = map.pid, .tid = map.tid});
}

struct perfmill_error *perfmill_writer_put_map(struct perfmill_writer *writer,
					       const struct perfmill_map *map)
{
	return pm_api_write_result(writer, put_map(writer, map));
}
