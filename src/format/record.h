/* One record of a recording, framed and tied to its event. Its bytes stay as they were stored. */
#pragma once

#include "base/cursor.h"
#include "format/event.h"

#define PM_RECORD_HEADER_SIZE 8
#define PM_RECORD_SIZE_LIMIT UINT16_MAX

/* No clock gets further. `perf record --off-cpu` ends with samples at made-up times past it. */
#define PM_REAL_TIME_LIMIT ((uint64_t)INT64_MAX)
#define PM_OFF_CPU_TIME (UINT64_MAX << 32)

enum pm_record_type {
	PM_RECORD_MMAP = 1,
	PM_RECORD_LOST,
	PM_RECORD_COMM,
	PM_RECORD_EXIT,
	PM_RECORD_THROTTLE,
	PM_RECORD_UNTHROTTLE,
	PM_RECORD_FORK,
	PM_RECORD_READ,
	PM_RECORD_SAMPLE,
	PM_RECORD_MMAP2,
	PM_RECORD_AUX,
	PM_RECORD_ITRACE_START,
	PM_RECORD_LOST_SAMPLES,
	PM_RECORD_SWITCH,
	PM_RECORD_SWITCH_CPU_WIDE,
	PM_RECORD_NAMESPACES,
	PM_RECORD_KSYMBOL,
	PM_RECORD_BPF_EVENT,
	PM_RECORD_CGROUP,
	PM_RECORD_TEXT_POKE,
	PM_RECORD_AUX_OUTPUT_HW_ID,
	PM_RECORD_CALLCHAIN_DEFERRED,
	PM_RECORD_KERNEL_END,

	/* From here on the recorder wrote them. They have no event, trailer or time. */
	PM_RECORD_USER_START = 64,
	PM_RECORD_ATTR = PM_RECORD_USER_START,
	PM_RECORD_EVENT_TYPE,
	PM_RECORD_TRACING_DATA,
	PM_RECORD_BUILD_ID,
	PM_RECORD_FINISHED_ROUND,
	PM_RECORD_ID_INDEX,
	PM_RECORD_AUXTRACE_INFO,
	PM_RECORD_AUXTRACE,
	PM_RECORD_AUXTRACE_ERROR,
	PM_RECORD_THREAD_MAP,
	PM_RECORD_CPU_MAP,
	PM_RECORD_STAT_CONFIG,
	PM_RECORD_STAT,
	PM_RECORD_STAT_ROUND,
	PM_RECORD_EVENT_UPDATE,
	PM_RECORD_TIME_CONV,
	PM_RECORD_FEATURE,
	PM_RECORD_COMPRESSED,
	PM_RECORD_FINISHED_INIT,
	PM_RECORD_COMPRESSED2,
	PM_RECORD_BPF_METADATA,
	PM_RECORD_SCHEDSTAT_CPU,
	PM_RECORD_SCHEDSTAT_DOMAIN,
	PM_RECORD_USER_END,

	PM_RECORD_SIMPLEPERF_SPLIT = 32772,
	PM_RECORD_SIMPLEPERF_SPLIT_END,
	PM_RECORD_SIMPLEPERF_EVENT_ID,
	PM_RECORD_SIMPLEPERF_TRACING_DATA = 32777,

	/* Never stored: what framing calls a sample whose id is no event's, and so has no layout.
	 */
	PM_RECORD_SAMPLE_WITHOUT_EVENT = 1 << 16,
};

enum pm_cpumode {
	PM_CPUMODE_UNKNOWN,
	PM_CPUMODE_KERNEL,
	PM_CPUMODE_USER,
	PM_CPUMODE_HYPERVISOR,
	PM_CPUMODE_GUEST_KERNEL,
	PM_CPUMODE_GUEST_USER,
};

/* The misc field. Its high bits mean different things for different types. */
enum {
	PM_MISC_CPUMODE = 7,
	PM_MISC_MMAP_DATA = 0x2000,
	PM_MISC_COMM_EXEC = 0x2000,
	PM_MISC_FORK_MADE_UP = 0x2000,
	PM_MISC_SWITCH_OUT = 0x2000,
	PM_MISC_EXACT_IP = 0x4000,
	PM_MISC_SWITCH_PREEMPT = 0x4000,
	PM_MISC_MMAP_BUILD_ID = 0x4000,
	PM_MISC_BUILD_ID_SIZE = 0x8000,
	PM_MISC_LOST_TO_BPF_FILTER = 0x8000,
};

/* A sample that reads counters stands for one sample of each counter that moved. */
struct pm_group_member {
	const struct pm_event *event;
	uint64_t id;
	uint64_t period;
} __attribute__((packed)); /* it may lie just after a record's bytes */

struct pm_record {
	const uint8_t *bytes; /* starts with the header; may be unaligned */
	/* The event that gives the layout. NULL for the recorder's types, never for the kernel's.
	 */
	const struct pm_event *event;
	const struct pm_group_member *member; /* NULL unless counter deltas were asked for */
	uint64_t time;			      /* 0 if it has none */
	/* Rises in file order; pm_reader_locate() turns it into a file and an offset. */
	uint64_t position;
	uint32_t type;
	uint16_t size;
	bool swap;
	bool late; /* it comes after records with later times, in a stream too long to hold */
};

PM_INLINE uint16_t pm_record_misc(const struct pm_record *record)
{
	return pm_load16(record->bytes + 4, record->swap);
}

PM_INLINE enum pm_cpumode pm_record_cpumode(const struct pm_record *record)
{
	return pm_record_misc(record) & PM_MISC_CPUMODE;
}

/* The event that a sample counts for. */
PM_INLINE const struct pm_event *pm_record_counted_event(const struct pm_record *record)
{
	return record->member ? record->member->event : record->event;
}

PM_INLINE size_t pm_record_trailer_size(const struct pm_record *record)
{
	return record->event && record->type != PM_RECORD_SAMPLE
		       ? record->event->layout.trailer_size
		       : 0;
}

/* What lies between the header and the trailer. */
PM_INLINE struct pm_cursor pm_record_body(const struct pm_record *record)
{
	size_t size = record->size - PM_RECORD_HEADER_SIZE - pm_record_trailer_size(record);

	return pm_cursor_over((struct pm_bytes){record->bytes + PM_RECORD_HEADER_SIZE, size},
			      record->swap);
}

/* Who made a kernel record, where and when: a sample's fields or another record's trailer. */
struct pm_origin {
	uint64_t time; /* absent fields have all bits set, as in perf */
	uint64_t id;
	uint64_t stream_id;
	int32_t pid;
	int32_t tid;
	int32_t cpu;
};

/* The address of a fixed field of a kernel record, or NULL. Framing checked that it fits. */
#define PM_RECORD_FIELD(record, field)                                \
	pm_record_field(record, (record)->event->layout.sample.field, \
			(record)->event->layout.trailer.field)

PM_INLINE const uint8_t *pm_record_field(const struct pm_record *record, size_t in_sample,
					 size_t in_trailer)
{
	if (record->type == PM_RECORD_SAMPLE)
		return in_sample ? record->bytes + in_sample : NULL;
	return in_trailer ? record->bytes + record->size - in_trailer : NULL;
}

/* The CPU of a kernel record, or 0 if it names none. */
PM_INLINE uint32_t pm_record_cpu(const struct pm_record *record)
{
	const uint8_t *field = PM_RECORD_FIELD(record, cpu);
	uint32_t cpu = field ? pm_load32(field, record->swap) : 0;

	return cpu == UINT32_MAX ? 0 : cpu;
}

/* For kernel records only. */
PM_INLINE struct pm_origin pm_record_origin(const struct pm_record *record)
{
	const uint8_t *time = PM_RECORD_FIELD(record, time);
	const uint8_t *id = PM_RECORD_FIELD(record, id);
	const uint8_t *stream_id = PM_RECORD_FIELD(record, stream_id);
	const uint8_t *task = PM_RECORD_FIELD(record, tid);
	const uint8_t *cpu = PM_RECORD_FIELD(record, cpu);

	return (struct pm_origin){
		.time = time ? pm_load64(time, record->swap) : UINT64_MAX,
		.id = id ? pm_load64(id, record->swap) : UINT64_MAX,
		.stream_id = stream_id ? pm_load64(stream_id, record->swap) : UINT64_MAX,
		.pid = task ? (int32_t)pm_load32(task, record->swap) : -1,
		.tid = task ? (int32_t)pm_load32(task + 4, record->swap) : -1,
		.cpu = cpu ? (int32_t)pm_load32(cpu, record->swap) : -1,
	};
}

/* perf's name for the type, such as "MMAP2", or NULL if it is unknown. */
const char *pm_record_type_name(uint32_t type);

/* A damaged record. The pipeline adds the file and the offset, which it finds from the position. */
PM_FAILURE PM_PRINTF(2) struct pm_error *pm_record_error(const struct pm_record *record,
							 const char *format, ...);

/* Building a record: start it, append its body and, for a kernel type, its trailer, then end it. */
size_t pm_record_start(struct pm_buffer *out, uint32_t type, uint16_t misc, bool swap);
void pm_record_put_trailer(struct pm_buffer *out, const struct pm_event *event,
			   const struct pm_origin *origin, bool swap);
/* Appends text, a NUL and padding to a multiple of 8 bytes from `start`. */
void pm_record_put_text(struct pm_buffer *out, size_t start, struct pm_bytes text);
/* Pads to a multiple of 8 and stores the size. Fails if the record is too large for its header. */
struct pm_error *pm_record_end(struct pm_buffer *out, size_t start, bool swap);
