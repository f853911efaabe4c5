/*
 * The sink. Workers print whole batches. The little that a line takes from earlier lines is worked
 * out in the serial stage, and only when a field needs it.
 */
#include "format/trace.h"
#include "sinks/inspect/header_text.h"
#include "sinks/script/printer.h"

#define NAME_WIDTH_LIMIT 1024
#define DATA_SOURCE_LIMIT 4096

#define HARDWARE_BRANCH_INSTRUCTIONS 4
#define SOFTWARE_PAGE_FAULTS 2
#define SOFTWARE_MINOR_FAULTS 5
#define SOFTWARE_MAJOR_FAULTS 6

static struct pm_script *script_of(struct pm_sink *sink)
{
	return PM_CONTAINER_OF(sink, struct pm_script, text.sink);
}

static struct pm_error *print_header(struct pm_script *script, struct pm_reader *reader)
{
	PM_AUTO(pm_buffer_free) struct pm_buffer text = {0};

	PM_TRY(pm_header_text(reader, script->options->full_header, &text));
	return pm_text_sink_drain(&script->text, &text);
}

static struct pm_error *begin(struct pm_sink *sink, const struct pm_run *run)
{
	struct pm_script *script = script_of(sink);
	const struct pm_features *features = &run->header->features;

	PM_TRY(pm_text_sink_begin(&script->text, run));
	PM_TRY_ALLOC(script->slots = calloc(run->slots, sizeof(*script->slots)));
	PM_TRY_ALLOC(script->task_texts = calloc(run->workers + 1, sizeof(*script->task_texts)));
	script->register_names = pm_register_names(pm_feature_text(features, PM_FEATURE_ARCH));
	pm_feature_clock_data(features, &script->clock);
	return script->options->header ? print_header(script, run->reader) : NULL;
}

/* Fields that the event's type has but that mean nothing for this event are taken out. */
static void choose_fields(const struct pm_script *script, const struct pm_event *event,
			  struct pm_line_style *style)
{
	const struct pm_type_fields *list = &script->fields.types[pm_script_type(event)];

	style->fields = list->shown;
	style->is_branch = event->attr.type == PM_TYPE_HARDWARE &&
			   (uint32_t)event->attr.config == HARDWARE_BRANCH_INSTRUCTIONS &&
			   event->attr.sample_period == 1;
	style->addr_is_mapped = style->is_branch ||
				pm_event_is_software(event, SOFTWARE_PAGE_FAULTS) ||
				pm_event_is_software(event, SOFTWARE_MINOR_FAULTS) ||
				pm_event_is_software(event, SOFTWARE_MAJOR_FAULTS);
	style->has_stack = style->fields & PM_SHOW_IP && !script->options->hide_stacks &&
			   pm_event_has(event, PM_SAMPLE_CALLCHAIN);
	if (style->is_branch && !list->is_changed && pm_event_has(event, PM_SAMPLE_ADDR))
		style->fields |= PM_SHOW_ADDR;
	if (event->attr.type != PM_TYPE_SYNTHESIZED)
		style->fields &= ~PM_SHOW_SYNTH;
	/* Off-CPU samples come as BPF output, but are samples like any other. */
	if (!pm_event_is_software(event, PM_SOFTWARE_BPF_OUTPUT) ||
	    !strcmp(event->name, "offcpu-time"))
		style->fields &= ~PM_SHOW_BPF_OUTPUT;
}

static struct pm_error *make_label(struct pm_script *script, const struct pm_event *event,
				   size_t width, struct pm_bytes *label)
{
	PM_AUTO(pm_buffer_free) struct pm_buffer text = {0};

	pm_buffer_fill(&text, ' ', width - PM_MIN(strlen(event->name), width));
	pm_buffer_escaped(&text, pm_bytes_of(event->name));
	pm_buffer_text(&text, ": ");
	PM_TRY(pm_buffer_check(&text));
	label->size = text.size;
	PM_TRY_ALLOC(label->data =
			     (uint8_t *)pm_arena_copy(&script->labels, pm_buffer_view(&text)));
	return NULL;
}

/* An event's fields and the width of its name depend on the others, so this takes all there are. */
static struct pm_error *add_event(struct pm_sink *sink, const struct pm_event *added)
{
	struct pm_script *script = script_of(sink);
	const struct pm_header *header = script->text.run->header;
	size_t first = script->styles.count;

	if (added->index < first)
		return NULL;
	for (size_t i = first; i < header->events.count; i++) {
		const struct pm_event *event = header->events.items[i];

		PM_TRY(pm_script_fields_check(&script->fields, header, event,
					      !script->options->hide_stacks));
		script->name_width =
			PM_MAX(script->name_width, strnlen(event->name, NAME_WIDTH_LIMIT));
	}
	for (size_t i = first; i < header->events.count; i++) {
		const struct pm_event *event = header->events.items[i];
		struct pm_line_style style = {0};

		choose_fields(script, event, &style);
		PM_TRY(make_label(script, event, script->name_width, &style.label));
		if (style.fields & PM_SHOW_TRACE && event->tracepoint)
			PM_TRY(pm_trace_compile(&script->text.trace_compiler, event->tracepoint,
						&style.trace));
		PM_TRY_ALLOC(pm_vector_push(&script->styles, style));
		script->all_fields |= style.fields;
	}
	return NULL;
}

static struct pm_printer printer_for(struct pm_script *script, unsigned worker, unsigned slot)
{
	return (struct pm_printer){.script = script,
				   .worker = &script->text.workers[worker],
				   .task_texts = script->task_texts[worker],
				   .out = &script->text.slots[slot].text,
				   .carry = script->slots[slot].carry};
}

/* Samples are filtered before they come here. */
static bool is_on_selected_cpu(const struct pm_script_options *options,
			       const struct pm_record *record)
{
	int32_t cpu = record->event ? pm_record_shown_origin(record).cpu : -1;

	return !options->cpus || cpu == -1 || pm_number_set_allows(options->cpus, (uint32_t)cpu);
}

/* Makes a record the one at hand, and says whether it has a line. */
PM_INLINE struct pm_error *select_record(struct pm_printer *printer, const struct pm_batch *batch,
					 size_t index, bool *is_shown)
{
	const struct pm_script_options *options = printer->script->options;
	const struct pm_record *record = &batch->records.items[index];

	printer->record = record;
	printer->context = batch->contexts[index];
	/* A recording can have records of the kernel's and no event at all. */
	printer->style =
		record->event && printer->script->styles.count
			? &printer->script->styles.items[pm_record_counted_event(record)->index]
			: NULL;
	if (record->type != PM_RECORD_SAMPLE || !printer->style) {
		*is_shown = options->records & pm_record_shown_by(record->type) &&
			    is_on_selected_cpu(options, record);
		return NULL;
	}
	*is_shown = printer->style->fields;
	if (*is_shown && (options->symbols.atoms.count || options->binaries.atoms.count))
		return pm_place_is_selected(printer, is_shown);
	return NULL;
}

/* The time on the record's line, or UINT64_MAX if it shows none. */
static struct pm_error *time_on_line(struct pm_printer *printer, const struct pm_batch *batch,
				     size_t index, uint64_t *time)
{
	bool is_shown;

	PM_TRY(select_record(printer, batch, index, &is_shown));
	*time = is_shown && printer->style && printer->style->fields & PM_SHOW_TIME
			? pm_record_shown_origin(printer->record).time
			: UINT64_MAX;
	return NULL;
}

static struct pm_error *follow_times(struct pm_script *script, struct pm_printer *printer,
				     const struct pm_batch *batch)
{
	struct pm_carry *carry = &script->carry;
	uint64_t time = UINT64_MAX;

	if (script->options->clock == PM_SCRIPT_SINCE_PREVIOUS_LINE) {
		for (size_t i = batch->records.count; i-- > 0 && time == UINT64_MAX;)
			PM_TRY(time_on_line(printer, batch, i, &time));
		carry->previous_time = time == UINT64_MAX ? carry->previous_time : time;
		return NULL;
	}
	for (size_t i = 0; i < batch->records.count && !carry->first_time; i++) {
		PM_TRY(time_on_line(printer, batch, i, &time));
		carry->first_time = time == UINT64_MAX ? 0 : time;
	}
	return NULL;
}

static struct pm_error *add_cgroup(struct pm_script *script, const struct pm_record *record)
{
	struct pm_cgroup cgroup = pm_cgroup_decode(record);
	struct pm_atom *path = pm_intern(&script->cgroup_names, cgroup.path);
	union pm_table_value *entry = pm_table_add(&script->cgroups, cgroup.id);

	PM_TRY_ALLOC(path && entry);
	entry->pointer = path->text;
	return NULL;
}

static struct pm_error *widen_data_source(struct pm_script *script, struct pm_printer *printer,
					  uint64_t source)
{
	struct pm_buffer *scratch = &printer->worker->scratch;

	if (pm_table_find(&script->data_sources, source))
		return NULL;
	if (script->data_sources.count == DATA_SOURCE_LIMIT)
		pm_table_clear(&script->data_sources);
	PM_TRY_ALLOC(pm_table_add(&script->data_sources, source));
	scratch->size = 0;
	pm_print_data_source(scratch, source, &script->carry.data_source_width);
	return pm_buffer_check(scratch);
}

static struct pm_error *follow_samples(struct pm_script *script, struct pm_printer *printer,
				       const struct pm_batch *batch, struct pm_script_slot *slot)
{
	PM_TRY_ALLOC(pm_vector_reserve(&slot->cgroups, batch->records.count));
	slot->cgroups.count = batch->records.count;
	for (size_t i = 0; i < batch->records.count; i++) {
		struct pm_sample sample;
		bool is_shown;

		slot->cgroups.items[i] = NULL;
		PM_TRY(select_record(printer, batch, i, &is_shown));
		if (printer->record->type == PM_RECORD_CGROUP)
			PM_TRY(add_cgroup(script, printer->record));
		if (printer->record->type != PM_RECORD_SAMPLE || !is_shown)
			continue;
		PM_TRY(pm_sample_decode(printer->record, &sample));
		slot->cgroups.items[i] = pm_table_pointer(&script->cgroups, sample.cgroup);
		if (printer->style->fields & PM_SHOW_DATA_SRC)
			PM_TRY(widen_data_source(script, printer, sample.data_src));
	}
	return NULL;
}

static struct pm_error *observe(struct pm_sink *sink, const struct pm_batch *batch, unsigned slot)
{
	struct pm_script *script = script_of(sink);
	const struct pm_run *run = script->text.run;
	struct pm_printer printer = printer_for(script, run->workers, slot);

	script->slots[slot].carry = script->carry;
	if (script->options->clock != PM_SCRIPT_RECORDED_TIME)
		PM_TRY(follow_times(script, &printer, batch));
	if (script->all_fields & (PM_SHOW_CGROUP | PM_SHOW_DATA_SRC))
		PM_TRY(follow_samples(script, &printer, batch, &script->slots[slot]));
	/* A recording of counts has nothing but records of the recorder's, and they come first. */
	for (size_t i = 0; i < batch->records.count && !batch->records.items[i].time; i++)
		PM_TRY(pm_counter_table_add(&script->counters, run->header,
					    &batch->records.items[i], printer.out));
	return NULL;
}

static struct pm_error *process(struct pm_sink *sink, const struct pm_batch *batch, unsigned worker,
				unsigned slot)
{
	struct pm_script *script = script_of(sink);
	struct pm_printer printer = printer_for(script, worker, slot);
	const struct pm_script_slot *known = &script->slots[slot];

	for (size_t i = 0; i < batch->records.count; i++) {
		bool is_shown;

		PM_TRY(select_record(&printer, batch, i, &is_shown));
		printer.cgroup = i < known->cgroups.count ? known->cgroups.items[i] : NULL;
		if (is_shown && printer.record->type == PM_RECORD_SAMPLE)
			PM_TRY(pm_print_sample(&printer));
		else if (is_shown)
			PM_TRY(pm_print_record(&printer));
		else if (printer.record->type == PM_RECORD_AUXTRACE_ERROR)
			pm_print_trace_error(&printer);
	}
	return pm_buffer_check(printer.out);
}

static struct pm_error *commit(struct pm_sink *sink, const struct pm_batch *batch PM_UNUSED,
			       unsigned slot)
{
	struct pm_text_sink *text = &script_of(sink)->text;

	return pm_text_sink_drain(text, &text->slots[slot].text);
}

static void destroy(struct pm_sink *sink)
{
	struct pm_script *script = script_of(sink);

	for (size_t i = 0; script->slots && i < script->text.slot_count; i++)
		pm_vector_free(&script->slots[i].cgroups);
	free(script->slots);
	free(script->task_texts);
	pm_vector_free(&script->styles);
	pm_arena_free(&script->labels);
	pm_table_free(&script->cgroups);
	pm_table_free(&script->data_sources);
	pm_interner_free(&script->cgroup_names);
	pm_counter_table_free(&script->counters);
	pm_text_sink_free(&script->text);
	free(script);
}

static unsigned needs_of(const struct pm_script_options *options)
{
	unsigned needs = PM_TEXT_NEEDS;
	uint64_t fields = 0;

	for (size_t type = 0; type < PM_SCRIPT_TYPE_COUNT; type++)
		fields |= options->fields.types[type].shown;
	if (fields & (PM_SHOW_PLACE_FIELDS | PM_SHOW_IP | PM_SHOW_TRACE | PM_SHOW_BRSTACKSYM |
		      PM_SHOW_BRSTACKOFF) ||
	    options->records & PM_SCRIPT_TEXT_POKES || options->symbols.atoms.count ||
	    options->binaries.atoms.count)
		needs |= PM_NEED_MAPS;
	return options->records & PM_SCRIPT_ROUNDS ? needs | PM_NEED_FILE_ORDER : needs;
}

struct pm_error *pm_script_sink_create(const struct pm_script_options *options, const char *path,
				       struct pm_symbols *symbols, struct pm_sink **ret)
{
	static const struct pm_sink_ops ops = {.begin = begin,
					       .add_event = add_event,
					       .observe = observe,
					       .process = process,
					       .commit = commit,
					       .slot_size = pm_text_sink_slot_size,
					       .end = pm_text_sink_end,
					       .finish = pm_text_sink_finish,
					       .publish = pm_text_sink_publish,
					       .destroy = destroy};
	struct pm_script *script = calloc(1, sizeof(*script));

	PM_TRY_ALLOC(script);
	script->text.sink = (struct pm_sink){.ops = &ops, .needs = needs_of(options)};
	script->text.symbols = symbols;
	script->options = options;
	script->fields = options->fields;
	PM_AUTO(pm_sink_destroyp) struct pm_sink *sink = &script->text.sink;
	PM_TRY(pm_output_open(path, options->existing, &script->text.output));
	*ret = PM_TAKE(sink);
	return NULL;
}
