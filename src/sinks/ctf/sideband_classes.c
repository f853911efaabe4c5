#include "sinks/ctf/classes.h"

#define FIELD_LIMIT 6

enum field_type {
	END,
	NUMBER,
	TIME,
	ADDRESS,
	TEXT
};

struct field {
	const char *name;
	enum field_type type;
};

#define TASK_FIELDS                                                                   \
	{                                                                             \
		{"pid", NUMBER}, {"ppid", NUMBER}, {"tid", NUMBER}, {"ptid", NUMBER}, \
		{                                                                     \
			"time", TIME                                                  \
		}                                                                     \
	}
#define MAP_FIELDS                                                    \
	{                                                             \
		{"pid", NUMBER}, {"tid", NUMBER}, {"start", ADDRESS}, \
		{                                                     \
			"filename", TEXT                              \
		}                                                     \
	}

static const struct {
	const char *name;
	struct field fields[FIELD_LIMIT + 1];
} classes[PM_CTF_SIDEBAND_COUNT] = {
	[PM_CTF_COMM] = {"perf_comm", {{"pid", NUMBER}, {"tid", NUMBER}, {"comm", TEXT}}},
	[PM_CTF_EXIT] = {"perf_exit", TASK_FIELDS},
	[PM_CTF_FORK] = {"perf_fork", TASK_FIELDS},
	[PM_CTF_MMAP] = {"perf_mmap", MAP_FIELDS},
	[PM_CTF_MMAP2] = {"perf_mmap2", MAP_FIELDS},
	[PM_CTF_SWITCH] = {"perf_switch",
			   {{"pid", NUMBER},
			    {"tid", NUMBER},
			    {"out", NUMBER},
			    {"preempt", NUMBER},
			    {"next_prev_pid", NUMBER},
			    {"next_prev_tid", NUMBER}}},
};

/* An event's values, in the order of its fields. A class has at most one text. */
struct values {
	uint64_t numbers[FIELD_LIMIT];
	struct pm_bytes text;
};

static struct values values_of(const struct pm_record *record, enum pm_ctf_sideband kind)
{
	if (kind == PM_CTF_COMM) {
		struct pm_comm comm = pm_comm_decode(record);

		return (struct values){{comm.pid, comm.tid}, comm.name};
	}
	if (kind == PM_CTF_EXIT || kind == PM_CTF_FORK) {
		struct pm_fork task = pm_fork_decode(record);

		return (struct values){
			.numbers = {task.pid, task.ppid, task.tid, task.ptid, task.time}};
	}
	if (kind == PM_CTF_SWITCH) {
		struct pm_origin origin = pm_record_origin(record);
		struct pm_switch change = pm_switch_decode(record);

		return (struct values){.numbers = {origin.pid, origin.tid, change.out,
						   change.preempted, change.other_pid,
						   change.other_tid}};
	}
	struct pm_mmap map = pm_mmap_decode(record);
	return (struct values){{map.pid, map.tid, map.start}, map.path};
}

enum pm_ctf_sideband pm_ctf_sideband_of(uint32_t record_type)
{
	switch (record_type) {
	case PM_RECORD_COMM:
		return PM_CTF_COMM;
	case PM_RECORD_EXIT:
		return PM_CTF_EXIT;
	case PM_RECORD_FORK:
		return PM_CTF_FORK;
	case PM_RECORD_MMAP:
		return PM_CTF_MMAP;
	case PM_RECORD_MMAP2:
		return PM_CTF_MMAP2;
	case PM_RECORD_SWITCH:
	case PM_RECORD_SWITCH_CPU_WIDE:
		return PM_CTF_SWITCH;
	default:
		return PM_CTF_SIDEBAND_COUNT;
	}
}

void pm_ctf_declare_sideband(struct pm_ctf_metadata *metadata, uint32_t first_id)
{
	for (uint32_t kind = 0; kind < PM_CTF_SIDEBAND_COUNT; kind++) {
		pm_ctf_begin_class(metadata, first_id + kind, classes[kind].name);
		for (const struct field *field = classes[kind].fields; field->type != END;
		     field++) {
			struct pm_ctf_integer type = {field->type == NUMBER ? 4 : 8,
						      .is_hex = field->type == ADDRESS};

			if (field->type == TEXT)
				pm_ctf_declare_string(metadata, field->name);
			else
				pm_ctf_declare_integer(metadata, field->name, type);
		}
		pm_ctf_end_class(metadata);
	}
}

struct pm_error *pm_ctf_put_sideband(const struct pm_record *record, uint32_t first_id,
				     uint64_t time, bool ascii, struct pm_buffer *buffer)
{
	enum pm_ctf_sideband kind = pm_ctf_sideband_of(record->type);
	struct values values = values_of(record, kind);
	uint8_t *out = pm_buffer_reserve(buffer, PM_CTF_EVENT_HEADER_SIZE + sizeof(values.numbers) +
							 values.text.size * PM_ESCAPE_GROWTH);

	PM_TRY_ALLOC(out);
	out = pm_ctf_put_event_header(out, first_id + kind, time, record->swap);
	for (size_t i = 0; i < FIELD_LIMIT && classes[kind].fields[i].type != END; i++) {
		if (classes[kind].fields[i].type == TEXT)
			out = pm_ctf_put_string(out, values.text, ascii);
		else if (classes[kind].fields[i].type == NUMBER)
			out = pm_ctf_put32(out, values.numbers[i], record->swap);
		else
			out = pm_ctf_put64(out, values.numbers[i], record->swap);
	}
	pm_buffer_advance(buffer, out);
	return NULL;
}
