/* perfmill evlist */
#include "commands.h"
#include "outputs.h"
#include "sinks/inspect/events.h"

enum {
	OPTION_TRACE_FIELDS = 0x100,
	OPTION_JSON,
};

static const struct argp_option option_list[] = {
	{"freq", 'F', .doc = "Show each event's frequency or period"},
	{"group", 'g', .doc = "Show the events of a group on one line"},
	{"trace-fields", OPTION_TRACE_FIELDS, .doc = "Show the fields of tracepoints"},
	{"json", OPTION_JSON, .doc = "Print all of that as JSON"},
	{0},
};

static error_t parse_option(int key, char *argument PM_UNUSED, struct argp_state *state)
{
	struct pm_evlist_options *options = state->input;

	switch (key) {
	case 'F':
		options->frequency = true;
		return 0;
	case 'g':
		options->groups = true;
		return 0;
	case OPTION_TRACE_FIELDS:
		options->trace_fields = true;
		return 0;
	case OPTION_JSON:
		options->json = true;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

struct pm_error *cli_evlist(struct cli_session *session, int argc, char **argv)
{
	static const struct argp argp = {
		option_list, parse_option,
		.doc = "Lists a recording's events, and with -v their attributes.\v"
		       "Examples:\n"
		       "  perfmill evlist -v -i app.data"};
	static const struct argp *const groups[] = {&cli_input_group, NULL};
	PM_AUTO(pm_reader_destroyp) struct pm_reader *reader = NULL;
	PM_AUTO(pm_buffer_free) struct pm_buffer text = {0};
	struct pm_evlist_options options = {0};

	cli_parse(session, &argp, &options, groups, 0, argc, argv);
	options.verbose = session->verbosity;
	if (options.groups && (options.verbose || options.frequency || options.trace_fields))
		return pm_error_new(PM_ERROR_USAGE,
				    "--group cannot be combined with -v, -F or --trace-fields");
	PM_TRY(cli_open_input(session, &reader));
	PM_TRY(pm_evlist_text(pm_reader_header(reader), &options, &text));
	return cli_print(&text);
}
