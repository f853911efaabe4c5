#include "recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/file.h"
#include "commands.h"

#define FIRST_FREE_FD 3

static const int forwarded_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2};
static volatile sig_atomic_t perf_pid;

static void forward(int number, siginfo_t *info, PM_UNUSED void *context)
{
	int saved_errno = errno;

	/* What a key on the terminal sends reaches perf by itself. */
	if (perf_pid && (info->si_code != SI_KERNEL || number == SIGHUP))
		kill(perf_pid, number);
	errno = saved_errno;
}

static void forward_signals(void)
{
	/* Without SA_RESTART, since ThreadSanitizer runs a handler only once the wait returns. */
	struct sigaction action = {.sa_sigaction = forward, .sa_flags = SA_SIGINFO};

	for (size_t i = 0; i < PM_COUNT_OF(forwarded_signals); i++)
		sigaction(forwarded_signals[i], &action, NULL);
}

struct pm_error *cli_launcher_path(char **ret)
{
	*ret = realpath("/proc/self/exe", NULL);
	return *ret ? NULL : pm_error_system("cannot find this program's file");
}

bool cli_recorder_needs_launcher(const struct cli_record_arguments *arguments)
{
	struct stat out, error;

	return arguments->workload[0] && !arguments->describes_last &&
	       strcmp(arguments->output, "-") != 0 && fstat(STDOUT_FILENO, &out) == 0 &&
	       (fstat(STDERR_FILENO, &error) < 0 || !pm_file_is_same(&out, &error));
}

struct pm_error *cli_launch_workload(char **argv)
{
	int fd = (int)strtol(argv[0] + strlen(CLI_LAUNCH_OPTION), NULL, 10);

	if (!argv[1] || dup2(fd, STDOUT_FILENO) < 0)
		return pm_error_new(PM_ERROR_USAGE, "%s is for record's own use", argv[0]);
	close(fd);
	execvp(argv[1], argv + 1);
	return pm_error_system("cannot run '%s'", argv[1]);
}

struct command {
	PM_VECTOR(char *) words;
	char *launcher;
	struct pm_buffer launch_option;
	int workload_stdout;
};

static void free_command(struct command *command)
{
	pm_vector_free(&command->words);
	free(command->launcher);
	pm_buffer_free(&command->launch_option);
	pm_close(&command->workload_stdout);
}

static bool add_words(struct command *command, char *const *words)
{
	while (*words)
		if (!pm_vector_push(&command->words, *words++))
			return false;
	return true;
}

static struct pm_error *add_launcher(struct command *command)
{
	PM_TRY(cli_launcher_path(&command->launcher));
	command->workload_stdout = fcntl(STDOUT_FILENO, F_DUPFD, FIRST_FREE_FD);
	if (command->workload_stdout < 0)
		return pm_error_system("cannot pass standard output on");
	pm_buffer_printf(&command->launch_option, CLI_LAUNCH_OPTION "%d", command->workload_stdout);
	PM_TRY(pm_buffer_check(&command->launch_option));
	PM_TRY_ALLOC(add_words(command, (char *[]){command->launcher, "record",
						   (char *)command->launch_option.data, NULL}));
	return NULL;
}

static struct pm_error *make_command(const struct cli_record_arguments *arguments, const char *file,
				     bool uses_launcher, struct command *command)
{
	PM_TRY_ALLOC(add_words(command, (char *[]){"perf", "record", NULL}));
	pm_vector_each(option, &arguments->options)
		PM_TRY_ALLOC(pm_vector_push(&command->words, *option));
	/* The last -o counts. */
	PM_TRY_ALLOC(add_words(command, (char *[]){"-o", file ? (char *)file : "-", "--", NULL}));
	if (uses_launcher)
		PM_TRY(add_launcher(command));
	PM_TRY_ALLOC(add_words(command, arguments->workload) &&
		     pm_vector_push(&command->words, NULL));
	return NULL;
}

struct pm_error *cli_recorder_start(const struct cli_record_arguments *arguments, int stream_fd,
				    const char *file, bool uses_launcher)
{
	PM_AUTO(free_command) struct command command = {.workload_stdout = -1};
	sigset_t all, usual;

	PM_TRY(make_command(arguments, file, uses_launcher, &command));
	(void)signal(SIGCHLD, SIG_DFL);
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &usual);
	pid_t child = fork();
	if (child == 0) {
		/* If this process is killed, perf ends the recording in good order. */
		prctl(PR_SET_PDEATHSIG, SIGTERM);
		if (!file)
			dup2(stream_fd, STDOUT_FILENO);
		sigprocmask(SIG_SETMASK, &usual, NULL);
		cli_become_perf(command.words.items);
	}
	struct pm_error *error = child < 0 ? pm_error_system("cannot start perf") : NULL;
	perf_pid = PM_MAX(child, 0);
	forward_signals();
	sigprocmask(SIG_SETMASK, &usual, NULL);
	return error;
}

void cli_recorder_stop(void)
{
	if (perf_pid)
		kill(perf_pid, SIGTERM);
}

int cli_recorder_wait(void)
{
	pid_t child = perf_pid;
	siginfo_t info;
	int status = 0;

	/* Until it is reaped, its pid cannot go to a process that signals must not reach. */
	TEMP_FAILURE_RETRY(waitid(P_PID, child, &info, WEXITED | WNOWAIT));
	perf_pid = 0;
	TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
	return status;
}
