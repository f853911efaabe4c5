/* The commands, one file each. */
#pragma once

#include "session.h"

cli_command cli_archive, cli_buildid_list, cli_convert, cli_diff, cli_evlist, cli_flamegraph,
	cli_inject, cli_record, cli_report, cli_script;

/* What the program does under the name perf_to_profile. */
cli_command cli_perf_to_profile;

/*
 * Under the name perf: returns if perfmill serves this command line, and otherwise becomes the
 * real perf. A command's parser also calls cli_become_perf() for an option that it lacks.
 */
void cli_perf_alias(int argc, char **argv);
_Noreturn void cli_become_perf(char **argv);
