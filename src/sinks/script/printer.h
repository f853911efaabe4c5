/* The inside of the script sink: what its parts know, and what each of them prints. */
#pragma once

#include "base/escape.h"
#include "base/number.h"
#include "format/machine_records.h"
#include "sinks/script/script.h"
#include "sinks/text/put.h"
#include "sinks/text/text_sink.h"

/* How the lines of one event look, worked out once. */
struct pm_line_style {
	uint64_t fields;
	struct pm_bytes label; /* the name, padded, and its colon */
	const struct pm_trace_plan *trace;
	bool has_stack;
	bool is_branch;	     /* each sample is one branch, from its ip to its addr */
	bool addr_is_mapped; /* the addr gets a symbol */
};

/* What a line takes over from the lines before it. */
struct pm_carry {
	uint64_t first_time, previous_time; /* 0 until there is one */
	unsigned data_source_width;
};

/* The name and the ids of a task, as they start a line. */
struct pm_task_text {
	uint64_t serial;
	uint64_t style;
	int32_t pid, tid;
	uint8_t size; /* 0 if unused */
	uint8_t text[39];
};

#define PM_TASK_TEXT_COUNT 256

/* The table of `perf stat record`, which is printed a round at a time. All zeros is empty. */
struct pm_counter_table {
	struct pm_id_list cpus, threads;
	PM_VECTOR(struct pm_counter_row) rows;
	bool has_heading;
};

struct pm_script_slot {
	struct pm_carry carry;		 /* as of the start of the batch */
	PM_VECTOR(const char *) cgroups; /* by record, if any line shows one */
};

/* Workers only read it. What the serial stage changes reaches them through their slots. */
struct pm_script {
	struct pm_text_sink text;
	const struct pm_script_options *options;
	struct pm_script_fields fields;
	PM_VECTOR(struct pm_line_style) styles; /* by event */
	uint64_t all_fields;
	size_t name_width;
	struct pm_arena labels;
	const char *register_names;
	struct pm_clock_data clock;
	struct pm_script_slot *slots;
	struct pm_task_text (*task_texts)[PM_TASK_TEXT_COUNT]; /* by worker */

	PM_CACHE_PADDING;

	/* The serial stage's own. */
	struct pm_carry carry;
	struct pm_table data_sources; /* some that the width is known to hold */
	struct pm_table cgroups;
	struct pm_interner cgroup_names;
	struct pm_counter_table counters;
};

/* One thread at work on one batch. Running out of memory shows as a failure of `out`. */
struct pm_printer {
	const struct pm_script *script;
	struct pm_text_worker *worker;
	struct pm_task_text *task_texts;
	struct pm_buffer *out;
	struct pm_carry carry;

	/* The record at hand. */
	const struct pm_record *record;
	const struct pm_context *context;
	const struct pm_line_style *style;
	const char *cgroup;
};

/* line_start.c: the task, the CPU and the time. */
void pm_print_line_start(struct pm_printer *printer, const struct pm_origin *origin);

/* sample_line.c */
struct pm_error *pm_print_sample(struct pm_printer *printer);

/* record_line.c. The first gives the PM_SCRIPT_ bits that show a type of record. */
unsigned pm_record_shown_by(uint32_t type);
struct pm_origin pm_record_shown_origin(const struct pm_record *record);
struct pm_error *pm_print_record(struct pm_printer *printer);
void pm_print_trace_error(struct pm_printer *printer);

/* places.c: addresses with their symbols, binaries and source lines. */
struct pm_error *pm_print_stack(struct pm_printer *printer, const struct pm_sample *sample);
/* Each of `fields` that is among PM_SHOW_PLACE_FIELDS, with a blank or a line break before it. */
void pm_print_place(struct pm_printer *printer, const struct pm_frame *frame, uint64_t fields);
struct pm_error *pm_print_branches(struct pm_printer *printer, const struct pm_sample *sample);
struct pm_error *pm_place_is_selected(struct pm_printer *printer, bool *selected);

/* details.c: fields that are a notation of their own. */
void pm_print_flow(struct pm_buffer *out, unsigned flow);
void pm_print_synthesized(struct pm_buffer *out, uint64_t kind, struct pm_bytes raw);
void pm_print_bpf_output(struct pm_buffer *out, struct pm_bytes raw);
void pm_print_page_size(struct pm_buffer *out, uint64_t size);
/* Names with a blank after each, in the order of their bits; "" for an unknown architecture. */
const char *pm_register_names(struct pm_bytes architecture);
void pm_print_registers(struct pm_buffer *out, const char *names, uint64_t mask,
			const struct pm_registers *registers);

/* data_source.c. The column is as wide as the widest so far. */
void pm_print_data_source(struct pm_buffer *out, uint64_t source, unsigned *width);

/* counters.c. Takes any record, and prints when a round ends. */
struct pm_error *pm_counter_table_add(struct pm_counter_table *table,
				      const struct pm_header *header,
				      const struct pm_record *record, struct pm_buffer *out);
void pm_counter_table_free(struct pm_counter_table *table);

/* Pads what was appended since `start` with blanks, to `width` bytes. */
static inline void pm_print_padding(struct pm_buffer *out, size_t start, size_t width)
{
	if (out->size - start < width)
		pm_buffer_fill(out, ' ', width - (out->size - start));
}

/* As printf's %#x, which gives 0 no prefix. */
static inline void pm_print_marked_hex(struct pm_buffer *out, uint64_t value)
{
	pm_buffer_append(out, "0x", value ? 2 : 0);
	pm_buffer_hex(out, value, 0, ' ');
}

PM_INLINE void pm_print_address_column(struct pm_buffer *out, uint64_t address)
{
	uint8_t *at = pm_buffer_reserve(out, 2 * PM_ADDRESS_WIDTH);

	if (at)
		pm_buffer_advance(out, pm_put_address_column(at, address));
}

/* A label and a decimal number. */
static inline void pm_print_number(struct pm_buffer *out, const char *label, uint64_t value)
{
	pm_buffer_text(out, label);
	pm_buffer_decimal(out, value, 0, ' ');
}

static inline void pm_print_signed(struct pm_buffer *out, const char *label, int64_t value)
{
	pm_buffer_text(out, label);
	pm_buffer_signed(out, value, 0);
}
