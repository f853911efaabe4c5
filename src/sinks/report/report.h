/* `perf report --stdio`: a profile as a table for each event, with call graphs. */
#pragma once

#include "base/output.h"
#include "sinks/profile/profile.h"
#include "transform/selection.h"

enum pm_sort_key {
	PM_SORT_COMM,
	PM_SORT_PID,
	PM_SORT_TGID,
	PM_SORT_CPU,
	PM_SORT_DSO,
	PM_SORT_SYMBOL,
	PM_SORT_SRCLINE,
	PM_SORT_SRCFILE,
	PM_SORT_TRACE, /* a tracepoint's text */
	PM_SORT_KEY_COUNT,
};

/* No key is there twice. */
struct pm_sort_keys {
	enum pm_sort_key items[PM_SORT_KEY_COUNT];
	size_t count;
};

bool pm_sort_keys_have(const struct pm_sort_keys *keys, enum pm_sort_key key);

struct pm_graph_options {
	enum pm_graph_style {
		PM_GRAPH_ABSOLUTE,
		PM_GRAPH_FRACTAL, /* a branch's share is of its parent */
		PM_GRAPH_FLAT,
		PM_GRAPH_FOLDED,
		PM_GRAPH_NONE,
	} style;
	enum pm_graph_order {
		PM_GRAPH_DEFAULT_ORDER, /* callers first with children, else callees first */
		PM_GRAPH_CALLER_FIRST,
		PM_GRAPH_CALLEE_FIRST,
	} order;
	enum pm_graph_value {
		PM_GRAPH_PERCENT,
		PM_GRAPH_PERIOD,
		PM_GRAPH_COUNT,
	} value;
	bool by_line;
	double least_percent;
	unsigned long branch_limit; /* 0: none */
};

struct pm_report_options {
	struct pm_sort_keys keys;
	struct pm_graph_options graph;
	enum pm_weight weight;
	bool children; /* if the recording has stacks */
	enum pm_grouping {
		PM_GROUP_AS_RECORDED,
		PM_GROUP_ALWAYS, /* the events of a recording without groups make one */
		PM_GROUP_NEVER,
	} grouping;
	bool show_samples, show_period;
	bool quiet;	     /* no comment lines */
	bool follows_header; /* so it needs no word of --header */
	double least_percent;
	/* These pick samples by task and ip. Unless `relative`, the rest still count. */
	struct pm_selection tasks;
	struct pm_interner modules, symbols;
	bool relative;
};

/* perf's defaults. */
void pm_report_options_init(struct pm_report_options *options);
void pm_report_options_free(struct pm_report_options *options);

/* The values of --sort and of -g. */
struct pm_error *pm_sort_keys_parse(struct pm_sort_keys *keys, const char *text);
struct pm_error *pm_graph_options_parse(struct pm_graph_options *options, const char *text);
struct pm_error *pm_percent_parse(const char *text, double *percent);

/* It borrows its arguments, and needs the run's reader until the plan is finished. */
struct pm_error *pm_report_plan(struct pm_plan *plan, const struct pm_report_options *options,
				struct pm_symbols *symbols, struct pm_output *output);
