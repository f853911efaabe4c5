#include "sinks/report/columns.h"

#include <inttypes.h>

#include "base/escape.h"
#include "base/number.h"

#define ADDRESS_DIGITS 16

static size_t put_name(const char *name, struct pm_buffer *out)
{
	size_t start = out->size;

	pm_buffer_escaped(out, pm_bytes_of(name));
	return out->size - start;
}

/* The profile keeps one copy of each name. */
static uint64_t name_identity(const char *name)
{
	return name ? pm_profile_name_index(name) + 1 : 0;
}

static struct pm_cell name_cell(const char *name)
{
	return (struct pm_cell){.name = name, .identity = {name_identity(name)}};
}

static struct pm_cell number_cell(int32_t number)
{
	uint64_t ordered = (uint32_t)number ^ PM_BIT(31);

	return (struct pm_cell){.number = ordered, .identity = {ordered}};
}

static struct pm_cell comm_cell(struct pm_subject subject)
{
	return name_cell(subject.thread->comm);
}

static size_t put_comm(struct pm_subject subject, struct pm_buffer *out)
{
	return put_name(subject.thread->comm, out);
}

static size_t put_task(int32_t id, const char *comm, struct pm_buffer *out)
{
	size_t start = out->size;

	pm_buffer_signed(out, id, 7);
	pm_buffer_char(out, ':');
	put_name(comm, out);
	return out->size - start;
}

/* perf's "pid" is the tid. */
static struct pm_cell pid_cell(struct pm_subject subject)
{
	return number_cell(subject.thread->tid);
}

static size_t put_pid(struct pm_subject subject, struct pm_buffer *out)
{
	return put_task(subject.thread->tid, subject.thread->comm, out);
}

static struct pm_cell tgid_cell(struct pm_subject subject)
{
	return number_cell(subject.thread->pid);
}

static size_t put_tgid(struct pm_subject subject, struct pm_buffer *out)
{
	return put_task(subject.thread->pid, subject.thread->comm, out);
}

static struct pm_cell cpu_cell(struct pm_subject subject)
{
	return number_cell(subject.thread->cpu);
}

static size_t put_cpu(struct pm_subject subject, struct pm_buffer *out)
{
	int32_t cpu = subject.thread->cpu;

	pm_buffer_printf(out, "%.3" PRId32, cpu);
	return cpu > 0 ? pm_decimal_length(cpu) : 0;
}

static struct pm_cell dso_cell(struct pm_subject subject)
{
	return name_cell(subject.place->module ? subject.place->module->short_name : NULL);
}

static size_t put_dso(struct pm_subject subject, struct pm_buffer *out)
{
	const struct pm_place_in_code *place = subject.place;
	size_t width = put_name(place->module ? place->module->short_name : "[unknown]", out);

	return place->function->name ? width : PM_MAX(width, ADDRESS_DIGITS);
}

/* Without a symbol, each address is a row. */
static struct pm_cell symbol_cell(struct pm_subject subject)
{
	const struct pm_place_in_code *place = subject.place;
	uint64_t offset = place->offset;

	if (place->function->name)
		return (struct pm_cell){place->function->name, offset, {0, place->frame.function}};
	return (struct pm_cell){NULL, offset, {1 + dso_cell(subject).identity[0], offset}};
}

static size_t put_symbol(struct pm_subject subject, struct pm_buffer *out)
{
	static const char levels[PM_MISC_CPUMODE + 1] = {'H', 'k', '.', 'H', 'g', 'u', 'H', 'H'};
	const struct pm_place_in_code *place = subject.place;
	const char prefix[] = {'[', levels[place->location->cpumode & PM_MISC_CPUMODE], ']', ' '};
	size_t width = 2 + ADDRESS_DIGITS;

	pm_buffer_append(out, prefix, sizeof(prefix));
	if (place->function->name) {
		width = put_name(place->function->name, out);
		pm_buffer_text(out, place->function->is_inlined ? " (inlined)" : "");
	} else {
		pm_buffer_text(out, place->shown_address ? "0x" : "");
		pm_buffer_hex(out, place->shown_address, ADDRESS_DIGITS, '0');
	}
	return sizeof(prefix) + width;
}

static const char *base_name(const char *path)
{
	const char *slash = path ? strrchr(path, '/') : NULL;

	return slash ? slash + 1 : path;
}

static struct pm_cell srcfile_cell(struct pm_subject subject)
{
	const char *file = subject.place->frame.file;

	return (struct pm_cell){.name = base_name(file), .identity = {name_identity(file)}};
}

static size_t put_srcfile(struct pm_subject subject, struct pm_buffer *out)
{
	const char *file = subject.place->frame.file;

	return put_name(file ? base_name(file) : "", out);
}

static struct pm_cell srcline_cell(struct pm_subject subject)
{
	struct pm_cell cell = srcfile_cell(subject);

	cell.number = cell.identity[1] = subject.place->frame.line;
	return cell;
}

void pm_put_source_line(const struct pm_profile_frame *frame, struct pm_buffer *out)
{
	put_name(frame->file ? base_name(frame->file) : "??", out);
	pm_buffer_char(out, ':');
	pm_buffer_decimal(out, frame->line, 0, ' ');
}

void pm_put_percent(double percent, unsigned width, struct pm_buffer *out)
{
	const unsigned after_whole = strlen(".00%");
	unsigned whole_width = PM_MAX(width, after_whole) - after_whole;
	double raised = 100 * PM_MIN(percent, 1000) + 0.5;
	uint32_t hundredths = (uint32_t)raised;

	/* printf() is slow, but knows on which side of a tie the exact value is. */
	if (percent >= 1000 || raised - hundredths < 1e-6 || raised - hundredths > 1 - 1e-6) {
		pm_buffer_printf(out, "%*.2f%%", whole_width + after_whole - 1, percent);
		return;
	}
	pm_buffer_decimal(out, hundredths / 100, whole_width, ' ');
	pm_buffer_char(out, '.');
	pm_buffer_decimal(out, hundredths % 100, 2, '0');
	pm_buffer_char(out, '%');
}

static size_t put_srcline(struct pm_subject subject, struct pm_buffer *out)
{
	size_t start = out->size;

	pm_put_source_line(&subject.place->frame, out);
	return out->size - start;
}

static struct pm_cell trace_cell(struct pm_subject subject)
{
	const char *label = subject.thread->label;

	return (struct pm_cell){.name = label, .identity = {(uintptr_t)label}};
}

static size_t put_trace(struct pm_subject subject, struct pm_buffer *out)
{
	return put_name(subject.thread->label, out);
}

#define TASK_DETAILS (PM_PROFILE_THREADS | PM_PROFILE_COMMS)

const struct pm_column pm_columns[PM_SORT_KEY_COUNT] = {
	[PM_SORT_COMM] = {"comm", "Command", PM_PROFILE_COMMS, true, comm_cell, put_comm},
	[PM_SORT_PID] = {"pid", "    Pid:Command", TASK_DETAILS, true, pid_cell, put_pid},
	[PM_SORT_TGID] = {"tgid", "   Tgid:Command", TASK_DETAILS, true, tgid_cell, put_tgid},
	[PM_SORT_CPU] = {"cpu", "CPU", PM_PROFILE_CPUS, true, cpu_cell, put_cpu},
	[PM_SORT_DSO] = {"dso", "Shared Object", 0, false, dso_cell, put_dso},
	[PM_SORT_SYMBOL] = {"symbol", "Symbol", 0, false, symbol_cell, put_symbol},
	[PM_SORT_SRCLINE] = {"srcline", "Source:Line", PM_PROFILE_LINES, false, srcline_cell,
			     put_srcline},
	[PM_SORT_SRCFILE] = {"srcfile", "Source File", PM_PROFILE_LINES, false, srcfile_cell,
			     put_srcfile},
	[PM_SORT_TRACE] = {"trace", "Trace output", 0, true, trace_cell, put_trace},
};
