/* The short form of `data convert --to-flamegraph`. */
#include "commands.h"
#include "profile_options.h"

static const struct argp_option option_list[] = {
	{"output", 'o', "FILE",
	 .doc = "Write FILE, which is a picture if it ends in .svg. Without it, the page is "
		"flamegraph.html, and an earlier one becomes flamegraph.html.old"},
	{0},
};

static const struct argp argp = {
	.options = option_list,
	.parser = cli_parse_single_summary,
	.doc = "Draws a recording as a flame graph: one page that works offline.\v"
	       "Examples:\n"
	       "  perfmill flamegraph\n"
	       "  perfmill flamegraph -i app.data -o app.svg",
	.children = cli_profile_children,
};

struct pm_error *cli_flamegraph(struct cli_session *session, int argc, char **argv)
{
	struct cli_single_summary options = {
		.output = {.path = "flamegraph.html", .keeps_old = true}};

	cli_parse(session, &argp, &options, cli_profile_groups, 0, argc, argv);
	options.output.summary.format = cli_flame_graph_format(options.output.path);
	return cli_summary_run(session, &options.profile, &options.output);
}
