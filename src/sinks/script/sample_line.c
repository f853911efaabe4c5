/* A sample's line, with the fields in perf's order. */
#include "format/trace.h"
#include "sinks/script/printer.h"
#include "sinks/tracepoint/kernel_function.h"

#define PERIOD_WIDTH 10
#define WEIGHT_WIDTH 16

#define MEMORY_ACCESS_FIELDS                                                                       \
	(PM_SHOW_ADDR | PM_SHOW_DATA_SRC | PM_SHOW_WEIGHT | PM_SHOW_INS_LAT | PM_SHOW_RETIRE_LAT | \
	 PM_SHOW_CGROUP)
#define BRANCH_FIELDS (PM_SHOW_BRSTACK | PM_SHOW_BRSTACKSYM | PM_SHOW_BRSTACKOFF)

static bool is_printable_ascii(const uint8_t *text, size_t size)
{
	const uint64_t ones = UINT64_C(0x0101010101010101);
	uint64_t outside = 0;
	size_t i = 0;

	/* A byte's top bit ends up set if the byte is below ' ' or above '~'. */
	for (; i + 8 <= size; i += 8) {
		uint64_t word = pm_load64(text + i, false);

		outside |= word | (word - ' ' * ones) | (word + ones);
	}
	for (; i < size; i++)
		outside |= text[i] < ' ' || text[i] > '~' ? 0x80 : 0;
	return !(outside & 0x80 * ones);
}

/* Escapes the text from `start` on. Tabs stay, since formats have them and here they do no harm. */
static void make_safe(struct pm_buffer *out, size_t start, struct pm_buffer *scratch)
{
	if (out->failed || out->size == start ||
	    is_printable_ascii(out->data + start, out->size - start))
		return;
	scratch->size = 0;
	pm_buffer_append(scratch, out->data + start,
			 out->size - start - (out->data[out->size - 1] == '\n'));
	out->size = start;
	out->failed = scratch->failed;
	for (struct pm_cursor rest = pm_cursor_over(pm_buffer_view(scratch), false);
	     pm_cursor_left(&rest);) {
		const uint8_t *tab = memchr(rest.at, '\t', pm_cursor_left(&rest));

		pm_buffer_escaped(out, pm_cursor_bytes(&rest, (tab ? tab : rest.end) - rest.at));
		pm_buffer_bytes(out, pm_cursor_bytes(&rest, tab != NULL));
	}
}

static struct pm_error *print_trace(struct pm_printer *printer, struct pm_bytes raw)
{
	struct pm_kernel_function_search search = {.resolver = printer->worker->resolver,
						   .context = printer->context};
	struct pm_trace_output output = {printer->out, pm_find_kernel_function, &search};
	size_t start = printer->out->size;

	pm_trace_print(printer->style->trace, raw, &output);
	make_safe(printer->out, start, &printer->worker->scratch);
	return search.error;
}

static struct pm_error *print_addr(struct pm_printer *printer, const struct pm_sample *sample)
{
	uint64_t fields = printer->style->fields & PM_SHOW_PLACE_FIELDS & ~PM_SHOW_SRCLINE;
	struct pm_frame frame;

	pm_print_address_column(printer->out, sample->addr);
	if (!printer->style->addr_is_mapped || !fields)
		return NULL;
	PM_TRY(pm_resolver_frame(printer->worker->resolver, printer->context, PM_CPUMODE_UNKNOWN,
				 sample->addr, sample->origin.time, &frame));
	pm_print_place(printer, &frame, fields);
	return NULL;
}

/* Prints the stack, or else the ip with `fields`, whose frame it gives. */
static struct pm_error *print_ip(struct pm_printer *printer, const struct pm_sample *sample,
				 uint64_t fields, struct pm_frame *frame)
{
	if (printer->style->has_stack)
		return pm_print_stack(printer, sample);
	pm_buffer_char(printer->out, ' ');
	pm_print_address_column(printer->out, sample->ip);
	if (!(printer->style->fields & PM_SHOW_PLACE_FIELDS))
		return NULL;
	PM_TRY(pm_resolver_ip(printer->worker->resolver, sample, printer->context, frame));
	pm_print_place(printer, frame, fields);
	return NULL;
}

static struct pm_error *print_branch(struct pm_printer *printer, const struct pm_sample *sample)
{
	uint64_t fields = printer->style->fields;
	struct pm_frame from = {0};

	if (fields & PM_SHOW_IP)
		PM_TRY(print_ip(printer, sample, fields & ~PM_SHOW_SRCLINE, &from));
	if (fields & PM_SHOW_ADDR) {
		pm_buffer_text(printer->out, " => ");
		PM_TRY(print_addr(printer, sample));
	}
	if (fields & PM_SHOW_SRCLINE)
		pm_print_place(printer, &from, PM_SHOW_SRCLINE);
	return NULL;
}

static struct pm_error *print_memory_access(struct pm_printer *printer,
					    const struct pm_sample *sample)
{
	uint64_t fields = printer->style->fields;
	struct pm_buffer *out = printer->out;

	if (fields & PM_SHOW_ADDR)
		PM_TRY(print_addr(printer, sample));
	if (fields & PM_SHOW_DATA_SRC)
		pm_print_data_source(out, sample->data_src, &printer->carry.data_source_width);
	if (fields & PM_SHOW_WEIGHT)
		pm_buffer_decimal(out, pm_sample_weight(sample), WEIGHT_WIDTH, ' ');
	if (fields & PM_SHOW_INS_LAT)
		pm_buffer_decimal(out, (uint16_t)(sample->weight >> 32), WEIGHT_WIDTH, ' ');
	if (fields & PM_SHOW_RETIRE_LAT)
		pm_buffer_decimal(out, sample->weight >> 48, WEIGHT_WIDTH, ' ');
	if (fields & PM_SHOW_CGROUP) {
		pm_buffer_char(out, ' ');
		pm_buffer_escaped(out, pm_bytes_of(printer->cgroup ? printer->cgroup : "unknown"));
	}
	return NULL;
}

static struct pm_error *print_after_ip(struct pm_printer *printer, const struct pm_sample *sample)
{
	const struct pm_attr *attr = &printer->record->event->attr;
	const char *register_names = printer->script->register_names;
	uint64_t fields = printer->style->fields;
	struct pm_buffer *out = printer->out;

	if (fields & PM_SHOW_IREGS)
		pm_print_registers(out, register_names, attr->sample_regs_intr,
				   &sample->interrupt_registers);
	if (fields & PM_SHOW_UREGS)
		pm_print_registers(out, register_names, attr->sample_regs_user,
				   &sample->user_registers);
	if (fields & BRANCH_FIELDS)
		PM_TRY(pm_print_branches(printer, sample));
	if (fields & PM_SHOW_BPF_OUTPUT)
		pm_print_bpf_output(out, sample->raw);
	if (fields & PM_SHOW_PHYS_ADDR)
		pm_print_address_column(out, sample->phys_addr);
	if (fields & PM_SHOW_DATA_PAGE_SIZE)
		pm_print_page_size(out, sample->data_page_size);
	if (fields & PM_SHOW_CODE_PAGE_SIZE)
		pm_print_page_size(out, sample->code_page_size);
	return NULL;
}

static struct pm_error *print_body(struct pm_printer *printer, const struct pm_sample *sample)
{
	uint64_t fields = printer->style->fields;
	struct pm_frame frame;

	if (printer->style->trace && sample->raw.size)
		PM_TRY(print_trace(printer, sample->raw));
	if (fields & PM_SHOW_SYNTH)
		pm_print_synthesized(printer->out, sample->event->attr.config, sample->raw);
	if (fields & MEMORY_ACCESS_FIELDS)
		PM_TRY(print_memory_access(printer, sample));
	if (fields & PM_SHOW_IP)
		PM_TRY(print_ip(printer, sample, fields, &frame));
	return fields >= PM_SHOW_IREGS ? print_after_ip(printer, sample) : NULL;
}

struct pm_error *pm_print_sample(struct pm_printer *printer)
{
	const struct pm_line_style *style = printer->style;
	struct pm_buffer *out = printer->out;
	struct pm_sample sample;

	PM_TRY(pm_sample_decode(printer->record, &sample));
	pm_print_line_start(printer, &sample.origin);
	if (style->fields & PM_SHOW_PERIOD) {
		pm_buffer_decimal(out, sample.period, PERIOD_WIDTH, ' ');
		pm_buffer_char(out, ' ');
	}
	if (style->fields & PM_SHOW_EVENT)
		pm_buffer_bytes(out, style->label);
	if (printer->script->fields.flow)
		pm_print_flow(out, pm_record_flow(printer->record));
	PM_TRY(style->is_branch ? print_branch(printer, &sample) : print_body(printer, &sample));
	pm_buffer_char(out, '\n');
	return NULL;
}
