/* The outputs of `data convert` that sum samples: stacks for people, branches for compilers. */
#include "convert.h"
#include "groups.h"
#include "outputs.h"
#include "profile_options.h"
#include "sinks/profile/compiler_profile.h"

/* The options that name a file. */
enum {
	FOLDED,
	FLAME_GRAPH,
	PPROF,
	AUTOFDO,
	PROFGEN,
	BOLT,
	BINARY,
	FILE_COUNT
};

#define SUMMARY_COUNT (PPROF + 1)
#define OPTION_FILE 0x100

/* Compilers want counts and not time. With a prime period, no loop is always met at one place. */
#define ITRACE_FOR_COMPILERS "i10007il"

struct options {
	const char *paths[FILE_COUNT];
	bool for_people, for_compilers;
	struct pm_profile_options profile;
	struct cli_summary summaries[SUMMARY_COUNT];
};

static const struct argp_option option_list[] = {
	{.doc = "Profiles, which may have several inputs:"},
	{"to-folded", OPTION_FILE + FOLDED, "FILE", .doc = "Write folded stacks"},
	{"to-flamegraph", OPTION_FILE + FLAME_GRAPH, "FILE",
	 .doc = "Write a flame graph: a page, or a picture if FILE ends in .svg"},
	{"to-pprof", OPTION_FILE + PPROF, "FILE", .doc = "Write a profile for pprof"},
	{"to-autofdo", OPTION_FILE + AUTOFDO, "FILE",
	 .doc = "Write a profile for create_gcov --profiler=text"},
	{"to-profgen", OPTION_FILE + PROFGEN, "FILE",
	 .doc = "Write a profile for llvm-profgen --unsymbolized-profile"},
	{"to-bolt", OPTION_FILE + BOLT, "FILE", .doc = "Write a profile for perf2bolt -pa"},
	{"binary", OPTION_FILE + BINARY, "FILE",
	 .doc = "The program or library that those three are about"},
	{0},
};

static error_t set_path(struct argp_state *state, struct options *options, size_t file,
			const char *path)
{
	if (options->paths[file])
		argp_error(state, "an option is given twice, with %s and %s", options->paths[file],
			   path);
	options->paths[file] = path;
	options->for_people |= file < SUMMARY_COUNT;
	options->for_compilers |= file >= AUTOFDO && file <= BOLT;
	return 0;
}

static error_t check_options(struct argp_state *state, const struct options *options)
{
	const struct pm_profile_options *profile = &options->profile;

	if (options->for_compilers != (options->paths[BINARY] != NULL))
		argp_error(state,
			   "--binary and --to-autofdo, --to-profgen or --to-bolt go together");
	if (!options->for_people &&
	    (profile->focus || profile->hide || profile->weight != PM_WEIGHT_PERIOD))
		argp_error(state, "--weight, --focus and --hide need --to-folded, --to-flamegraph "
				  "or --to-pprof");
	return 0;
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct options *options = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &options->profile;
		return 0;
	case OPTION_FILE ... OPTION_FILE + BINARY:
		return set_path(state, options, key - OPTION_FILE, text);
	case ARGP_KEY_END:
		return check_options(state, options);
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static struct pm_error *plan_compiler_profiles(struct cli_session *session,
					       const struct options *options)
{
	static pm_output_writer *const writers[] = {
		[AUTOFDO] = pm_autofdo_write, [PROFGEN] = pm_profgen_write, [BOLT] = pm_bolt_write};
	const struct pm_branch_counts *counts;

	PM_TRY(cli_claim_path(session, options->paths[BINARY]));
	PM_TRY(pm_branch_counts_plan(&session->plan, options->paths[BINARY], &counts));
	for (size_t i = AUTOFDO; i <= BOLT; i++) {
		struct pm_destination destination = {.path = options->paths[i],
						     .existing = PM_EXISTING_REFUSE};

		if (destination.path)
			PM_TRY(cli_output_plan(session, writers[i], counts, destination));
	}
	return NULL;
}

static struct pm_error *plan(struct cli_session *session, void *parsed)
{
	struct options *options = parsed;
	struct cli_summary *summaries = options->summaries;
	size_t other_sinks = session->plan.sinks.count;

	if (!options->for_people && !options->for_compilers)
		return NULL;
	/* The other outputs would get the waits in place of the samples. */
	if (options->profile.weight == PM_WEIGHT_OFF_CPU && (other_sinks || options->for_compilers))
		return pm_error_new(PM_ERROR_USAGE, "--weight=off-cpu goes only with --to-folded, "
						    "--to-flamegraph and --to-pprof");
	for (size_t i = 0; i < SUMMARY_COUNT; i++)
		summaries[i].path = options->paths[i];
	summaries[FOLDED].summary.format = &pm_folded_format;
	summaries[FLAME_GRAPH].summary.format = cli_flame_graph_format(options->paths[FLAME_GRAPH]);
	summaries[PPROF].summary.format = &pm_pprof_format;
	PM_TRY(cli_summaries_plan(session, &options->profile, summaries, SUMMARY_COUNT));
	if (!options->for_compilers)
		return cli_itrace_plan(session, CLI_ITRACE_FOR_STACKS);
	PM_TRY(plan_compiler_profiles(session, options));
	return cli_itrace_plan(session, options->for_people ? ITRACE_FOR_COMPILERS "g"
							    : ITRACE_FOR_COMPILERS);
}

static void summarize(struct cli_session *session, void *parsed, PM_UNUSED const char *input_name)
{
	const struct options *options = parsed;

	cli_summaries_say(session, options->summaries, SUMMARY_COUNT);
	for (size_t i = AUTOFDO; i <= BOLT; i++) {
		const char *path = options->paths[i];

		if (path && strcmp(path, "-") != 0)
			cli_say(session, "Wrote %s (a profile of %s)", path,
				options->paths[BINARY]);
	}
}

static const struct argp argp = {
	.options = option_list, .parser = parse_option, .children = cli_profile_children};

const struct cli_outputs cli_profile_outputs = {
	.argp = &argp,
	.options_size = sizeof(struct options),
	.merges_inputs = true,
	.plan = plan,
	.summarize = summarize,
};
