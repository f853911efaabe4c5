/* The sink that prints a report once its profile is whole. */
#include <inttypes.h>

#include "sinks/inspect/events.h"
#include "sinks/inspect/listing.h"
#include "sinks/report/table.h"
#include "sinks/report/trace_label.h"
#include "symbols/symbols.h"

#define STACK_FIELDS (PM_SAMPLE_CALLCHAIN | PM_SAMPLE_STACK_USER)

struct report {
	struct pm_listing listing;
	struct pm_view view;
	const struct pm_header *header;
	struct pm_event_catalog catalog;
	struct pm_trace_labeler traces;
	uint64_t lost_samples;
	struct pm_event_stacks *events; /* by the profile's index */
	size_t event_count;
};

#define REPORT_OF(pointer) PM_CONTAINER_OF(pointer, struct report, listing.sink)

static struct pm_error *begin(struct pm_sink *sink, const struct pm_run *run)
{
	REPORT_OF(sink)->header = run->header;
	return pm_listing_begin(sink, run);
}

static struct pm_error *add_event(struct pm_sink *sink, const struct pm_event *event)
{
	struct report *report = REPORT_OF(sink);

	return report->traces.labeler.put ? pm_trace_labeler_add_event(&report->traces, event)
					  : NULL;
}

static struct pm_error *observe(struct pm_sink *sink, const struct pm_batch *batch,
				unsigned slot PM_UNUSED)
{
	pm_vector_each(record, &batch->records)
		if (record->type == PM_RECORD_LOST_SAMPLES &&
		    !(pm_record_misc(record) & PM_MISC_LOST_TO_BPF_FILTER))
			REPORT_OF(sink)->lost_samples += pm_lost_decode(record);
	return NULL;
}

/* But for the one of off-CPU time, the profile's events are the header's. */
static bool has_header_events(const struct report *report)
{
	return report->view.profile->weight != PM_WEIGHT_OFF_CPU;
}

static bool any_event_has(const struct pm_header *header, uint64_t sample_fields)
{
	pm_vector_each(event, &header->events)
		if (pm_event_has(*event, sample_fields))
			return true;
	return false;
}

static void put_title(struct report *report, const struct pm_rows *rows, struct pm_bytes group)
{
	struct pm_buffer *out = &report->listing.text;
	uint64_t samples = 0, weight = 0;
	const char *unit = " KMG";

	for (size_t i = 0; i < rows->member_count; i++) {
		samples += rows->members[i].samples;
		weight += rows->members[i].weight;
	}
	for (; samples > 1000 && unit[1]; unit++)
		samples /= 1000;
	pm_buffer_printf(out, "# Samples: %" PRIu64 "%c of event%s '", samples, *unit,
			 group.size || rows->member_count > 1 ? "s" : "");
	pm_buffer_escaped(out, group);
	for (size_t i = 0; i < rows->member_count; i++) {
		const char *name = report->view.profile->events.items[rows->members[i].event].name;

		pm_buffer_text(out, i ? ", " : group.size ? " { " : "");
		pm_buffer_escaped(out, pm_bytes_of(name));
	}
	pm_buffer_printf(out, "%s'\n# Event count (approx.): %" PRIu64 "\n#\n",
			 group.size ? " }" : "", weight);
}

/* For `count` events from `first` on, which are a group if they are several. */
static struct pm_error *put_table(struct report *report, size_t first, size_t count)
{
	const struct pm_report_options *options = report->view.options;
	PM_AUTO(pm_rows_free)
	struct pm_rows rows = {.view = &report->view, .members = report->events + first};
	struct pm_bytes group = {0};

	for (size_t i = first; i < first + count; i++) {
		if (report->events[i].samples) {
			PM_SWAP(report->events[first + rows.member_count], report->events[i]);
			rows.member_count++;
		}
	}
	if (!rows.member_count)
		return NULL;
	if (count > 1 && report->catalog.groups[first].size > 1) {
		group = report->catalog.groups[first].name;
		group = group.size ? group : pm_bytes_of("anon group");
	}
	rows.has_graphs = options->graph.style != PM_GRAPH_NONE &&
			  (has_header_events(report)
				   ? pm_event_has(report->header->events.items[rows.members->event],
						  STACK_FIELDS)
				   : any_event_has(report->header, STACK_FIELDS));
	PM_TRY(pm_rows_build(&rows));
	PM_TRY(pm_rows_sort(&rows));
	if (!options->quiet)
		put_title(report, &rows, group);
	PM_TRY(pm_table_print(&rows, &report->listing));
	pm_buffer_text(&report->listing.text, "\n\n");
	return NULL;
}

static void put_preamble(struct report *report)
{
	const struct pm_report_options *options = report->view.options;
	struct pm_buffer *out = &report->listing.text;

	if (!options->follows_header)
		pm_buffer_text(out, "# To display the perf.data header info, please use "
				    "--header/--header-only options.\n#\n");
	for (size_t i = 0; i < options->keys.count; i++) {
		const struct pm_atom *value = pm_only_value(options, options->keys.items[i]);

		if (!value)
			continue;
		pm_buffer_printf(out, "# %s: ", pm_columns[options->keys.items[i]].key_name);
		pm_buffer_escaped(out, pm_atom_bytes(value));
		pm_buffer_char(out, '\n');
	}
	pm_buffer_printf(out, "#\n# Total Lost Samples: %" PRIu64 "\n#\n", report->lost_samples);
}

static size_t events_in_table(const struct report *report, size_t first)
{
	enum pm_grouping grouping = report->view.options->grouping;

	if (grouping == PM_GROUP_NEVER || !has_header_events(report))
		return 1;
	for (size_t i = 0; i < report->event_count; i++)
		if (report->catalog.groups[i].size > 1)
			return PM_MAX(report->catalog.groups[first].size, 1);
	return grouping == PM_GROUP_ALWAYS ? report->event_count : 1;
}

static struct pm_error *finish(struct pm_sink *sink)
{
	struct report *report = REPORT_OF(sink);
	struct pm_view *view = &report->view;
	enum pm_graph_order order = view->options->graph.order;

	if (!view->profile->stacks.count) {
		pm_warn(report->listing.monitor, "there are no samples to report");
		return NULL;
	}
	view->children = view->options->children && any_event_has(report->header, STACK_FIELDS);
	view->is_unwound = any_event_has(report->header, PM_SAMPLE_STACK_USER);
	view->caller_first = order ? order == PM_GRAPH_CALLER_FIRST : view->children;
	PM_TRY(pm_view_build(view));
	PM_TRY(pm_event_catalog_read(&report->catalog, report->header));
	PM_TRY_ALLOC(report->events = calloc(view->profile->events.count, sizeof(*report->events)));
	report->event_count = view->profile->events.count;
	PM_TRY(pm_report_stacks_sum(view, report->events));
	if (!view->options->quiet)
		put_preamble(report);
	for (size_t first = 0, count; first < report->event_count; first += count) {
		count = events_in_table(report, first);
		PM_TRY(put_table(report, first, count));
	}
	return pm_listing_flush(&report->listing);
}

static void destroy(struct pm_sink *sink)
{
	struct report *report = REPORT_OF(sink);

	pm_buffer_free(&report->listing.text);
	pm_trace_labeler_free(&report->traces);
	pm_view_free(&report->view);
	pm_event_catalog_free(&report->catalog);
	for (size_t i = 0; i < report->event_count; i++)
		pm_vector_free(&report->events[i].stacks);
	free(report->events);
	free(report);
}

static unsigned wanted_details(const struct pm_report_options *options,
			       const struct pm_symbols *symbols)
{
	const struct pm_selection *tasks = &options->tasks;
	bool shows_graphs = options->graph.style != PM_GRAPH_NONE;
	unsigned details = PM_PROFILE_CORE_TYPES;

	for (size_t i = 0; i < options->keys.count; i++)
		details |= pm_columns[options->keys.items[i]].details;
	if (options->children || shows_graphs)
		details |= PM_PROFILE_CALLERS |
			   (pm_symbols_options(symbols)->no_inline ? 0 : PM_PROFILE_INLINES);
	if (shows_graphs && options->graph.by_line)
		details |= PM_PROFILE_LINES;
	if (tasks->comms.atoms.count)
		details |= PM_PROFILE_COMMS;
	if (tasks->pids.ranges.count || tasks->tids.ranges.count)
		details |= PM_PROFILE_THREADS;
	return details;
}

struct pm_error *pm_report_plan(struct pm_plan *plan, const struct pm_report_options *options,
				struct pm_symbols *symbols, struct pm_output *output)
{
	static const struct pm_sink_ops ops = {.begin = begin,
					       .add_event = add_event,
					       .observe = observe,
					       .finish = finish,
					       .destroy = destroy};
	struct pm_profile_options profile_options = {
		.weight = options->weight,
		.details = wanted_details(options, symbols),
		.symbols = symbols,
	};
	PM_AUTO_FREE struct report *report = malloc(sizeof(*report));

	PM_TRY_ALLOC(report);
	*report = (struct report){
		.listing = {.sink.ops = &ops, .output = output},
		.view.options = options,
	};
	if (pm_sort_keys_have(&options->keys, PM_SORT_TRACE)) {
		pm_trace_labeler_init(&report->traces);
		profile_options.labeler = &report->traces.labeler;
	}
	PM_TRY(pm_profile_plan(plan, &profile_options, &report->view.profile));
	return pm_plan_add_sink(plan, &PM_TAKE(report)->listing.sink);
}
