/* What `record` must know of perf record's command line, which it otherwise passes on. */
#pragma once

#include "format/header.h"

struct cli_record_arguments {
	PM_VECTOR(char *) options; /* for perf, without --format, -f and "--" */
	char **workload;	   /* ends in NULL; may be empty */

	const char *output;
	enum pm_container container; /* 0 if it is not given */
	int compression_level;
	bool no_build_ids, no_cache, all_build_ids;
	bool has_target;     /* it records more than the workload: CPUs, users or running tasks */
	bool describes_last; /* a stream would have its events after its samples */
	bool quiet, help;
};

/* The caller frees arguments->options, also after a failure. */
struct pm_error *cli_record_parse(int argc, char **argv, struct cli_record_arguments *arguments);
