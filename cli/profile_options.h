/* What the commands that make a profile share. */
#pragma once

#include "session.h"
#include "sinks/profile/summary.h"

/* The children of a parser: --weight, --focus and --hide. The input is a pm_profile_options. */
extern const struct argp_child cli_profile_children[];

/* The option groups of such a command. */
extern const struct argp *const cli_profile_groups[];

/* The --itrace letters that turn a hardware trace into samples with stacks. */
#define CLI_ITRACE_FOR_STACKS "i100usg"

/* One output of a profile. */
struct cli_summary {
	const char *path;	   /* NULL if it is not wanted */
	struct pm_summary summary; /* the caller gives the format, and says whether it compares */
	bool keeps_old; /* a file in its place becomes NAME.old, where it would need --force */
	bool fills_empty_file; /* see struct pm_destination */
};

/* Adds one profile and its outputs to the plan, unless none is wanted. They must last. */
struct pm_error *cli_summaries_plan(struct cli_session *session, struct pm_profile_options *options,
				    struct cli_summary *summaries, size_t count);

/* Says what each file holds. */
void cli_summaries_say(const struct cli_session *session, const struct cli_summary *summaries,
		       size_t count);

/* A picture for a name that ends in .svg, and otherwise a page. The path may be NULL. */
const struct pm_summary_format *cli_flame_graph_format(const char *path);

/* Adds an output to the plan. With --force it replaces what is there, unless that is an input. */
struct pm_error *cli_output_plan(struct cli_session *session, pm_output_writer *write,
				 const void *source, struct pm_destination destination);

/* For a command with one output: plans it, reads every input and says so. */
struct pm_error *cli_summary_run(struct cli_session *session, struct pm_profile_options *options,
				 struct cli_summary *summary);

/* The state of a command with one output, and its parser, which takes -o. */
struct cli_single_summary {
	struct pm_profile_options profile;
	struct cli_summary output;
};

error_t cli_parse_single_summary(int key, char *text, struct argp_state *state);
