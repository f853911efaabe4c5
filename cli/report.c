/* perfmill report */
#include "commands.h"
#include "filter_options.h"
#include "groups.h"
#include "itrace_options.h"
#include "outputs.h"
#include "report_options.h"
#include "sinks/inspect/header_text.h"
#include "sinks/inspect/listing.h"

/* Each option here is a flag, whose key is its place in `flags` past FLAG_KEYS. */
enum flag {
	STDIO,
	HEADER,
	HEADER_ONLY,
	STATS,
	TASKS,
	MMAPS,
	TIMES,
	JSON,
	SHOW_INFO,
	FLAG_COUNT
};

#define FLAG_KEYS 0x100

struct options {
	bool flags[FLAG_COUNT];
	struct cli_report_tables tables;
};

static const struct argp_option option_list[] = {
	{.doc = "Instead of the tables:"},
	{"tasks", FLAG_KEYS + TASKS, .doc = "Show the tree of tasks"},
	{"task", .flags = OPTION_ALIAS},
	{"mmaps", FLAG_KEYS + MMAPS, .doc = "Show it with each task's maps"},
	{"times", FLAG_KEYS + TIMES, .doc = "Show it with start, duration, samples and executable"},
	{"stats", FLAG_KEYS + STATS, .doc = "Count the records of each type"},
	{"stat", .flags = OPTION_ALIAS},
	{"header-only", FLAG_KEYS + HEADER_ONLY, .doc = "Show the header"},
	{"json", FLAG_KEYS + JSON, .doc = "Print any of these as JSON"},
	{.doc = "Output:"},
	{"header", FLAG_KEYS + HEADER, .doc = "Print the header first"},
	{"show-info", 'I', .doc = "Add the topology and the caches to the header"},
	{"stdio", FLAG_KEYS + STDIO, .doc = "Print text, as is always done"},
	{0},
};

static error_t parse_option(int key, char *argument PM_UNUSED, struct argp_state *state)
{
	struct options *options = state->input;

	if (key == ARGP_KEY_INIT)
		state->child_inputs[0] = &options->tables;
	else if (key == 'I')
		options->flags[SHOW_INFO] = true;
	else if (key >= FLAG_KEYS && key < FLAG_KEYS + FLAG_COUNT)
		options->flags[key - FLAG_KEYS] = true;
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static bool shows_tasks(const bool *flags)
{
	return flags[TASKS] || flags[MMAPS] || flags[TIMES];
}

static bool shows_tables(const bool *flags)
{
	return !shows_tasks(flags) && !flags[STATS] && !flags[HEADER_ONLY];
}

static struct pm_error *check_options(const struct cli_session *session,
				      const struct options *options)
{
	const bool *flags = options->flags;
	const char *modes = "--tasks, --stats or --header-only";

	if (shows_tasks(flags) + flags[STATS] + flags[HEADER_ONLY] > 1)
		return pm_error_new(PM_ERROR_USAGE,
				    "--tasks (with --mmaps and --times), --stats and "
				    "--header-only cannot be combined");
	if (flags[JSON] && shows_tables(flags))
		return pm_error_new(PM_ERROR_USAGE, "--json needs %s", modes);
	if (flags[JSON] && flags[HEADER] && !flags[HEADER_ONLY])
		return pm_error_new(PM_ERROR_USAGE, "--json cannot be combined with --header");
	if (shows_tables(flags))
		return NULL;
	if (options->tables.given || options->tables.options.weight)
		return pm_error_new(PM_ERROR_USAGE, "--%s does not apply to %s",
				    options->tables.given ? options->tables.given : "weight",
				    modes);
	if (cli_filter_selection(session))
		return pm_error_new(PM_ERROR_USAGE, "filters do not apply to %s", modes);
	if (cli_itrace_is_given(session) && !flags[TIMES] && !flags[STATS])
		return pm_error_new(PM_ERROR_USAGE,
				    "--itrace needs the tables, --stats or --times");
	return NULL;
}

static struct pm_error *print_header(const bool *flags, struct pm_reader *reader)
{
	PM_AUTO(pm_buffer_free) struct pm_buffer text = {0};

	if (flags[HEADER_ONLY] && flags[JSON])
		PM_TRY(pm_header_json(reader, &text));
	else if (flags[HEADER_ONLY] || flags[HEADER])
		PM_TRY(pm_header_text(reader, flags[SHOW_INFO], &text));
	return cli_print(&text);
}

static bool has_only_tracepoints(const struct pm_header *header)
{
	pm_vector_each(event, &header->events)
		if (!(*event)->tracepoint)
			return false;
	return header->events.count;
}

/* perf then lists the branches in place of the samples. */
static bool has_branches(const struct pm_header *header)
{
	pm_vector_each(event, &header->events)
		if (pm_event_has(*event, PM_SAMPLE_BRANCH_STACK) &&
		    !((*event)->attr.branch_sample_type & PM_BRANCH_CALL_STACK))
			return true;
	return false;
}

static struct pm_error *plan_tables(struct cli_session *session, struct options *options,
				    struct pm_output *output)
{
	struct pm_report_options *tables = &options->tables.options;
	struct pm_symbols *symbols;

	tables->quiet = session->quiet;
	tables->follows_header = options->flags[HEADER];
	/* perf counts what these filters drop in its totals, so the report has to see it. */
	cli_filter_take_tasks(session, &tables->tasks);
	PM_TRY(cli_itrace_plan(session, "igxwpe"));
	PM_TRY(cli_symbols_get(session, &symbols));
	return pm_report_plan(&session->plan, tables, symbols, output);
}

static struct pm_error *plan(struct cli_session *session, struct options *options,
			     struct pm_output *output)
{
	const bool *flags = options->flags;
	struct pm_task_tree_options tree = {flags[MMAPS], flags[TIMES], flags[JSON]};

	if (shows_tables(flags))
		return plan_tables(session, options, output);
	PM_TRY(cli_itrace_plan(session, NULL));
	return flags[STATS] ? pm_stats_plan(&session->plan, output, flags[JSON])
			    : pm_task_tree_plan(&session->plan, output, &tree);
}

static void fit_to_recording(struct cli_session *session, struct cli_report_tables *tables,
			     struct pm_reader *reader)
{
	const struct pm_header *header = pm_reader_header(reader);

	if (!tables->has_sort && tables->options.weight != PM_WEIGHT_OFF_CPU &&
	    has_only_tracepoints(header))
		tables->options.keys = (struct pm_sort_keys){{PM_SORT_TRACE}, 1};
	if (!has_branches(header))
		return;
	/* What was read of a stream cannot be handed over. */
	if (session->as_perf && pm_reader_facts(reader)->size)
		cli_become_perf(session->arguments);
	cli_say(session,
		"These rows are of the sampled addresses; perf report lists the branches.");
}

static void free_options(struct options *options)
{
	pm_report_options_free(&options->tables.options);
}

struct pm_error *cli_report(struct cli_session *session, int argc, char **argv)
{
	static const struct argp_child children[] = {{&cli_report_tables_argp, .header = "Tables:"},
						     {0}};
	static const struct argp argp = {
		option_list, parse_option, .children = children,
		.doc = "Shows where the samples fell, as `perf report --stdio` does.\v"
		       "Examples:\n"
		       "  perfmill report --stdio --sort comm,dso\n"
		       "  perfmill report --tasks --times\n"
		       "  perfmill report --stats --json -i app.data"};
	static const struct argp *const groups[] = {&cli_input_group, &cli_filter_group,
						    &cli_symbols_group, &cli_itrace_group, NULL};
	PM_AUTO(pm_reader_destroyp) struct pm_reader *reader = NULL;
	PM_AUTO(pm_output_destroyp) struct pm_output *output = NULL;
	PM_AUTO(free_options) struct options options = {0};

	pm_report_options_init(&options.tables.options);
	PM_AUTO(pm_error_freep)
	struct pm_error *bad_setting =
		cli_report_tables_configure(&options.tables, session->config);
	cli_parse(session, &argp, &options, groups, ARGP_IN_ORDER, argc, argv);
	if (!bad_setting)
		bad_setting = cli_report_tables_configure_sort(&options.tables, session->config);

	bool is_tables = shows_tables(options.flags);
	struct pm_error *misuse =
		is_tables && bad_setting ? PM_TAKE(bad_setting) : check_options(session, &options);
	bool wants_browser = is_tables && !options.flags[STDIO] && isatty(STDOUT_FILENO);
	/* perf's -v adds paths and addresses to the rows. */
	bool wants_details = is_tables && session->verbosity;

	if (session->as_perf && (misuse || wants_browser || wants_details))
		cli_become_perf(session->arguments);
	PM_TRY(misuse);
	PM_TRY(cli_open_input(session, &reader));
	if (is_tables)
		fit_to_recording(session, &options.tables, reader);
	PM_TRY(print_header(options.flags, reader));
	if (options.flags[HEADER_ONLY])
		return NULL;
	PM_TRY(pm_output_open("-", PM_EXISTING_REFUSE, &output));
	PM_TRY(plan(session, &options, output));
	PM_TRY(pm_plan_run(&session->plan, reader));
	return pm_plan_finish(&session->plan);
}
