/* A recording through the header printers, the tasks and maps, and every sink of `report`. */
#include "fuzz.h"
#include "no_symbols.h"
#include "sinks/inspect/events.h"
#include "sinks/inspect/header_text.h"
#include "sinks/inspect/listing.h"
#include "sinks/report/report.h"
#include "symbols/symbols.h"

static struct pm_error *print_header(struct pm_reader *reader)
{
	PM_AUTO(pm_buffer_free) struct pm_buffer text = {0};
	struct pm_evlist_options events = {.verbose = true, .trace_fields = true};

	PM_TRY(pm_header_text(reader, true, &text));
	PM_TRY(pm_header_json(reader, &text));
	PM_TRY(pm_evlist_text(pm_reader_header(reader), &events, &text));
	return pm_file_ids_text(pm_reader_header(reader), false, &text);
}

/* `variant` picks among the options. */
static struct pm_error *report(int fd, unsigned variant)
{
	struct pm_task_tree_options tree = {.maps = true, .times = true, .json = variant & 1};
	struct pm_report_options tables;
	PM_AUTO(pm_reader_destroyp) struct pm_reader *reader = NULL;
	PM_AUTO(pm_output_destroyp) struct pm_output *output = NULL;
	PM_AUTO(pm_symbols_destroyp) struct pm_symbols *symbols = fuzz_no_symbols();
	PM_AUTO(pm_plan_free) struct pm_plan plan = {.threads = 1};

	pm_report_options_init(&tables);
	tables.children = variant & 2;
	if (variant & 16)
		tables.keys = (struct pm_sort_keys){{PM_SORT_TRACE, PM_SORT_PID, PM_SORT_CPU}, 3};
	tables.graph.style = variant >> 2 & 3;
	PM_TRY(pm_reader_open_fd(fd, "input", &(struct pm_reader_options){.salvage = true},
				 &reader));
	PM_TRY(print_header(reader));
	PM_TRY(pm_output_open("/dev/null", PM_EXISTING_REFUSE, &output));
	PM_TRY(pm_stats_plan(&plan, output, tree.json));
	PM_TRY(pm_task_tree_plan(&plan, output, &tree));
	PM_TRY(pm_hit_files_plan(&plan, output, tree.json));
	PM_TRY(pm_report_plan(&plan, &tables, symbols, output));
	PM_TRY(pm_plan_run(&plan, reader));
	return pm_plan_finish(&plan);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	PM_AUTO_CLOSE int fd = fuzz_file(data, size);

	pm_error_free(report(fd, size + (size ? data[size - 1] : 0)));
	return 0;
}
