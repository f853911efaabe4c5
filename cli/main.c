/* Picks the command, runs it and reports how it ended. */
#include <stdio.h>

#include "commands.h"
#include "config.h"
#include "groups.h"
#include "heap.h"
#include "terminal.h"

#define STATUS_USAGE 2

static const struct command {
	const char *name;
	cli_command *run;
	const char *summary;
} commands[] = {
	{"convert", cli_convert,
	 "Convert a recording to CTF, JSON or a profile (also: data convert)"},
	{"script", cli_script, "Print every sample as text"},
	{"report", cli_report,
	 "Show where the samples fell, the tasks, record counts or the header"},
	{"flamegraph", cli_flamegraph, "Write a flame graph as one web page"},
	{"diff", cli_diff, "Show what changed between two recordings"},
	{"inject", cli_inject, "Rewrite, repair, slice or scrub a recording, or decode its trace"},
	{"record", cli_record, "Run perf record and store what it records"},
	{"archive", cli_archive, "Pack a recording and its symbols to hand over"},
	{"evlist", cli_evlist, "List a recording's events"},
	{"buildid-list", cli_buildid_list, "List the build ids of a recording's binaries"},
};

static void print_help(FILE *out)
{
	fputs("Usage: perfmill COMMAND [OPTION...]\n"
	      "Reads, rewrites and converts Linux perf.data recordings.\n\nCommands:\n",
	      out);
	for (size_t i = 0; i < PM_COUNT_OF(commands); i++)
		fprintf(out, "  %-13s %s\n", commands[i].name, commands[i].summary);
	fputs("\nOptions:\n"
	      "  --help        Show this text, or after a command, that command's\n"
	      "  --version     Show the version\n"
	      "\nExamples:\n"
	      "  perfmill data convert --all -i perf.data --to-ctf out.ctf\n"
	      "  perfmill flamegraph\n"
	      "  perfmill report --tasks\n",
	      out);
}

static bool is_one_of(const char *word, const char *first, const char *second, const char *third)
{
	return strcmp(word, first) == 0 || strcmp(word, second) == 0 || strcmp(word, third) == 0;
}

/* Finds the command, and moves *words to its last word. Exits where there is nothing to run. */
static const struct command *find_command(char ***words)
{
	if (**words && strcmp(**words, "data") == 0 && (*words)[1] &&
	    (strcmp((*words)[1], "convert") == 0 || *(*words)[1] == '-'))
		++*words;
	const char *name = **words;

	if (name && strcmp(name, "help") == 0 && (*words)[1]) {
		/* "help COMMAND" is "COMMAND --help". */
		char **word = *words;

		for (; word[1]; word++)
			word[0] = word[1];
		*word = "--help";
		return find_command(words);
	}
	if (!name || is_one_of(name, "--help", "-h", "help")) {
		print_help(name ? stdout : stderr);
		exit(name ? EXIT_SUCCESS : STATUS_USAGE);
	}
	if (is_one_of(name, "--version", "-V", "version")) {
		puts(argp_program_version);
		exit(EXIT_SUCCESS);
	}
	for (size_t i = 0; i < PM_COUNT_OF(commands); i++)
		if (strcmp(name, commands[i].name) == 0)
			return &commands[i];
	cli_complain("no such command (see 'perfmill --help'): ", name);
	exit(STATUS_USAGE);
}

static struct pm_error *apply_config(struct cli_session *session)
{
	uint64_t budget = 0;

	PM_TRY(cli_config_load(&session->config));
	PM_TRY(cli_config_size(session->config, "convert.queue-size", &budget));
	session->plan.memory_budget = PM_MIN(budget, SIZE_MAX);
	return NULL;
}

static struct pm_error *run(struct cli_session *session, int argc, char **argv)
{
	const char *program = basename(argv[0]);
	/* Parsing reorders its arguments, and the real perf may yet need them as they were. */
	PM_AUTO_FREE char **copy = calloc(argc + 1, sizeof(*copy));
	cli_command *command = cli_perf_to_profile;
	char title[64];

	PM_TRY_ALLOC(copy);
	char **words = memcpy(copy, argv, argc * sizeof(*copy));
	session->arguments = argv;
	session->as_perf = strcmp(program, "perf") == 0;
	if (session->as_perf)
		cli_perf_alias(argc, argv);
	if (strcmp(program, "perf_to_profile") != 0) {
		words++;
		const struct command *found = find_command(&words);

		snprintf(title, sizeof(title), "perfmill %s%s",
			 found->run == cli_convert ? "data " : "", found->name);
		*words = title;
		command = found->run;
	}
	PM_TRY(apply_config(session));
	cli_terminal_start(session);
	return command(session, argc - (words - copy), words);
}

static void close_session(struct cli_session *session)
{
	pm_plan_free(&session->plan);
	cli_itrace_destroy(session->itrace);
	cli_symbols_destroy(session->symbols);
	cli_config_destroy(session->config);
	pm_vector_free(&session->inputs);
	pm_interner_free(&session->claimed_paths);
}

int main(int argc, char **argv)
{
	/* Static, so that a usage error, which exits from inside the parser, leaks nothing. */
	static struct cli_session session;

	argp_program_version = "perfmill " PERFMILL_VERSION;
	argp_err_exit_status = STATUS_USAGE;
	cli_tune_heap();

	struct pm_error *error = run(&session, argc, argv);
	cli_terminal_stop();
	if (!error && fflush(stdout) != 0)
		error = pm_error_system("cannot write to standard output");
	if (error) {
		cli_complain("", error->message);
		session.exit_status = session.exit_status ? session.exit_status : EXIT_FAILURE;
	} else {
		cli_symbols_note(&session);
	}
	close_session(&session);
	if (error)
		cli_terminal_pass_signal_on();
	pm_error_free(error);
	return session.exit_status;
}
