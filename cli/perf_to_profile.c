/* Given a perf.data, pprof runs `perf_to_profile -i IN -o OUT -f` from the PATH. */
#include "commands.h"
#include "profile_options.h"

static const struct argp_option option_list[] = {
	{"output", 'o', "FILE", .doc = "Write the profile to FILE"},
	{0},
};

static const struct argp argp = {
	.options = option_list,
	.parser = cli_parse_single_summary,
	.doc = "Converts a recording for pprof.",
	.children = cli_profile_children,
};

struct pm_error *cli_perf_to_profile(struct cli_session *session, int argc, char **argv)
{
	struct cli_single_summary options = {0};

	cli_parse(session, &argp, &options, cli_profile_groups, 0, argc, argv);
	if (!options.output.path)
		return pm_error_new(PM_ERROR_USAGE, "name the output with -o FILE");
	options.output.summary.format = &pm_perf_to_profile_format;
	options.output.fills_empty_file =
		true; /* pprof reads the file that it made, not the name */
	return cli_summary_run(session, &options.profile, &options.output);
}
