/* perfmill script: a line of text for each sample, as `perf script` prints it. */
#include "sinks/script/script.h"

#include "commands.h"
#include "filter_options.h"
#include "groups.h"
#include "name_list.h"
#include "outputs.h"
#include "sinks/inspect/header_text.h"

/* What the decoder makes of a hardware trace when --itrace does not say. */
#define DEFAULT_ITRACE "cewp"

struct script_options {
	struct pm_script_options sink;
	bool header_only;
};

enum {
	OPTION_NS = 0x100,
	OPTION_RELTIME,
	OPTION_DELTATIME,
	OPTION_HEADER,
	OPTION_HEADER_ONLY,
	OPTION_FULL_SOURCE_PATH,
	OPTION_DSOS,
	OPTION_SHOW = 0x1000, /* plus a bit of enum pm_script_records */
};

static const struct argp_option option_list[] = {
	{.doc = "Lines:"},
	{"fields", 'F', "[TYPE:]LIST",
	 .doc = "The fields to show, or +FIELD and -FIELD to change the defaults, for all events "
		"or "
		"for one TYPE (hw, sw, trace, raw, break, synth). Fields: comm, pid, tid, cpu, "
		"misc, "
		"tod, time, period, event, flags, trace, synth, addr, data_src, weight, ins_lat, "
		"retire_lat, cgroup, ip, sym, symoff, dso, dsoff, srcline, iregs, uregs, brstack, "
		"brstacksym, brstackoff, bpf-output, phys_addr, data_page_size, code_page_size"},
	{"hide-call-graph", 'G', .doc = "Show the sampled address in place of the stack"},
	{"ns", OPTION_NS, .doc = "Show times in nanoseconds"},
	{"reltime", OPTION_RELTIME, .doc = "Show times since the first line"},
	{"deltatime", OPTION_DELTATIME, .doc = "Show times since the line before"},
	{"full-source-path", OPTION_FULL_SOURCE_PATH, .doc = "Show whole paths in srcline"},
	{"symbols", 'S', "LIST", .doc = "Only samples in these functions"},
	{"dsos", OPTION_DSOS, "LIST", .doc = "Only samples in these binaries"},
	{.doc = "Other records:"},
	{"header", OPTION_HEADER, .doc = "Start with the recording's header"},
	{"header-only", OPTION_HEADER_ONLY, .doc = "Show only the header"},
	{"show-info", 'I', .doc = "Add topology and caches to the header"},
	{"show-task-events", OPTION_SHOW | PM_SCRIPT_TASKS, .doc = "Show forks, names and exits"},
	{"show-mmap-events", OPTION_SHOW | PM_SCRIPT_MMAPS, .doc = "Show mappings"},
	{"show-switch-events", OPTION_SHOW | PM_SCRIPT_SWITCHES, .doc = "Show context switches"},
	{"show-namespace-events", OPTION_SHOW | PM_SCRIPT_NAMESPACES, .doc = "Show namespaces"},
	{"show-cgroup-events", OPTION_SHOW | PM_SCRIPT_CGROUPS, .doc = "Show cgroups"},
	{"show-lost-events", OPTION_SHOW | PM_SCRIPT_LOSSES, .doc = "Show lost records"},
	{"show-round-events", OPTION_SHOW | PM_SCRIPT_ROUNDS,
	 .doc = "Show the ends of rounds, and keep the order of the file"},
	{"show-bpf-events", OPTION_SHOW | PM_SCRIPT_BPF, .doc = "Show BPF programs"},
	{"show-text-poke-events", OPTION_SHOW | PM_SCRIPT_TEXT_POKES,
	 .doc = "Show changes to the kernel's code"},
	{0},
};

static struct pm_error *set_clock(struct pm_script_options *options, enum pm_script_clock clock)
{
	if (options->clock != PM_SCRIPT_RECORDED_TIME && options->clock != clock)
		return pm_error_new(PM_ERROR_USAGE, "--reltime and --deltatime exclude each other");
	options->clock = clock;
	return NULL;
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct script_options *all = state->input;
	struct pm_script_options *options = &all->sink;
	struct pm_error *error = NULL;

	switch (key) {
	case 'F':
		error = pm_error_wrap(pm_script_fields_parse(&options->fields, argument), "-F");
		break;
	case 'S':
		error = pm_error_wrap(cli_names_add(&options->symbols, argument), "--symbols");
		break;
	case OPTION_DSOS:
		error = pm_error_wrap(cli_names_add(&options->binaries, argument), "--dsos");
		break;
	case OPTION_RELTIME:
		error = set_clock(options, PM_SCRIPT_SINCE_FIRST_LINE);
		break;
	case OPTION_DELTATIME:
		error = set_clock(options, PM_SCRIPT_SINCE_PREVIOUS_LINE);
		break;
	case 'G':
		options->hide_stacks = true;
		break;
	case 'I':
		options->full_header = true;
		break;
	case OPTION_NS:
		options->nanoseconds = true;
		break;
	case OPTION_HEADER:
		options->header = true;
		break;
	case OPTION_HEADER_ONLY:
		all->header_only = true;
		break;
	case OPTION_FULL_SOURCE_PATH:
		options->full_source_path = true;
		break;
	case OPTION_SHOW ... 2 * OPTION_SHOW - 1:
		options->records |= key - OPTION_SHOW;
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return cli_option_result(state, error);
}

static struct pm_error *print_header(struct cli_session *session, bool full)
{
	PM_AUTO(pm_reader_destroyp) struct pm_reader *reader = NULL;
	PM_AUTO(pm_buffer_free) struct pm_buffer text = {0};

	PM_TRY(cli_open_input(session, &reader));
	PM_TRY(pm_header_text(reader, full, &text));
	return cli_print(&text);
}

static struct pm_error *print_records(struct cli_session *session,
				      struct pm_script_options *options)
{
	const struct pm_selection *selection = cli_filter_selection(session);
	struct pm_symbols *symbols;
	struct pm_sink *sink;

	session->prints_while_running = true;
	options->cpus = selection ? &selection->cpus : NULL;
	PM_TRY(cli_itrace_plan(session, DEFAULT_ITRACE));
	PM_TRY(cli_symbols_get(session, &symbols));
	PM_TRY(pm_script_sink_create(options, "-", symbols, &sink));
	PM_TRY(pm_plan_add_sink(&session->plan, sink));
	return cli_run(session);
}

static void free_options(struct script_options *options)
{
	pm_interner_free(&options->sink.symbols);
	pm_interner_free(&options->sink.binaries);
}

struct pm_error *cli_script(struct cli_session *session, int argc, char **argv)
{
	static const struct argp argp = {
		option_list, parse_option,
		.doc = "Prints each sample as text, as `perf script` does.\v"
		       "Examples:\n"
		       "  perfmill script -F comm,tid,time,ip,sym\n"
		       "  perfmill script -i app.data --time 10%-20%"};
	static const struct argp *const groups[] = {&cli_input_group, &cli_filter_group,
						    &cli_symbols_group, &cli_itrace_group, NULL};
	PM_AUTO(free_options) struct script_options options = {0};

	pm_script_fields_init(&options.sink.fields);
	cli_parse(session, &argp, &options, groups, 0, argc, argv);
	return options.header_only ? print_header(session, options.sink.full_header)
				   : print_records(session, &options.sink);
}
