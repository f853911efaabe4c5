/* Under the name perf: what perfmill serves itself, and the way to the real perf for the rest. */
#include <stdio.h>

#include "base/file.h"
#include "commands.h"
#include "terminal.h"

/*
 * "PID COUNT": this process has already become that many programs named perf. If it is back, they
 * were copies of perfmill or wrappers around it. Children have another pid, and start afresh.
 */
#define ATTEMPTS_VARIABLE "PERFMILL_ALIAS_ATTEMPTS"

#define DEFAULT_PATH "/usr/local/bin:/usr/bin:/bin"

/* As a shell has them. */
#define STATUS_CANNOT_RUN 126
#define STATUS_NOT_FOUND 127

static bool is_served(char **words)
{
	static const char *const commands[] = {"script", "report", "inject", "evlist",
					       "buildid-list"};

	if (!words[0])
		return false;
	for (size_t i = 0; i < PM_COUNT_OF(commands); i++)
		if (strcmp(words[0], commands[i]) == 0)
			return true;
	return strcmp(words[0], "data") == 0 && words[1] && strcmp(words[1], "convert") == 0;
}

void cli_perf_alias(int argc, char **argv)
{
	if (argc && !is_served(argv + 1))
		cli_become_perf(argv);
}

static bool is_another_program(const char *path)
{
	struct stat candidate;

	if (stat(path, &candidate) != 0 || !S_ISREG(candidate.st_mode) || access(path, X_OK) != 0)
		return false;
	PM_AUTO_FREE char *target = realpath(path, NULL);
	if (target && strcmp(basename(target), "perfmill") == 0)
		return false;
	return !pm_file_is_at("/proc/self/exe", &candidate);
}

/* Counts one more attempt, and gives the number of those before it. */
static unsigned long count_attempt(void)
{
	const char *earlier = getenv(ATTEMPTS_VARIABLE);
	unsigned long count = 0;
	char text[64];
	char *rest;

	if (earlier && strtol(earlier, &rest, 10) == getpid())
		count = strtoul(rest, NULL, 10);
	snprintf(text, sizeof(text), "%ld %lu", (long)getpid(), count + 1);
	setenv(ATTEMPTS_VARIABLE, text, 1);
	return count;
}

void cli_become_perf(char **argv)
{
	unsigned long to_skip = count_attempt();
	const char *folders = getenv("PATH") ?: DEFAULT_PATH;
	struct pm_buffer path = {0};

	for (const char *folder = folders, *end = ":"; *end; folder = end + 1) {
		end = strchrnul(folder, ':');
		path.size = 0;
		pm_buffer_append(&path, folder, end - folder);
		pm_buffer_text(&path, end > folder ? "/perf" : "./perf");
		if (!is_another_program(pm_buffer_string(&path)) || to_skip--)
			continue;
		/* With its own path for a name, a perf that runs itself again finds itself. */
		argv[0] = (char *)pm_buffer_string(&path);
		execv(argv[0], argv);
		cli_complain("", pm_error_system("cannot run %s", argv[0])->message);
		_exit(STATUS_CANNOT_RUN);
	}
	cli_complain("", "this command line needs the real perf, and there is none on PATH");
	_exit(STATUS_NOT_FOUND);
}
