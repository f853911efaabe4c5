/* A recording through the script sink, with every field and record shown, and both JSON sinks. */
#include "fuzz.h"
#include "no_symbols.h"
#include "pipeline/pipeline.h"
#include "sinks/json/json.h"
#include "sinks/script/script.h"

/* Given for a type, a field that an event lacks is left out and is no error. */
static const char *const field_lists[] = {
	"hw:+pid,+misc,+flags,+addr,+data_src,+weight,+ins_lat,+cgroup",
	"hw:+iregs,+uregs,+brstack,+dsoff",
	"sw:+addr,+srcline,+brstacksym,+phys_addr,+data_page_size,+code_page_size,+cgroup",
	"raw:+brstackoff",
};

static struct pm_error *run_plan(struct pm_plan *plan, int fd, struct pm_symbols *symbols,
				 struct pm_script_options *options)
{
	PM_AUTO(pm_reader_destroyp) struct pm_reader *reader = NULL;
	struct pm_sink *sink;

	pm_script_fields_init(&options->fields);
	for (size_t i = 0; i < PM_COUNT_OF(field_lists); i++)
		PM_TRY(pm_script_fields_parse(&options->fields, field_lists[i]));
	PM_TRY(pm_reader_open_fd(fd, "input", &(struct pm_reader_options){.salvage = true},
				 &reader));
	PM_TRY(pm_script_sink_create(options, "/dev/null", symbols, &sink));
	PM_TRY(pm_plan_add_sink(plan, sink));
	for (int dialect = PM_JSON_DOCUMENT; dialect <= PM_JSON_LINES; dialect++) {
		PM_TRY(pm_json_sink_create(dialect, "/dev/null", PM_EXISTING_REFUSE, symbols,
					   &sink));
		PM_TRY(pm_plan_add_sink(plan, sink));
	}
	PM_TRY(pm_plan_run(plan, reader));
	return pm_plan_finish(plan);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct pm_script_options options = {.records = size & 8 ? ~0U : ~PM_SCRIPT_ROUNDS,
					    .clock = size % 3};
	PM_AUTO(pm_symbols_destroyp) struct pm_symbols *symbols = fuzz_no_symbols();
	PM_AUTO(pm_plan_free) struct pm_plan plan = {.threads = 1};
	PM_AUTO_CLOSE int fd = fuzz_file(data, size);
	struct pm_error *error = run_plan(&plan, fd, symbols, &options);

	assert(!error || error->kind != PM_ERROR_NO_MEMORY);
	pm_error_free(error);
	return 0;
}
