/* The lines of records other than samples. */
#include <sys/mman.h>

#include "format/trace.h"
#include "sinks/script/printer.h"
#include "sinks/tracepoint/kernel_function.h"

#define NAMESPACES_PER_LINE 4
#define POKED_BYTES_PER_LINE 16

unsigned pm_record_shown_by(uint32_t type)
{
	switch (type) {
	case PM_RECORD_COMM:
	case PM_RECORD_FORK:
	case PM_RECORD_EXIT:
		return PM_SCRIPT_TASKS;
	case PM_RECORD_MMAP:
	case PM_RECORD_MMAP2:
		return PM_SCRIPT_MMAPS;
	case PM_RECORD_SWITCH:
	case PM_RECORD_SWITCH_CPU_WIDE:
		return PM_SCRIPT_SWITCHES;
	case PM_RECORD_NAMESPACES:
		return PM_SCRIPT_NAMESPACES;
	case PM_RECORD_CGROUP:
		return PM_SCRIPT_CGROUPS;
	case PM_RECORD_LOST:
		return PM_SCRIPT_LOSSES;
	case PM_RECORD_FINISHED_ROUND:
		return PM_SCRIPT_ROUNDS;
	case PM_RECORD_KSYMBOL:
		return PM_SCRIPT_BPF | PM_SCRIPT_TEXT_POKES;
	case PM_RECORD_BPF_EVENT:
	case PM_RECORD_BPF_METADATA:
		return PM_SCRIPT_BPF;
	case PM_RECORD_TEXT_POKE:
		return PM_SCRIPT_TEXT_POKES;
	default:
		return 0;
	}
}

struct pm_origin pm_record_shown_origin(const struct pm_record *record)
{
	if (record->type == PM_RECORD_SAMPLE || record->event->attr.flags & PM_ATTR_SAMPLE_ID_ALL)
		return pm_record_origin(record);
	/* Without a trailer there is only what the body says. */
	if (record->type == PM_RECORD_FORK || record->type == PM_RECORD_EXIT) {
		struct pm_fork fork = pm_fork_decode(record);

		return (struct pm_origin){.time = fork.time, .pid = fork.pid, .tid = fork.tid};
	}
	if (record->type == PM_RECORD_COMM) {
		struct pm_comm comm = pm_comm_decode(record);

		return (struct pm_origin){.pid = comm.pid, .tid = comm.tid};
	}
	if (record->type == PM_RECORD_MMAP || record->type == PM_RECORD_MMAP2) {
		struct pm_mmap map = pm_mmap_decode(record);

		return (struct pm_origin){.pid = map.pid, .tid = map.tid};
	}
	return (struct pm_origin){.pid = -1, .tid = -1};
}

static void print_task(struct pm_buffer *out, const char *label, int32_t pid, int32_t tid)
{
	pm_print_signed(out, label, pid);
	pm_print_signed(out, "/", tid);
}

static void print_comm(struct pm_buffer *out, const struct pm_record *record)
{
	struct pm_comm comm = pm_comm_decode(record);

	pm_buffer_text(out, comm.exec ? " exec: " : ": ");
	pm_buffer_escaped(out, comm.name);
	print_task(out, ":", comm.pid, comm.tid);
}

static void print_fork(struct pm_buffer *out, const struct pm_record *record)
{
	struct pm_fork fork = pm_fork_decode(record);

	pm_print_signed(out, "(", fork.pid);
	pm_print_signed(out, ":", fork.tid);
	pm_print_signed(out, "):(", fork.ppid);
	pm_print_signed(out, ":", fork.ptid);
	pm_buffer_char(out, ')');
}

static void print_file_identity(struct pm_buffer *out, const struct pm_mmap *map, uint16_t misc)
{
	if (misc & PM_MISC_MMAP_BUILD_ID) {
		pm_buffer_text(out, " <");
		pm_buffer_hex_bytes(out,
				    (struct pm_bytes){map->build_id.bytes, map->build_id.size});
		pm_buffer_char(out, '>');
		return;
	}
	pm_buffer_char(out, ' ');
	pm_buffer_hex(out, map->major, 2, '0');
	pm_buffer_char(out, ':');
	pm_buffer_hex(out, map->minor, 2, '0');
	pm_print_number(out, " ", map->inode);
	pm_print_number(out, " ", map->generation);
}

static void print_mmap(struct pm_buffer *out, const struct pm_record *record)
{
	struct pm_mmap map = pm_mmap_decode(record);
	uint16_t misc = pm_record_misc(record);

	print_task(out, " ", map.pid, map.tid);
	pm_buffer_text(out, ": [");
	pm_print_marked_hex(out, map.start);
	pm_buffer_char(out, '(');
	pm_print_marked_hex(out, map.length);
	pm_buffer_text(out, ") @ ");
	pm_print_marked_hex(out, map.pgoff);
	if (record->type == PM_RECORD_MMAP) {
		pm_buffer_text(out, misc & PM_MISC_MMAP_DATA ? "]: r " : "]: x ");
	} else {
		print_file_identity(out, &map, misc);
		pm_buffer_text(out, map.prot & PROT_READ ? "]: r" : "]: -");
		pm_buffer_char(out, map.prot & PROT_WRITE ? 'w' : '-');
		pm_buffer_char(out, map.prot & PROT_EXEC ? 'x' : '-');
		pm_buffer_text(out, map.flags & MAP_SHARED ? "s " : "p ");
	}
	pm_buffer_escaped(out, map.path);
}

static void print_switch(struct pm_buffer *out, const struct pm_record *record)
{
	struct pm_switch change = pm_switch_decode(record);

	pm_buffer_text(out, !change.out	       ? " IN         "
			    : change.preempted ? " OUT preempt"
					       : " OUT        ");
	if (record->type == PM_RECORD_SWITCH)
		return;
	pm_buffer_text(out, change.out ? "  next pid/tid: " : "  prev pid/tid: ");
	pm_buffer_signed(out, change.other_pid, 5);
	size_t start = out->size;
	pm_print_signed(out, "/", change.other_tid);
	pm_print_padding(out, start, 1 + 5);
}

static void print_namespaces(struct pm_buffer *out, const struct pm_record *record)
{
	static const char *const names[] = {"net", "uts", "ipc", "pid", "user", "mnt", "cgroup"};
	struct pm_namespaces namespaces = pm_namespaces_decode(record);
	size_t count = namespaces.links.count / 2;

	print_task(out, " ", namespaces.pid, namespaces.tid);
	pm_print_number(out, " - nr_namespaces: ", count);
	pm_buffer_text(out, "\n\t\t[");
	for (size_t i = 0; i < count; i++) {
		pm_print_number(out, !i ? "" : i % NAMESPACES_PER_LINE ? ", " : ", \n\t\t ", i);
		pm_buffer_char(out, '/');
		pm_buffer_text(out, i < PM_COUNT_OF(names) ? names[i] : "UNKNOWN");
		pm_print_number(out, ": ", pm_word_at(namespaces.links, 2 * i));
		pm_buffer_char(out, '/');
		pm_print_marked_hex(out, pm_word_at(namespaces.links, 2 * i + 1));
	}
	pm_buffer_char(out, ']');
}

static void print_cgroup(struct pm_buffer *out, const struct pm_record *record)
{
	struct pm_cgroup cgroup = pm_cgroup_decode(record);

	pm_print_number(out, " cgroup: ", cgroup.id);
	pm_buffer_char(out, ' ');
	pm_buffer_escaped(out, cgroup.path);
}

static void print_ksymbol(struct pm_buffer *out, const struct pm_record *record)
{
	struct pm_ksymbol symbol = pm_ksymbol_decode(record);

	pm_buffer_text(out, " addr ");
	pm_buffer_hex(out, symbol.address, 0, ' ');
	pm_print_number(out, " len ", symbol.length);
	pm_print_number(out, " type ", symbol.kind);
	pm_buffer_text(out, " flags 0x");
	pm_buffer_hex(out, symbol.flags, 0, ' ');
	pm_buffer_text(out, " name ");
	pm_buffer_escaped(out, symbol.name);
}

static void print_bpf_event(struct pm_buffer *out, const struct pm_record *record)
{
	struct pm_bpf_event event = pm_bpf_event_decode(record);

	pm_print_number(out, " type ", event.kind);
	pm_print_number(out, ", flags ", event.flags);
	pm_print_number(out, ", id ", event.id);
}

static void print_bpf_metadata(struct pm_buffer *out, const struct pm_record *record)
{
	struct pm_bpf_metadata metadata = pm_bpf_metadata_decode(record);

	pm_buffer_text(out, " prog ");
	pm_buffer_escaped(out, metadata.program);
	for (size_t i = 0; i < metadata.count; i++) {
		struct pm_bytes key, value;

		pm_bpf_metadata_next(&metadata, &key, &value);
		pm_print_number(out, "\n  entry ", i);
		pm_buffer_text(out, ": ");
		pm_buffer_fill(out, ' ', 20 - PM_MIN(key.size, 20));
		pm_buffer_escaped(out, key);
		pm_buffer_text(out, " = ");
		pm_buffer_escaped(out, value);
	}
}

static void print_poked_bytes(struct pm_buffer *out, const char *label, struct pm_bytes bytes)
{
	for (size_t i = 0; i < bytes.size; i++) {
		if (i % POKED_BYTES_PER_LINE == 0) {
			pm_buffer_text(out, "\n            ");
			pm_buffer_text(out, label);
		}
		pm_buffer_char(out, ' ');
		pm_buffer_hex(out, bytes.data[i], 2, '0');
	}
}

static struct pm_error *print_text_poke(struct pm_printer *printer)
{
	struct pm_text_poke poke = pm_text_poke_decode(printer->record);
	struct pm_buffer *out = printer->out;
	uint64_t offset;
	struct pm_kernel_function_search search = {.resolver = printer->worker->resolver,
						   .context = printer->context};
	struct pm_bytes function = pm_find_kernel_function(&search, poke.address, &offset);

	PM_TRY(search.error);
	pm_buffer_char(out, ' ');
	pm_buffer_hex(out, poke.address, 0, ' ');
	pm_buffer_char(out, ' ');
	if (function.size) {
		pm_buffer_escaped(out, function);
		pm_buffer_text(out, "+0x");
		pm_buffer_hex(out, offset, 0, ' ');
	}
	pm_print_number(out, " old len ", poke.old_bytes.size);
	pm_print_number(out, " new len ", poke.new_bytes.size);
	print_poked_bytes(out, "Old bytes:", poke.old_bytes);
	print_poked_bytes(out, "New bytes:", poke.new_bytes);
	return NULL;
}

static void print_loss(struct pm_buffer *out, const struct pm_record *record)
{
	pm_print_number(out, " lost ", pm_lost_decode(record));
}

struct pm_error *pm_print_record(struct pm_printer *printer)
{
	static void (*const bodies[PM_RECORD_USER_END])(struct pm_buffer *,
							const struct pm_record *) = {
		[PM_RECORD_COMM] = print_comm,
		[PM_RECORD_FORK] = print_fork,
		[PM_RECORD_EXIT] = print_fork,
		[PM_RECORD_MMAP] = print_mmap,
		[PM_RECORD_MMAP2] = print_mmap,
		[PM_RECORD_SWITCH] = print_switch,
		[PM_RECORD_SWITCH_CPU_WIDE] = print_switch,
		[PM_RECORD_NAMESPACES] = print_namespaces,
		[PM_RECORD_CGROUP] = print_cgroup,
		[PM_RECORD_LOST] = print_loss,
		[PM_RECORD_KSYMBOL] = print_ksymbol,
		[PM_RECORD_BPF_EVENT] = print_bpf_event,
		[PM_RECORD_BPF_METADATA] = print_bpf_metadata,
	};
	const struct pm_record *record = printer->record;

	if (printer->style) {
		struct pm_origin origin = pm_record_shown_origin(record);

		pm_print_line_start(printer, &origin);
	}
	pm_buffer_text(printer->out, "PERF_RECORD_");
	pm_buffer_text(printer->out, pm_record_type_name(record->type));
	if (record->type == PM_RECORD_TEXT_POKE)
		PM_TRY(print_text_poke(printer));
	else if (bodies[record->type])
		bodies[record->type](printer->out, record);
	pm_buffer_char(printer->out, '\n');
	return NULL;
}

void pm_print_trace_error(struct pm_printer *printer)
{
	struct pm_trace_error error = pm_trace_error_decode(printer->record);
	struct pm_buffer *out = printer->out;

	pm_buffer_text(out, error.type == 1 ? " instruction trace" : " unknown AUX");
	pm_print_number(out, " error type ", error.type);
	pm_print_number(out, " time ", error.time / PM_NS_PER_SECOND);
	if (error.time) {
		pm_buffer_char(out, '.');
		pm_buffer_decimal(out, error.time % PM_NS_PER_SECOND, 9, '0');
	}
	pm_print_signed(out, " cpu ", error.cpu);
	pm_print_signed(out, " pid ", error.pid);
	pm_print_signed(out, " tid ", error.tid);
	pm_buffer_text(out, " ip ");
	pm_print_marked_hex(out, error.ip);
	pm_print_number(out, " code ", error.code);
	pm_buffer_text(out, ": ");
	pm_buffer_escaped(out, error.message);
	pm_buffer_char(out, '\n');
}
