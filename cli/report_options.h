/* The options of `report` that shape its tables. */
#pragma once

#include "session.h"
#include "sinks/report/report.h"

struct cli_report_tables {
	struct pm_report_options options;
	bool has_sort;
	const char *given; /* the name of one of these options that was given, or NULL */
};

/* List it among a parser's children. Its input is a struct cli_report_tables. */
extern const struct argp cli_report_tables_argp;

/* Before parsing: applies perf's settings for its report, up to the first that cannot be used. */
struct pm_error *cli_report_tables_configure(struct cli_report_tables *tables,
					     const struct cli_config *config);

/* After parsing, so that --sort also wins over a setting with keys that only perf has. */
struct pm_error *cli_report_tables_configure_sort(struct cli_report_tables *tables,
						  const struct cli_config *config);
