/* data convert --to-json and --to-jsonl. */
#include <inttypes.h>

#include "convert.h"
#include "groups.h"
#include "outputs.h"
#include "sinks/json/json.h"

struct json_options {
	/* By dialect. */
	const char *paths[PM_JSON_LINES + 1];
	const struct pm_sink *sinks[PM_JSON_LINES + 1];
};

enum {
	OPTION_TO_JSON = 0x100 + PM_JSON_DOCUMENT,
	OPTION_TO_JSONL = 0x100 + PM_JSON_LINES,
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct json_options *options = state->input;

	if (key != OPTION_TO_JSON && key != OPTION_TO_JSONL)
		return ARGP_ERR_UNKNOWN;
	options->paths[key - OPTION_TO_JSON] = argument;
	return 0;
}

static const struct argp argp = {
	.options =
		(const struct argp_option[]){
			{"to-json", OPTION_TO_JSON, "FILE", .doc = "Write JSON in perf's schema"},
			{"to-jsonl", OPTION_TO_JSONL, "FILE",
			 .doc = "Write one JSON object for each sample, on a line of its own"},
			{0},
		},
	.parser = parse_option,
};

static struct pm_error *plan(struct cli_session *session, void *parsed)
{
	struct json_options *options = parsed;

	for (size_t dialect = 0; dialect < PM_COUNT_OF(options->paths); dialect++) {
		struct pm_symbols *symbols;
		struct pm_sink *sink;

		if (!options->paths[dialect])
			continue;
		PM_TRY(cli_check_output(session, options->paths[dialect]));
		PM_TRY(cli_symbols_get(session, &symbols));
		PM_TRY(pm_json_sink_create(dialect, options->paths[dialect], cli_existing(session),
					   symbols, &sink));
		PM_TRY(pm_plan_add_sink(&session->plan, sink));
		options->sinks[dialect] = sink;
	}
	return NULL;
}

static void summarize(struct cli_session *session, void *parsed, const char *input_name)
{
	struct json_options *options = parsed;

	for (size_t dialect = 0; dialect < PM_COUNT_OF(options->paths); dialect++) {
		if (!options->sinks[dialect])
			continue;
		struct pm_json_totals totals = pm_json_sink_totals(options->sinks[dialect]);
		cli_say(session, "[ perfmill data convert: Converted '%s' into %s data '%s' ]",
			input_name, dialect == PM_JSON_LINES ? "JSONL" : "JSON",
			options->paths[dialect]);
		cli_say(session,
			"[ perfmill data convert: Converted and wrote %.3f MB (%" PRIu64
			" samples) ]",
			(double)totals.bytes / PM_MIB, totals.samples);
	}
}

const struct cli_outputs cli_json_outputs = {.argp = &argp,
					     .options_size = sizeof(struct json_options),
					     .plan = plan,
					     .summarize = summarize};
