#include "report_options.h"

#include "base/user_text.h"
#include "config.h"
#include "name_list.h"
#include "weight_options.h"

enum {
	OPTION_CHILDREN = 0x100,
	OPTION_NO_CHILDREN,
	OPTION_GROUP,
	OPTION_NO_GROUP,
	OPTION_SHOW_PERIOD,
	OPTION_PERCENT_LIMIT,
	OPTION_PERCENTAGE,
	OPTION_NO_CALL_GRAPH,
	OPTION_AS_RECORDED, /* the default grouping, which only a setting names */
};

static const struct argp_option option_list[] = {
	{"sort", 's', "KEYS",
	 .doc = "A row for each comm, pid, tgid, cpu, dso, symbol, srcline, srcfile or trace "
		"(default: comm,dso,symbol, or trace for tracepoints; +KEYS adds to the first)"},
	{"children", OPTION_CHILDREN, .doc = "Count what a function calls too (the default)"},
	{"no-children", OPTION_NO_CHILDREN, .doc = "Count only the sampled function"},
	{"call-graph", 'g', "WORDS", OPTION_ARG_OPTIONAL,
	 .doc = "Show stacks as graph, fractal, flat, folded or none; above a percentage and up to "
		"a limit; caller or callee first; by function or srcline; with percent, period or "
		"count (default: graph,0.5,function,percent)"},
	{"no-call-graph", OPTION_NO_CALL_GRAPH, .doc = "The same as -g none"},
	{"inverted", 'G', .doc = "The same as -g caller"},
	{"show-nr-samples", 'n', .doc = "Add a column with the number of samples"},
	{"show-total-period", OPTION_SHOW_PERIOD, .doc = "Add a column with the sum of weights"},
	{"percent-limit", OPTION_PERCENT_LIMIT, "PERCENT",
	 .doc = "Leave out rows and branches below this share"},
	{"group", OPTION_GROUP,
	 .doc = "Show events side by side, even if none were recorded as a group"},
	{"no-group", OPTION_NO_GROUP, .doc = "Show a table for each event"},
	{"dsos", 'd', "LIST", .doc = "Only samples in these binaries"},
	{"symbols", 'S', "LIST", .doc = "Only samples in these functions"},
	{"percentage", OPTION_PERCENTAGE, "KIND",
	 .doc = "Give shares of all samples ('absolute', the default) or of those that --comm, "
		"--pid, --tid, --dsos and --symbols leave ('relative')"},
	{0},
};

static struct pm_error *parse_percentage(struct pm_report_options *options, const char *text)
{
	options->relative = pm_user_word_is(text, "relative");
	if (!options->relative && !pm_user_word_is(text, "absolute"))
		return pm_error_new(PM_ERROR_USAGE,
				    "--percentage takes absolute or relative, not '%s'", text);
	return NULL;
}

static struct pm_error *parse_limit(struct pm_report_options *options, const char *text)
{
	PM_TRY(pm_error_wrap(pm_percent_parse(text, &options->least_percent), "--percent-limit"));
	options->graph.least_percent = options->least_percent;
	return NULL;
}

/* perf takes the next word as the value of -g, unless there is none or it is an option. */
static const char *graph_words(const char *argument, struct argp_state *state)
{
	if (!argument && state->next < state->argc && *state->argv[state->next] != '-')
		return state->argv[state->next++];
	return argument ? argument : "";
}

static struct pm_error *apply_option(struct pm_report_options *options, int key, const char *text)
{
	switch (key) {
	case 's':
		return pm_sort_keys_parse(&options->keys, text);
	case 'g':
		return pm_graph_options_parse(&options->graph, text);
	case OPTION_AS_RECORDED:
		options->grouping = PM_GROUP_AS_RECORDED;
		return NULL;
	case OPTION_NO_CALL_GRAPH:
		options->graph.style = PM_GRAPH_NONE;
		return NULL;
	case 'G':
		options->graph.order = PM_GRAPH_CALLER_FIRST;
		return NULL;
	case OPTION_CHILDREN:
	case OPTION_NO_CHILDREN:
		options->children = key == OPTION_CHILDREN;
		return NULL;
	case OPTION_GROUP:
	case OPTION_NO_GROUP:
		options->grouping = key == OPTION_GROUP ? PM_GROUP_ALWAYS : PM_GROUP_NEVER;
		return NULL;
	case 'n':
		options->show_samples = true;
		return NULL;
	case OPTION_SHOW_PERIOD:
		options->show_period = true;
		return NULL;
	case OPTION_PERCENT_LIMIT:
		return parse_limit(options, text);
	case OPTION_PERCENTAGE:
		return parse_percentage(options, text);
	case 'd':
		return pm_error_wrap(cli_names_add(&options->modules, text), "--dsos");
	default:
		return pm_error_wrap(cli_names_add(&options->symbols, text), "--symbols");
	}
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct cli_report_tables *tables = state->input;

	if (key == ARGP_KEY_INIT)
		state->child_inputs[0] = &tables->options.weight;
	for (const struct argp_option *option = option_list; option->name; option++) {
		if (option->key != key)
			continue;
		const char *text = key == 'g' ? graph_words(argument, state) : argument;

		tables->given = option->name;
		tables->has_sort |= key == 's';
		return cli_option_result(state, apply_option(&tables->options, key, text));
	}
	return ARGP_ERR_UNKNOWN;
}

static const struct argp_child children[] = {{.argp = &cli_weight_argp}, {0}};

const struct argp cli_report_tables_argp = {option_list, parse_option, .children = children};

/* The config keys that give an option its default. */
static const struct setting {
	const char *name;
	int key;
	int key_if_off; /* for a switch; else 0 */
} settings[] = {
	{"call-graph.order", .key = 'g'},
	{"call-graph.sort-key", .key = 'g'},
	{"call-graph.threshold", .key = 'g'},
	{"call-graph.print-type", .key = 'g'}, /* after those, each of which would undo "none" */
	{"hist.percentage", .key = OPTION_PERCENTAGE},
	{"report.percent-limit", .key = OPTION_PERCENT_LIMIT},
	{"report.children", OPTION_CHILDREN, OPTION_NO_CHILDREN},
	{"report.group", OPTION_AS_RECORDED, OPTION_NO_GROUP},
};

struct pm_error *cli_report_tables_configure(struct cli_report_tables *tables,
					     const struct cli_config *config)
{
	for (size_t i = 0; i < PM_COUNT_OF(settings); i++) {
		const struct setting *setting = &settings[i];
		const char *value = cli_config_text(config, setting->name);

		if (!value)
			continue;
		int key = setting->key_if_off && cli_config_is_off(value) ? setting->key_if_off
									  : setting->key;

		PM_TRY(cli_config_blame(config, setting->name,
					apply_option(&tables->options, key, value)));
	}
	return NULL;
}

struct pm_error *cli_report_tables_configure_sort(struct cli_report_tables *tables,
						  const struct cli_config *config)
{
	static const char key[] = "report.sort_order";
	const char *value = cli_config_text(config, key);

	if (!value || tables->has_sort)
		return NULL;
	return cli_config_blame(config, key, apply_option(&tables->options, 's', value));
}
