/* Opens the recordings that a command line names, and runs the session's plan on them. */
#include <inttypes.h>
#include <poll.h>

#include "groups.h"

#define PIPE_PATIENCE_MS 3000

struct pm_error *cli_open(struct cli_session *session, const char *path, struct pm_reader **ret)
{
	struct pm_reader_options options = {.salvage = session->salvage,
					    .check_owner = !session->force,
					    .monitor = session->plan.monitor};

	if (strcmp(path, "-") == 0 && isatty(STDIN_FILENO))
		return pm_error_new(
			PM_ERROR_USAGE,
			"standard input is a terminal; pipe a recording in, or name one with -i");
	return pm_reader_open(path, &options, ret);
}

/*
 * As in perf, a pipe on standard input is the input. But programs also give their children pipes
 * that close without a byte or stay silent for ever, and there perf.data is meant.
 */
static const char *default_input(const struct cli_session *session)
{
	struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
	struct stat status;

	if (fstat(STDIN_FILENO, &status) < 0 || !S_ISFIFO(status.st_mode))
		return CLI_DEFAULT_INPUT;
	int ready = poll(&input, 1, access(CLI_DEFAULT_INPUT, F_OK) == 0 ? PIPE_PATIENCE_MS : -1);
	if (!ready)
		pm_warn(&session->plan.monitor,
			"nothing came from the pipe on standard input, so " CLI_DEFAULT_INPUT
			" is read; '-i -' waits for the pipe");
	return ready < 0 || (input.revents & POLLIN) ? "-" : CLI_DEFAULT_INPUT;
}

struct pm_error *cli_open_input(struct cli_session *session, struct pm_reader **ret)
{
	if (session->inputs.count > 1)
		return pm_error_new(PM_ERROR_USAGE,
				    "this command reads one recording, but -i names %zu",
				    session->inputs.count);
	if (session->inputs.count)
		return cli_open(session, session->inputs.items[0], ret);
	return cli_open(session, default_input(session), ret);
}

struct pm_error *cli_run(struct cli_session *session)
{
	PM_AUTO(pm_reader_destroyp) struct pm_reader *reader = NULL;

	PM_TRY(cli_open_input(session, &reader));
	PM_TRY(pm_plan_run(&session->plan, reader));
	return pm_plan_finish(&session->plan);
}

static struct pm_error *run_input(struct cli_session *session, const char *path)
{
	PM_AUTO(pm_reader_destroyp) struct pm_reader *reader = NULL;

	PM_TRY(cli_open(session, path, &reader));
	if (session->verbosity) {
		pm_vector_each(event, &pm_reader_header(reader)->events)
			cli_say(session, "Adding event '%s' (type %" PRIu32 ")", (*event)->name,
				(*event)->attr.type);
	}
	PM_TRY(pm_plan_run(&session->plan, reader));
	if (pm_reader_facts(reader)->aux_buffers.count && !cli_itrace_is_settled(session))
		pm_warn(&session->plan.monitor,
			"%s: its hardware trace is left out; --itrace decodes Intel PT", path);
	return NULL;
}

struct pm_error *cli_run_all(struct cli_session *session)
{
	if (!session->inputs.count)
		PM_TRY_ALLOC(pm_vector_push(&session->inputs, default_input(session)));
	pm_vector_each(path, &session->inputs)
		PM_TRY(run_input(session, *path));
	return pm_plan_finish(&session->plan);
}
