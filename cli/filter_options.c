#include "filter_options.h"

#include "groups.h"
#include "transform/filter.h"

enum {
	OPTION_TIME = 0x400,
	OPTION_PID,
	OPTION_TID,
	OPTION_EVENT
};

struct pm_error *cli_filter_add(struct cli_session *session, enum pm_criterion criterion,
				const char *text)
{
	if (!session->filter)
		PM_TRY(pm_filter_plan(&session->plan, &session->filter));
	return pm_selection_add(&session->filter->selection, criterion, text);
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	static const struct {
		int key;
		enum pm_criterion criterion;
		const char *name;
	} criteria[] = {
		{OPTION_TIME, PM_BY_TIME, "--time"}, {OPTION_PID, PM_BY_PID, "--pid"},
		{OPTION_TID, PM_BY_TID, "--tid"},    {'c', PM_BY_COMM, "--comm"},
		{'C', PM_BY_CPU, "--cpu"},	     {OPTION_EVENT, PM_BY_EVENT, "--event"},
	};

	for (size_t i = 0; i < PM_COUNT_OF(criteria); i++) {
		if (criteria[i].key != key)
			continue;
		struct pm_error *error =
			cli_filter_add(state->input, criteria[i].criterion, argument);

		return cli_option_result(state, pm_error_wrap(error, "%s", criteria[i].name));
	}
	return ARGP_ERR_UNKNOWN;
}

static const struct argp_option options[] = {
	{.doc = "Filters:"},
	{"time", OPTION_TIME, "RANGES",
	 .doc = "Only samples from START,STOP in seconds (either may be left out), or in slices "
		"such "
		"as 10%/2 or 0%-25%"},
	{"pid", OPTION_PID, "LIST", .doc = "Only samples of these processes"},
	{"tid", OPTION_TID, "LIST", .doc = "Only samples of these threads"},
	{"comm", 'c', "LIST", .doc = "Only samples of tasks with these names"},
	{"comms", .flags = OPTION_ALIAS},
	{"cpu", 'C', "LIST", .doc = "Only samples on these CPUs, such as 0,4-7"},
	{"event", OPTION_EVENT, "LIST", .doc = "Only samples of these events, such as 'sched:*'"},
	{0},
};

const struct argp cli_filter_group = {.options = options, .parser = parse_option};

const struct pm_selection *cli_filter_selection(const struct cli_session *session)
{
	return session->filter ? &session->filter->selection : NULL;
}

void cli_filter_take_tasks(struct cli_session *session, struct pm_selection *tasks)
{
	if (!session->filter)
		return;
	struct pm_selection *given = &session->filter->selection;

	PM_SWAP(tasks->pids, given->pids);
	PM_SWAP(tasks->tids, given->tids);
	PM_SWAP(tasks->comms, given->comms);
}

uint64_t cli_filter_skipped(const struct cli_session *session)
{
	return session->filter ? session->filter->skipped : 0;
}
