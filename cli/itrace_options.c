#include "itrace_options.h"

#include "groups.h"
#include "itrace/itrace.h"
#include "sinks/perf_data/sink.h"
#include "transform/strip.h"

enum {
	OPTION_ITRACE = 0x500,
	OPTION_NO_ITRACE
};

struct cli_itrace {
	bool is_given, is_off, is_planned;
	struct pm_itrace_options options;
};

static const struct argp_option options[] = {
	{"itrace", OPTION_ITRACE, "LETTERS", OPTION_ARG_OPTIONAL,
	 "Decode Intel PT into samples: i[PERIOD{i,t,ms,us,ns}] instructions, b branches, c calls, "
	 "r returns, x transactions, w ptwrites, p power, e errors, g[N] call chains, l[N] last "
	 "branches, sN skip N, q quick, Z timeless (default: ibxwpe)",
	 0},
	{"no-itrace", OPTION_NO_ITRACE, NULL, 0, "Do not decode hardware traces", 0},
	{0},
};

static struct pm_error *require_state(struct cli_session *session)
{
	PM_TRY_ALLOC(session->itrace || (session->itrace = calloc(1, sizeof(*session->itrace))));
	return NULL;
}

static struct pm_error *choose(struct cli_session *session, bool is_off, const char *letters)
{
	PM_TRY(require_state(session));
	session->itrace->is_given = !is_off;
	session->itrace->is_off = is_off;
	return pm_error_wrap(pm_itrace_options_parse(letters, &session->itrace->options),
			     "--itrace=%s", letters ? letters : "");
}

static error_t parse(int key, char *argument, struct argp_state *state)
{
	if (key != OPTION_ITRACE && key != OPTION_NO_ITRACE)
		return ARGP_ERR_UNKNOWN;
	return cli_option_result(state, choose(state->input, key == OPTION_NO_ITRACE, argument));
}

const struct argp cli_itrace_group = {.options = options, .parser = parse};

bool cli_itrace_is_given(const struct cli_session *session)
{
	return session->itrace && session->itrace->is_given;
}

struct pm_error *cli_itrace_plan(struct cli_session *session, const char *default_letters)
{
	struct pm_transform *decoder;
	struct pm_symbols *symbols;

	PM_TRY(require_state(session));
	struct cli_itrace *itrace = session->itrace;

	if (itrace->is_planned || itrace->is_off || (!itrace->is_given && !default_letters))
		return NULL;
	itrace->is_planned = true;
	if (!itrace->is_given)
		PM_TRY(pm_itrace_options_parse(default_letters, &itrace->options));
	PM_TRY(cli_symbols_get(session, &symbols));
	PM_TRY(pm_itrace_create(&itrace->options, itrace->is_given, symbols, &decoder));
	return pm_plan_add_transform(&session->plan, decoder);
}

struct pm_error *cli_itrace_plan_rewrite(struct cli_session *session, bool strip,
					 struct pm_sink *perf_data_sink)
{
	struct pm_transform *transform;
	struct pm_edit *edit;

	if (!cli_itrace_is_given(session))
		return NULL;
	PM_TRY(cli_itrace_plan(session, NULL));
	PM_TRY(pm_trace_removal_create(&edit));
	PM_TRY(pm_perf_data_sink_add_edit(perf_data_sink, edit));
	if (!strip)
		return NULL;
	PM_TRY(pm_strip_transform_create(&transform));
	PM_TRY(pm_plan_add_transform(&session->plan, transform));
	PM_TRY(pm_strip_edit_create(&edit));
	return pm_perf_data_sink_add_edit(perf_data_sink, edit);
}

void cli_itrace_destroy(struct cli_itrace *itrace)
{
	free(itrace);
}

bool cli_itrace_is_settled(const struct cli_session *session)
{
	return session->itrace && (session->itrace->is_planned || session->itrace->is_off);
}
