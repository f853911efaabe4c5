#include "format/sideband.h"

#include <sys/mman.h>

/* A build id, its length and three spare bytes. */
#define STORED_BUILD_ID_SIZE 24

size_t pm_record_least_body(uint32_t type)
{
	static const uint8_t sizes[PM_RECORD_USER_END] = {
		[PM_RECORD_MMAP] = 32,
		[PM_RECORD_LOST] = 16,
		[PM_RECORD_COMM] = 8,
		[PM_RECORD_EXIT] = 16,
		[PM_RECORD_THROTTLE] = 24,
		[PM_RECORD_UNTHROTTLE] = 24,
		[PM_RECORD_FORK] = 16,
		[PM_RECORD_READ] = 16,
		[PM_RECORD_MMAP2] = 64,
		[PM_RECORD_AUX] = 24,
		[PM_RECORD_ITRACE_START] = 8,
		[PM_RECORD_LOST_SAMPLES] = 8,
		[PM_RECORD_SWITCH_CPU_WIDE] = 8,
		[PM_RECORD_NAMESPACES] = 16,
		[PM_RECORD_KSYMBOL] = 16,
		[PM_RECORD_BPF_EVENT] = 16,
		[PM_RECORD_CGROUP] = 8,
		[PM_RECORD_TEXT_POKE] = 12,
		[PM_RECORD_AUX_OUTPUT_HW_ID] = 8,
		[PM_RECORD_CALLCHAIN_DEFERRED] = 16,
		[PM_RECORD_ATTR] = PM_ATTR_SIZE_FIRST,
		[PM_RECORD_TRACING_DATA] = 4,
		[PM_RECORD_BUILD_ID] = 28,
		[PM_RECORD_AUXTRACE] = 36,
		[PM_RECORD_EVENT_UPDATE] = 16,
		[PM_RECORD_FEATURE] = 8,
		[PM_RECORD_COMPRESSED2] = 8,
	};

	return type < PM_COUNT_OF(sizes) ? sizes[type] : 0;
}

static struct pm_build_id build_id_from(const uint8_t *bytes, size_t size)
{
	struct pm_build_id id = {.size = PM_MIN(size, PM_BUILD_ID_SIZE_LIMIT)};

	memcpy(id.bytes, bytes, id.size);
	return id;
}

bool pm_build_id_equal(const struct pm_build_id *a, const struct pm_build_id *b)
{
	struct pm_build_id padded_a = build_id_from(a->bytes, a->size);
	struct pm_build_id padded_b = build_id_from(b->bytes, b->size);

	return a->size && b->size && memcmp(padded_a.bytes, padded_b.bytes, sizeof(a->bytes)) == 0;
}

static struct pm_bytes last_text(struct pm_cursor *body)
{
	return pm_cursor_text(body, pm_cursor_left(body));
}

struct pm_mmap pm_mmap_decode(const struct pm_record *record)
{
	struct pm_cursor body = pm_record_body(record);
	uint16_t misc = pm_record_misc(record);
	struct pm_mmap map = {.prot = misc & PM_MISC_MMAP_DATA ? PROT_READ : PROT_READ | PROT_EXEC};

	map.pid = pm_cursor_u32(&body);
	map.tid = pm_cursor_u32(&body);
	map.start = pm_cursor_u64(&body);
	map.length = pm_cursor_u64(&body);
	map.pgoff = pm_cursor_u64(&body);
	if (record->type == PM_RECORD_MMAP2) {
		if (misc & PM_MISC_MMAP_BUILD_ID) {
			const uint8_t *stored = pm_cursor_bytes(&body, STORED_BUILD_ID_SIZE).data;

			map.build_id = build_id_from(stored + 4, stored[0]);
		} else {
			map.major = pm_cursor_u32(&body);
			map.minor = pm_cursor_u32(&body);
			map.inode = pm_cursor_u64(&body);
			map.generation = pm_cursor_u64(&body);
		}
		map.prot = pm_cursor_u32(&body);
		map.flags = pm_cursor_u32(&body);
	}
	map.path = last_text(&body);
	return map;
}

static void put_build_id_bytes(const struct pm_build_id *id, struct pm_buffer *out)
{
	pm_buffer_append(out, id->bytes, id->size);
	pm_buffer_fill(out, 0, sizeof(id->bytes) - id->size);
}

static void put_build_id_size(const struct pm_build_id *id, struct pm_buffer *out)
{
	pm_buffer_append(out, (uint8_t[4]){id->size}, 4);
}

void pm_mmap2_encode(const struct pm_mmap *map, bool swap, size_t start, struct pm_buffer *out)
{
	pm_buffer_u32(out, map->pid, swap);
	pm_buffer_u32(out, map->tid, swap);
	pm_buffer_u64(out, map->start, swap);
	pm_buffer_u64(out, map->length, swap);
	pm_buffer_u64(out, map->pgoff, swap);
	if (map->build_id.size) {
		put_build_id_size(&map->build_id, out);
		put_build_id_bytes(&map->build_id, out);
	} else {
		pm_buffer_u32(out, map->major, swap);
		pm_buffer_u32(out, map->minor, swap);
		pm_buffer_u64(out, map->inode, swap);
		pm_buffer_u64(out, map->generation, swap);
	}
	pm_buffer_u32(out, map->prot, swap);
	pm_buffer_u32(out, map->flags, swap);
	pm_record_put_text(out, start, map->path);
}

struct pm_comm pm_comm_decode(const struct pm_record *record)
{
	struct pm_cursor body = pm_record_body(record);
	struct pm_comm comm = {.exec = pm_record_misc(record) & PM_MISC_COMM_EXEC};

	comm.pid = pm_cursor_u32(&body);
	comm.tid = pm_cursor_u32(&body);
	comm.name = last_text(&body);
	return comm;
}

void pm_comm_encode(const struct pm_comm *comm, bool swap, size_t start, struct pm_buffer *out)
{
	pm_buffer_u32(out, comm->pid, swap);
	pm_buffer_u32(out, comm->tid, swap);
	pm_record_put_text(out, start, comm->name);
}

struct pm_fork pm_fork_decode(const struct pm_record *record)
{
	struct pm_cursor body = pm_record_body(record);
	struct pm_fork fork;

	fork.pid = pm_cursor_u32(&body);
	fork.ppid = pm_cursor_u32(&body);
	fork.tid = pm_cursor_u32(&body);
	fork.ptid = pm_cursor_u32(&body);
	fork.time = pm_cursor_u64(&body);
	return fork;
}

void pm_fork_encode(const struct pm_fork *fork, bool swap, struct pm_buffer *out)
{
	pm_buffer_u32(out, fork->pid, swap);
	pm_buffer_u32(out, fork->ppid, swap);
	pm_buffer_u32(out, fork->tid, swap);
	pm_buffer_u32(out, fork->ptid, swap);
	pm_buffer_u64(out, fork->time, swap);
}

struct pm_switch pm_switch_decode(const struct pm_record *record)
{
	struct pm_cursor body = pm_record_body(record);
	uint16_t misc = pm_record_misc(record);
	struct pm_switch change = {-1, -1, .out = misc & PM_MISC_SWITCH_OUT,
				   .preempted = misc & PM_MISC_SWITCH_PREEMPT};

	if (record->type == PM_RECORD_SWITCH_CPU_WIDE) {
		change.other_pid = pm_cursor_u32(&body);
		change.other_tid = pm_cursor_u32(&body);
	}
	return change;
}

struct pm_ksymbol pm_ksymbol_decode(const struct pm_record *record)
{
	struct pm_cursor body = pm_record_body(record);
	struct pm_ksymbol symbol;

	symbol.address = pm_cursor_u64(&body);
	symbol.length = pm_cursor_u32(&body);
	symbol.kind = pm_cursor_u16(&body);
	symbol.flags = pm_cursor_u16(&body);
	symbol.name = last_text(&body);
	return symbol;
}

struct pm_auxtrace pm_auxtrace_decode(const struct pm_record *record)
{
	struct pm_cursor body = pm_record_body(record);
	struct pm_auxtrace trace;

	trace.size = pm_cursor_u64(&body);
	trace.offset = pm_cursor_u64(&body);
	trace.reference = pm_cursor_u64(&body);
	trace.index = pm_cursor_u32(&body);
	trace.tid = pm_cursor_u32(&body);
	trace.cpu = pm_cursor_u32(&body);
	return trace;
}

uint64_t pm_lost_decode(const struct pm_record *record)
{
	struct pm_cursor body = pm_record_body(record);

	if (record->type == PM_RECORD_LOST)
		pm_cursor_u64(&body); /* the id */
	return pm_cursor_u64(&body);
}

struct pm_file_id pm_file_id_decode(const struct pm_record *record)
{
	struct pm_cursor body = pm_record_body(record);
	struct pm_file_id file = {.cpumode = pm_record_cpumode(record)};
	bool sized = pm_record_misc(record) & PM_MISC_BUILD_ID_SIZE;

	file.pid = pm_cursor_u32(&body);
	const uint8_t *stored = pm_cursor_bytes(&body, STORED_BUILD_ID_SIZE).data;
	file.build_id = build_id_from(stored, sized ? stored[PM_BUILD_ID_SIZE_LIMIT]
						    : PM_BUILD_ID_SIZE_LIMIT);
	file.path = last_text(&body);
	return file;
}

struct pm_error *pm_file_id_encode(const struct pm_file_id *file, bool swap, struct pm_buffer *out)
{
	size_t start = pm_record_start(out, PM_RECORD_BUILD_ID,
				       file->cpumode | PM_MISC_BUILD_ID_SIZE, swap);

	pm_buffer_u32(out, file->pid, swap);
	put_build_id_bytes(&file->build_id, out);
	put_build_id_size(&file->build_id, out);
	pm_record_put_text(out, start, file->path);
	return pm_record_end(out, start, swap);
}
