/* The system's `perf record` as a child that streams to a descriptor. There is one at a time. */
#pragma once

#include "record_arguments.h"

/* The first argument of `record` when it stands between perf and the workload. */
#define CLI_LAUNCH_OPTION "--launch-with-stdout="

/*
 * From now on, signals that would end this process go to perf instead. With `uses_launcher`, the
 * workload gets this process's standard output, where a streaming perf would give it the error
 * stream. If `file` is not NULL, perf writes that file, and does not stream.
 */
struct pm_error *cli_recorder_start(const struct cli_record_arguments *arguments, int stream_fd,
				    const char *file, bool uses_launcher);

/* Asks perf to end the recording. */
void cli_recorder_stop(void);

/* Gives its wait status. */
int cli_recorder_wait(void);

/* Whether the workload's standard output would be wrong without the launcher. */
bool cli_recorder_needs_launcher(const struct cli_record_arguments *arguments);

/* The launcher: `argv` starts at CLI_LAUNCH_OPTION. It returns only with an error. */
struct pm_error *cli_launch_workload(char **argv);

/* The path of this program, which the caller frees. */
struct pm_error *cli_launcher_path(char **ret);
