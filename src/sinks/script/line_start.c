/* What every line starts with: the task, the CPU and the time. */
#include <time.h>

#include "sinks/script/printer.h"

#define COMM_WIDTH 16
#define ID_WIDTH 7
#define MISC_WIDTH 6
#define TASK_FIELDS (PM_SHOW_COMM | PM_SHOW_PID | PM_SHOW_TID)

static void print_comm(struct pm_buffer *out, struct pm_bytes comm, bool is_aligned)
{
	uint8_t escaped[COMM_WIDTH * PM_ESCAPE_GROWTH];

	if (is_aligned && comm.size < COMM_WIDTH) {
		size_t length = pm_put_escaped(escaped, comm, false) - escaped;

		pm_buffer_fill(out, ' ', COMM_WIDTH - PM_MIN(length, COMM_WIDTH));
	}
	pm_buffer_escaped(out, comm);
	pm_buffer_char(out, ' ');
}

static void render_task(struct pm_printer *printer, const struct pm_origin *origin)
{
	uint64_t fields = printer->style->fields;
	struct pm_buffer *out = printer->out;

	/* Tools that read stacks want the name in the first column. */
	if (fields & PM_SHOW_COMM)
		print_comm(out, printer->context->comm, !printer->style->has_stack);
	if (!(fields & (PM_SHOW_PID | PM_SHOW_TID)))
		return;
	pm_buffer_signed(out, fields & PM_SHOW_PID ? origin->pid : origin->tid, ID_WIDTH);
	if (fields & PM_SHOW_PID && fields & PM_SHOW_TID) {
		size_t start = out->size;

		pm_print_signed(out, "/", origin->tid);
		pm_print_padding(out, start, 1 + ID_WIDTH);
	}
	pm_buffer_char(out, ' ');
}

static void print_task(struct pm_printer *printer, const struct pm_origin *origin)
{
	struct pm_buffer *out = printer->out;
	uint64_t serial = printer->context->serial;
	uint64_t style = (printer->style->fields & TASK_FIELDS) | printer->style->has_stack;
	struct pm_task_text *cached =
		&printer->task_texts[pm_hash_combine(serial, style) % PM_TASK_TEXT_COUNT];
	uint8_t *at = pm_buffer_reserve(out, sizeof(cached->text));
	size_t start = out->size;

	if (at && cached->size && cached->serial == serial && cached->style == style &&
	    cached->pid == origin->pid && cached->tid == origin->tid) {
		memcpy(at, cached->text, sizeof(cached->text));
		out->size += cached->size;
		return;
	}
	render_task(printer, origin);
	if (!at || out->failed || out->size - start > sizeof(cached->text))
		return;
	*cached = (struct pm_task_text){serial, style, origin->pid, origin->tid,
					.size = out->size - start};
	memcpy(cached->text, out->data + start, cached->size);
}

static const char *misc_of_type(const struct pm_record *record)
{
	uint16_t misc = pm_record_misc(record);

	switch (record->type) {
	case PM_RECORD_MMAP:
	case PM_RECORD_MMAP2:
		return misc & PM_MISC_MMAP_DATA ? "M" : "";
	case PM_RECORD_COMM:
		return misc & PM_MISC_COMM_EXEC ? "E" : "";
	case PM_RECORD_SWITCH:
	case PM_RECORD_SWITCH_CPU_WIDE:
		return !(misc & PM_MISC_SWITCH_OUT)    ? ""
		       : misc & PM_MISC_SWITCH_PREEMPT ? "Sp"
						       : "S";
	default:
		return "";
	}
}

static void print_misc(struct pm_buffer *out, const struct pm_record *record)
{
	static const char *const modes[] = {"", "K", "U", "H", "G", "g", "", ""};
	size_t start = out->size;

	pm_buffer_text(out, modes[pm_record_cpumode(record)]);
	pm_buffer_text(out, misc_of_type(record));
	pm_print_padding(out, start, MISC_WIDTH);
}

PM_INLINE uint8_t *put_fraction(uint8_t *at, uint64_t time, bool nanoseconds)
{
	uint32_t fraction = time % PM_NS_PER_SECOND;

	*at++ = '.';
	if (!nanoseconds)
		return pm_put_padded_decimal(at, fraction / 1000, 6);
	*at++ = '0' + fraction / 100000000;
	return pm_put_padded_decimal(at, fraction % 100000000, 8);
}

static void print_time_of_day(struct pm_printer *printer, uint64_t time)
{
	const struct pm_script *script = printer->script;
	uint64_t wall = script->clock.wall_ns + (time - script->clock.clock_ns);
	time_t seconds = wall / PM_NS_PER_SECOND;
	uint8_t *at = pm_buffer_reserve(printer->out, 4 * PM_NUMBER_MAX);
	struct tm local;

	if (!at)
		return;
	if (localtime_r(&seconds, &local))
		at += strftime((char *)at, 2 * PM_NUMBER_MAX, "%F %T", &local);
	at = put_fraction(at, wall, script->options->nanoseconds);
	*at++ = ' ';
	pm_buffer_advance(printer->out, at);
}

static uint64_t shown_time(struct pm_printer *printer, uint64_t time)
{
	struct pm_carry *carry = &printer->carry;
	uint64_t previous = carry->previous_time;

	switch (printer->script->options->clock) {
	case PM_SCRIPT_SINCE_FIRST_LINE:
		carry->first_time = carry->first_time ? carry->first_time : time;
		return time - carry->first_time;
	case PM_SCRIPT_SINCE_PREVIOUS_LINE:
		carry->previous_time = time;
		return previous ? time - previous : 0;
	default:
		return time;
	}
}

static void print_time(struct pm_printer *printer, uint64_t time)
{
	const struct pm_script_options *options = printer->script->options;
	uint8_t *at = pm_buffer_reserve(printer->out, 2 * PM_BLOCK_SIZE);

	if (!at)
		return;
	time = shown_time(printer, time);
	if (options->clock != PM_SCRIPT_RECORDED_TIME && (int64_t)time < 0) {
		time = -time;
		at = pm_put_padding(at, pm_decimal_length(time / PM_NS_PER_SECOND) + 1, 5, ' ');
		*at++ = '-';
		at = pm_put_decimal(at, time / PM_NS_PER_SECOND, 0, ' ');
	} else {
		at = pm_put_decimal(at, time / PM_NS_PER_SECOND, 5, ' ');
	}
	at = put_fraction(at, time, options->nanoseconds);
	pm_buffer_advance(printer->out, mempcpy(at, ": ", 2));
}

static void print_cpu(struct pm_buffer *out, int32_t cpu)
{
	uint8_t *at = pm_buffer_reserve(out, 2 * PM_NUMBER_MAX);

	if (!at)
		return;
	*at++ = '[';
	if (cpu < 0)
		at = pm_put_decimal(mempcpy(at, "-", 1), -(int64_t)cpu, 2, '0');
	else
		at = pm_put_padded_decimal(at, cpu, 3);
	pm_buffer_advance(out, mempcpy(at, "] ", 2));
}

void pm_print_line_start(struct pm_printer *printer, const struct pm_origin *origin)
{
	uint64_t fields = printer->style->fields;

	if (fields & TASK_FIELDS)
		print_task(printer, origin);
	if (fields & PM_SHOW_CPU)
		print_cpu(printer->out, origin->cpu);
	if (fields & PM_SHOW_MISC)
		print_misc(printer->out, printer->record);
	if (fields & PM_SHOW_TOD)
		print_time_of_day(printer, origin->time);
	if (fields & PM_SHOW_TIME)
		print_time(printer, origin->time);
}
