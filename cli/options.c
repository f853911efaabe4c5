/* Parses a command line, with the options that every command has. */
#include <errno.h>
#include <inttypes.h>

#include "base/escape.h"
#include "base/pool.h"
#include "base/user_text.h"
#include "commands.h"

#define GROUP_LIMIT 16

enum {
	KEY_SALVAGE = 0x100
};

/* A parser sees only its own input, but under the name perf any of them may have to hand over. */
static char **perf_arguments;

error_t cli_option_result(struct argp_state *state, struct pm_error *error)
{
	PM_AUTO(pm_buffer_free) struct pm_buffer message = {0};

	if (!error)
		return 0;
	if (perf_arguments)
		cli_become_perf(perf_arguments);
	pm_buffer_escaped(&message, pm_bytes_of(error->message));
	pm_error_free(error);
	argp_error(state, "%s", pm_buffer_string(&message));
	return EINVAL;
}

uint64_t cli_option_number(struct argp_state *state, const char *option, const char *text,
			   uint64_t least, uint64_t most)
{
	const char *digits = pm_user_text_start(text);
	char *end;

	errno = 0;
	uint64_t value = strtoull(digits, &end, 10);
	if (errno || end == digits || *digits == '-' || end[strspn(end, PM_BLANKS)] ||
	    value < least || value > most)
		cli_option_result(state, pm_error_new(PM_ERROR_USAGE,
						      "%s takes a whole number from %" PRIu64
						      " to %" PRIu64 ", not '%s'",
						      option, least, most, text));
	return value;
}

static error_t parse_common(int key, char *argument, struct argp_state *state)
{
	struct cli_session *session = state->input;

	switch (key) {
	case 'f':
		session->force = true;
		return 0;
	case 'j':
		session->plan.threads =
			cli_option_number(state, "-j", argument, 1, PM_THREAD_LIMIT);
		return 0;
	case 'q':
		session->quiet = true;
		return 0;
	case 'v':
		session->verbosity++;
		return 0;
	case 'i':
		return pm_vector_push(&session->inputs, argument) ? 0 : ENOMEM;
	case KEY_SALVAGE:
		session->salvage = true;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp_option common_options[] = {
	{"force", 'f', .doc = "Replace an existing output, and read another user's file"},
	{"jobs", 'j', "N", .doc = "Use N threads (default: one for each CPU)"},
	{"quiet", 'q', .doc = "Print only results, warnings and errors"},
	{"verbose", 'v', .doc = "Say more"},
	{0},
};

static const struct argp common_group = {common_options, .parser = parse_common};

static const struct argp_option input_options[] = {
	{"input", 'i', "FILE",
	 .doc = "Read this file or directory, or - for standard input (default: " CLI_DEFAULT_INPUT
		")"},
	{"salvage", KEY_SALVAGE, .doc = "Skip damaged records instead of stopping"},
	{0},
};

const struct argp cli_input_group = {input_options, .parser = parse_common};

struct parse_inputs {
	struct cli_session *session;
	void *options;
	size_t count; /* of children */
};

/* The first child is the command's own. */
static error_t give_inputs(int key, PM_UNUSED char *argument, struct argp_state *state)
{
	const struct parse_inputs *inputs = state->input;

	if (key != ARGP_KEY_INIT)
		return ARGP_ERR_UNKNOWN;
	state->child_inputs[0] = inputs->options;
	for (size_t i = 1; i < inputs->count; i++)
		state->child_inputs[i] = inputs->session;
	return 0;
}

static error_t accept_anything(int key, PM_UNUSED char *argument,
			       PM_UNUSED struct argp_state *state)
{
	return key == ARGP_KEY_ARG || key == ARGP_KEY_ARGS ? ARGP_ERR_UNKNOWN : 0;
}

/* Lists the options of a tree of parsers under a parser that does nothing with them. */
static size_t list_options(const struct argp *argp, struct argp *copies, size_t count, size_t limit)
{
	if (argp->options && count < limit)
		copies[count++] = (struct argp){argp->options, .parser = accept_anything};
	for (const struct argp_child *child = argp->children; child && child->argp; child++)
		count = list_options(child->argp, copies, count, limit);
	return count;
}

/* Whether the command has every option on the line, tried without a word or an effect. */
static bool knows_options(const struct argp *root, int argc, char **argv)
{
	struct argp copies[2 * GROUP_LIMIT];
	struct argp_child children[PM_COUNT_OF(copies) + 1] = {0};
	size_t count = list_options(root, copies, 0, PM_COUNT_OF(copies));

	for (size_t i = 0; i < count; i++)
		children[i].argp = &copies[i];
	return argp_parse(&(struct argp){.children = children}, argc, argv,
			  ARGP_SILENT | ARGP_IN_ORDER, NULL, NULL) == 0;
}

void cli_parse(struct cli_session *session, const struct argp *argp, void *options,
	       const struct argp *const *groups, unsigned argp_flags, int argc, char **argv)
{
	struct argp_child children[GROUP_LIMIT + 1] = {{argp, .group = 1}};
	struct parse_inputs inputs = {session, options, 1};

	/* With a number of its own, each keeps its options together in the help. */
	for (; groups && *groups && inputs.count < GROUP_LIMIT - 1; groups++, inputs.count++)
		children[inputs.count] = (struct argp_child){*groups, .group = inputs.count + 1};
	children[inputs.count++] =
		(struct argp_child){&common_group, .header = "Common options:", .group = -2};
	const struct argp root = {.parser = give_inputs, .children = children};

	perf_arguments = session->as_perf ? session->arguments : NULL;
	if (perf_arguments && !knows_options(&root, argc, argv))
		cli_become_perf(perf_arguments);
	if (argp_parse(&root, argc, argv, argp_flags, NULL, &inputs) != 0)
		exit(argp_err_exit_status);
}
