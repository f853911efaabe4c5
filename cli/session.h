/* What every command shares: the common options, the input, messages and the plan to run. */
#pragma once

#include <argp.h>

#include "base/intern.h"
#include "pipeline/pipeline.h"

#define CLI_DEFAULT_INPUT "perf.data"

struct cli_session {
	char **arguments;		/* the whole command line, as it was given */
	PM_VECTOR(const char *) inputs; /* each -i */
	bool force;
	bool quiet;
	bool salvage;
	unsigned verbosity;
	bool prints_while_running; /* to a terminal, where a progress bar would get in the way */
	bool as_perf;		   /* run under the name `perf`, so perf's defaults apply */
	int exit_status;	   /* of a command that succeeds; only `record` sets it */
	struct cli_config *config;
	struct pm_plan plan;
	struct pm_interner claimed_paths; /* see cli_claim_path() */

	/* The state of option groups; NULL until a group needs it. */
	struct pm_filter *filter; /* the plan's */
	struct cli_itrace *itrace;
	struct cli_symbols *symbols;
};

/* argv[0] is the command's name as messages should show it, such as "perfmill report". */
typedef struct pm_error *cli_command(struct cli_session *session, int argc, char **argv);

/*
 * Parses with `argp`, whose parser gets `options` as its input. It adds -f, -j, -q, -v, --help and
 * the NULL-ended `groups`, whose parsers get the session. It exits after help or a usage error.
 */
void cli_parse(struct cli_session *session, const struct argp *argp, void *options,
	       const struct argp *const *groups, unsigned argp_flags, int argc, char **argv);

/* For an option parser: makes an error a usage error. Gives 0 for NULL. */
error_t cli_option_result(struct argp_state *state, struct pm_error *error);

/* A whole decimal number from `least` to `most`, or a usage error that names the option. */
uint64_t cli_option_number(struct argp_state *state, const char *option, const char *text,
			   uint64_t least, uint64_t most);

/* The group with -i and --salvage. */
extern const struct argp cli_input_group;

/* Opens a recording with the session's options. */
struct pm_error *cli_open(struct cli_session *session, const char *path, struct pm_reader **ret);

/* Opens the one input: that of -i, or else standard input if it is a pipe, or else perf.data. */
struct pm_error *cli_open_input(struct cli_session *session, struct pm_reader **ret);

/* Runs the session's plan on the one input, and finishes it. */
struct pm_error *cli_run(struct cli_session *session);

/* The same for every input that -i names. */
struct pm_error *cli_run_all(struct cli_session *session);

/* Prints a line on standard error, with unprintable bytes escaped, unless -q was given. */
PM_PRINTF(2) void cli_say(const struct cli_session *session, const char *format, ...);
