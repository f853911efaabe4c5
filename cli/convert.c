/* `data convert`: sends the recordings through every output that the options ask for, in one pass.
 */
#include "convert.h"

#include <inttypes.h>

#include "commands.h"
#include "groups.h"

static const struct cli_outputs *const families[] = {&cli_ctf_outputs, &cli_json_outputs,
						     &cli_profile_outputs};
#define FAMILY_COUNT PM_COUNT_OF(families)

struct conversion {
	void *options[FAMILY_COUNT];
	bool chosen[FAMILY_COUNT];
};

static error_t give_options(int key, PM_UNUSED char *argument, struct argp_state *state)
{
	struct conversion *conversion = state->input;

	if (key != ARGP_KEY_INIT)
		return ARGP_ERR_UNKNOWN;
	memcpy(state->child_inputs, conversion->options, sizeof(conversion->options));
	return 0;
}

static struct pm_error *parse(struct cli_session *session, struct conversion *conversion, int argc,
			      char **argv)
{
	static const struct argp *const groups[] = {&cli_input_group, &cli_filter_group,
						    &cli_itrace_group, &cli_symbols_group, NULL};
	struct argp_child children[FAMILY_COUNT + 1] = {0};
	const struct argp argp = {
		.parser = give_options,
		.children = children,
		.doc = "Converts a recording. Several outputs are written in one pass.\v"
		       "Examples:\n"
		       "  perfmill data convert --all -i perf.data --to-ctf out.ctf\n"
		       "  perfmill convert --time 10%-20% --to-jsonl samples.jsonl\n"
		       "  perfmill convert --to-folded out.folded --to-pprof out.pb.gz",
	};

	for (size_t i = 0; i < FAMILY_COUNT; i++) {
		PM_TRY_ALLOC(conversion->options[i] = calloc(1, families[i]->options_size));
		children[i] = (struct argp_child){families[i]->argp, .group = i + 1};
	}
	cli_parse(session, &argp, conversion, groups, 0, argc, argv);
	return NULL;
}

static struct pm_error *plan_outputs(struct cli_session *session, struct conversion *conversion)
{
	for (size_t i = 0; i < FAMILY_COUNT; i++) {
		size_t before = session->plan.sinks.count;

		PM_TRY(families[i]->plan(session, conversion->options[i]));
		conversion->chosen[i] = session->plan.sinks.count > before;
		if (conversion->chosen[i] && session->inputs.count > 1 &&
		    !families[i]->merges_inputs)
			return pm_error_new(PM_ERROR_USAGE,
					    "only profiles can be made from several recordings");
	}
	if (!session->plan.sinks.count)
		return pm_error_new(
			PM_ERROR_USAGE,
			"name an output, such as --to-ctf DIR or --to-json FILE (see --help)");
	return cli_itrace_plan(session, NULL);
}

static void release(struct conversion *conversion)
{
	for (size_t i = 0; i < FAMILY_COUNT; i++) {
		if (conversion->options[i] && families[i]->release)
			families[i]->release(conversion->options[i]);
		free(conversion->options[i]);
	}
}

static struct pm_error *convert(struct cli_session *session, struct conversion *conversion)
{
	PM_AUTO(pm_buffer_free) struct pm_buffer names = {0};

	PM_TRY(plan_outputs(session, conversion));
	PM_TRY(cli_run_all(session));
	pm_vector_each(path, &session->inputs)
		pm_buffer_printf(&names, "%s%s", names.size ? "', '" : "", *path);
	for (size_t i = 0; i < FAMILY_COUNT; i++)
		if (conversion->chosen[i])
			families[i]->summarize(session, conversion->options[i],
					       pm_buffer_string(&names));
	if (cli_filter_skipped(session))
		cli_say(session, "[ perfmill data convert: Skipped %" PRIu64 " samples ]",
			cli_filter_skipped(session));
	return NULL;
}

struct pm_error *cli_convert(struct cli_session *session, int argc, char **argv)
{
	PM_AUTO(release) struct conversion conversion = {0};

	PM_TRY(parse(session, &conversion, argc, argv));
	struct pm_error *error = convert(session, &conversion);
	/* The sinks may point into the options, so they go first. */
	pm_vector_each(sink, &session->plan.sinks)
		pm_sink_destroy(PM_TAKE(*sink));
	return error;
}
