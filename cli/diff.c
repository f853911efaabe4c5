/* What changed between two recordings. */
#include <errno.h>

#include "commands.h"
#include "filter_options.h"
#include "profile_options.h"

enum {
	OPTION_JSON = 0x100,
	OPTION_FLAME_GRAPH
};

struct options {
	struct cli_session *session;
	struct pm_profile_options profile;
	struct cli_summary output;
};

static const struct argp_option option_list[] = {
	{"json", OPTION_JSON, .doc = "Print the table as JSON"},
	{"to-flamegraph", OPTION_FLAME_GRAPH, "FILE",
	 .doc = "Write a differential flame graph in place of the table: a page, or a picture if "
		"FILE ends in .svg"},
	/* In perf diff these two letters are not what they are in the other commands. */
	{NULL, 'C', "LIST", .doc = "The same as --comm"},
	{"compute", 'c', "KIND", .flags = OPTION_HIDDEN},
	{0},
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct options *options = state->input;
	struct cli_session *session = options->session;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &options->profile;
		return 0;
	case OPTION_JSON:
	case OPTION_FLAME_GRAPH:
		if (options->output.summary.format != &pm_diff_text_format)
			argp_error(state, "give one of --json and --to-flamegraph, once");
		options->output.path = text ?: "-";
		options->output.summary.format =
			text ? cli_flame_graph_format(text) : &pm_diff_json_format;
		return 0;
	case 'C':
		return cli_option_result(state, cli_filter_add(session, PM_BY_COMM, text));
	case 'c':
		argp_error(state,
			   "there is no --compute: the table has both costs and their difference");
		return 0;
	case ARGP_KEY_ARG:
		return pm_vector_push(&session->inputs, text) ? 0 : ENOMEM;
	case ARGP_KEY_END:
		if (session->inputs.count && session->inputs.count != 2)
			argp_error(state, "name two recordings, the earlier one first");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp argp = {
	.options = option_list,
	.parser = parse_option,
	.args_doc = "[BEFORE AFTER]",
	.doc = "Shows what each function cost in two recordings, the largest change first. "
	       "They are perf.data.old and perf.data unless they are named.\v"
	       "Examples:\n"
	       "  perfmill diff before.data after.data\n"
	       "  perfmill diff before.data after.data --to-flamegraph change.html",
	.children = cli_profile_children,
};

struct pm_error *cli_diff(struct cli_session *session, int argc, char **argv)
{
	struct options options = {
		.session = session,
		.output = {.path = "-",
			   .summary = {.format = &pm_diff_text_format, .compares = true}},
	};

	cli_parse(session, &argp, &options, cli_profile_groups, 0, argc, argv);
	if (!session->inputs.count)
		PM_TRY_ALLOC(pm_vector_push(&session->inputs, "perf.data.old") &&
			     pm_vector_push(&session->inputs, "perf.data"));
	return cli_summary_run(session, &options.profile, &options.output);
}
