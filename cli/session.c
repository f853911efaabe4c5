#include "session.h"

#include <errno.h>
#include <inttypes.h>
#include <libgen.h>
#include <poll.h>

#include "base/escape.h"
#include "base/user_text.h"
#include "commands.h"
#include "groups.h"
#include "heap.h"
#include "itrace_options.h"
#include "stream/source.h"

#define GROUP_LIMIT 16
#define THREAD_LIMIT 1024
#define PIPE_PATIENCE_MS 3000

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
		session->plan.threads = cli_option_number(state, "-j", argument, 1, THREAD_LIMIT);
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

struct pm_error *cli_open(struct cli_session *session, const char *path, struct pm_reader **ret)
{
	struct pm_reader_options options = {.salvage = session->salvage,
					    .check_owner = !session->force,
					    .monitor = session->plan.monitor};

	if (strcmp(path, "-") == 0 && isatty(STDIN_FILENO))
		return pm_error_new(
			PM_ERROR_USAGE,
			"standard input is a terminal; pipe a recording in, or name one with -i");
	PM_TRY(pm_reader_open(path, &options, ret));
	/* The trace decoder has such buffers for each CPU. */
	if (cli_itrace_is_given(session) ||
	    pm_reader_header(*ret)->features.present[PM_FEATURE_AUXTRACE])
		cli_heap_avoid_huge_pages();
	return NULL;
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

/* Appends the one spelling of a path, which need not exist yet. */
static struct pm_error *put_real_path(struct pm_buffer *out, const char *path)
{
	PM_AUTO_FREE char *real = realpath(path, NULL);
	PM_AUTO_FREE char *for_folder = strdup(path);
	PM_AUTO_FREE char *for_name = strdup(path);

	PM_TRY_ALLOC(for_folder && for_name);
	PM_AUTO_FREE char *folder = real ? NULL : realpath(dirname(for_folder), NULL);
	if (folder)
		pm_buffer_printf(out, "%s/%s", folder, basename(for_name));
	else
		pm_buffer_text(out, real ?: path);
	return pm_buffer_check(out);
}

struct pm_error *cli_claim_path(struct cli_session *session, const char *path)
{
	PM_AUTO(pm_buffer_free) struct pm_buffer real = {0};

	if (strcmp(path, "/dev/null") == 0)
		return NULL;
	PM_TRY(put_real_path(&real, strcmp(path, "-") == 0 ? "/dev/stdout" : path));

	struct pm_atom *claim = pm_intern(&session->claimed_paths, pm_buffer_view(&real));
	PM_TRY_ALLOC(claim);
	return claim->value.number++
		       ? pm_error_new(PM_ERROR_USAGE, "%s is named by two options", path)
		       : NULL;
}

struct pm_error *cli_check_output(struct cli_session *session, const char *path)
{
	struct stat output;

	PM_TRY(cli_claim_path(session, path));
	if (stat(path, &output) < 0 || !S_ISREG(output.st_mode))
		return NULL;
	bool clashes = !session->inputs.count && pm_source_includes(CLI_DEFAULT_INPUT, &output);
	pm_vector_each(input, &session->inputs)
		clashes |= pm_source_includes(*input, &output);
	return clashes ? pm_error_new(PM_ERROR_USAGE,
				      "'%s' is also the input; choose another output", path)
		       : NULL;
}
