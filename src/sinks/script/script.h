/* The text of `perf script`. */
#pragma once

#include "base/intern.h"
#include "base/output.h"
#include "pipeline/sink.h"
#include "sinks/script/fields.h"
#include "symbols/symbols.h"
#include "transform/selection.h"

/* The records other than samples that get a line. */
enum pm_script_records {
	PM_SCRIPT_TASKS = 1 << 0,
	PM_SCRIPT_MMAPS = 1 << 1,
	PM_SCRIPT_SWITCHES = 1 << 2,
	PM_SCRIPT_NAMESPACES = 1 << 3,
	PM_SCRIPT_CGROUPS = 1 << 4,
	PM_SCRIPT_LOSSES = 1 << 5,
	PM_SCRIPT_ROUNDS = 1 << 6, /* all records then keep the order of the file */
	PM_SCRIPT_BPF = 1 << 7,
	PM_SCRIPT_TEXT_POKES = 1 << 8,
};

enum pm_script_clock {
	PM_SCRIPT_RECORDED_TIME,
	PM_SCRIPT_SINCE_FIRST_LINE,
	PM_SCRIPT_SINCE_PREVIOUS_LINE,
};

struct pm_script_options {
	struct pm_script_fields fields;
	unsigned records;
	enum pm_script_clock clock;
	bool nanoseconds;
	bool hide_stacks;
	bool full_source_path;
	bool header;
	bool full_header;
	enum pm_existing existing;
	const struct pm_number_set *cpus; /* for records other than samples; NULL is all */
	/* Where either has names, only samples whose ip is in one of them are shown. */
	struct pm_interner symbols, binaries;
};

/* The path "-" is standard output. It and the options must last until the plan is finished. */
struct pm_error *pm_script_sink_create(const struct pm_script_options *options, const char *path,
				       struct pm_symbols *symbols, struct pm_sink **ret);
