#include "profile_options.h"

#include <inttypes.h>

#include "groups.h"
#include "outputs.h"
#include "weight_options.h"

enum {
	OPTION_FOCUS = 0x100,
	OPTION_HIDE
};

static const struct argp_option profile_options[] = {
	{"focus", OPTION_FOCUS, "REGEX",
	 .doc = "Only stacks with a function or module that matches"},
	{"hide", OPTION_HIDE, "REGEX",
	 .doc = "Leave out the frames whose function or module matches"},
	{0},
};

static error_t set_pattern(struct argp_state *state, const char **pattern, const char *text)
{
	if (*pattern)
		argp_error(state, "--focus and --hide take one pattern each; join two as 'A|B'");
	*pattern = text;
	return 0;
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct pm_profile_options *options = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &options->weight;
		return 0;
	case OPTION_FOCUS:
		return set_pattern(state, &options->focus, text);
	case OPTION_HIDE:
		return set_pattern(state, &options->hide, text);
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp_child children[] = {{.argp = &cli_weight_argp}, {0}};

static const struct argp argp = {
	.options = profile_options, .parser = parse_option, .children = children};

const struct argp_child cli_profile_children[] = {{.argp = &argp}, {0}};

const struct argp *const cli_profile_groups[] = {&cli_input_group, &cli_filter_group,
						 &cli_symbols_group, &cli_itrace_group, NULL};

struct pm_error *cli_output_plan(struct cli_session *session, pm_output_writer *write,
				 const void *source, struct pm_destination destination)
{
	PM_TRY(cli_check_output(session, destination.path));
	if (session->force)
		destination.existing = PM_EXISTING_REPLACE;
	return pm_output_sink_plan(&session->plan, write, source, &destination);
}

/* A page under the name of a picture would open in nothing. */
static struct pm_error *check_page_name(const char *path)
{
	static const char *const suffixes[] = {".png",	".jpg", ".jpeg", ".gif",
					       ".webp", ".pdf", ".svgz", ".gz"};

	for (size_t i = 0; i < PM_COUNT_OF(suffixes); i++) {
		if (cli_has_extension(path, suffixes[i]))
			return pm_error_new(PM_ERROR_USAGE,
					    "%s: a flame graph is written as .html or .svg, not %s",
					    path, suffixes[i]);
	}
	return NULL;
}

struct pm_error *cli_summaries_plan(struct cli_session *session, struct pm_profile_options *options,
				    struct cli_summary *summaries, size_t count)
{
	const struct pm_profile *profile;

	for (struct cli_summary *output = summaries; output < summaries + count; output++) {
		if (output->path)
			options->details |= output->summary.compares
						    ? PM_PROFILE_FOR_COMPARISON
						    : output->summary.format->details;
	}
	if (!options->details)
		return NULL;
	PM_TRY(cli_symbols_get(session, &options->symbols));
	PM_TRY(pm_profile_plan(&session->plan, options, &profile));

	for (struct cli_summary *output = summaries; output < summaries + count; output++) {
		if (!output->path)
			continue;
		struct pm_destination destination = {
			.path = output->path,
			.existing = output->keeps_old ? PM_EXISTING_BACK_UP : PM_EXISTING_REFUSE,
			.is_binary = output->summary.format->is_binary,
			.fills_empty_file = output->fills_empty_file,
		};

		if (output->summary.format == &pm_flame_page_format)
			PM_TRY(check_page_name(output->path));
		output->summary.profile = profile;
		output->summary.monitor = &session->plan.monitor;
		PM_TRY(cli_output_plan(session, pm_summary_write, &output->summary, destination));
	}
	return NULL;
}

void cli_summaries_say(const struct cli_session *session, const struct cli_summary *summaries,
		       size_t count)
{
	for (const struct cli_summary *output = summaries; output < summaries + count; output++) {
		const struct pm_summary *summary = &output->summary;
		PM_AUTO(pm_buffer_free) struct pm_buffer events = {0};
		uint64_t samples = 0;
		size_t shown = 0;

		if (!output->path || strcmp(output->path, "-") == 0)
			continue;
		pm_vector_each(event, &summary->profile->events) {
			if (!pm_summary_shows_event(summary, event) ||
			    (shown && summary->format->holds_one_event))
				continue;
			samples += event->samples;
			events.size = 0;
			if (++shown == 1)
				pm_buffer_text(&events, event->name);
			else
				pm_buffer_printf(&events, "%zu events", shown);
		}
		cli_say(session, "Wrote %s (%" PRIu64 " samples of %s)", output->path, samples,
			pm_buffer_string(&events));
	}
}

const struct pm_summary_format *cli_flame_graph_format(const char *path)
{
	return path && cli_has_extension(path, ".svg") ? &pm_flame_svg_format
						       : &pm_flame_page_format;
}

struct pm_error *cli_summary_run(struct cli_session *session, struct pm_profile_options *options,
				 struct cli_summary *summary)
{
	PM_TRY(cli_summaries_plan(session, options, summary, 1));
	PM_TRY(cli_itrace_plan(session, CLI_ITRACE_FOR_STACKS));
	PM_TRY(cli_run_all(session));
	cli_summaries_say(session, summary, 1);
	return NULL;
}

error_t cli_parse_single_summary(int key, char *text, struct argp_state *state)
{
	struct cli_single_summary *options = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &options->profile;
		return 0;
	case 'o':
		options->output = (struct cli_summary){.path = text};
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}
