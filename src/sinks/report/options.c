/* Parses the values of report's options as perf spells them. */
#include <ctype.h>
#include <strings.h>

#include "base/user_text.h"
#include "sinks/report/columns.h"

#define SEPARATORS "," PM_BLANKS

static const struct pm_sort_keys default_keys = {{PM_SORT_COMM, PM_SORT_DSO, PM_SORT_SYMBOL}, 3};

void pm_report_options_init(struct pm_report_options *options)
{
	*options = (struct pm_report_options){
		.keys = default_keys,
		.graph.least_percent = 0.5,
		.children = true,
	};
}

void pm_report_options_free(struct pm_report_options *options)
{
	pm_selection_free(&options->tasks);
	pm_interner_free(&options->modules);
	pm_interner_free(&options->symbols);
}

bool pm_sort_keys_have(const struct pm_sort_keys *keys, enum pm_sort_key key)
{
	for (size_t i = 0; i < keys->count; i++)
		if (keys->items[i] == key)
			return true;
	return false;
}

/* Any start of a word stands for it, as "sym" does for "symbol". */
static bool abbreviates(const char *word, const char *whole)
{
	return strncasecmp(word, whole, strlen(word)) == 0;
}

static struct pm_error *add_key(struct pm_sort_keys *keys, const char *word)
{
	enum pm_sort_key key = 0;

	while (key < PM_SORT_KEY_COUNT && !abbreviates(word, pm_columns[key].key_name))
		key++;
	/* Rows are always in this order first. */
	if (key == PM_SORT_KEY_COUNT && !keys->count && abbreviates(word, "overhead"))
		return NULL;
	if (key == PM_SORT_KEY_COUNT)
		return pm_error_new(PM_ERROR_USAGE,
				    "--sort takes comm, pid, tgid, cpu, dso, symbol, srcline, "
				    "srcfile and trace, not '%s'",
				    word);
	if (!pm_sort_keys_have(keys, key))
		keys->items[keys->count++] = key;
	return NULL;
}

struct pm_error *pm_sort_keys_parse(struct pm_sort_keys *keys, const char *text)
{
	text = pm_user_text_start(text);
	PM_AUTO_FREE char *words = strdup(text + (*text == '+'));
	char *rest;

	PM_TRY_ALLOC(words);
	*keys = *text == '+' ? default_keys : (struct pm_sort_keys){0};
	for (char *word = strtok_r(words, SEPARATORS, &rest); word;
	     word = strtok_r(NULL, SEPARATORS, &rest))
		PM_TRY(add_key(keys, word));
	return keys->count ? NULL : pm_error_new(PM_ERROR_USAGE, "--sort needs a key, such as dso");
}

struct pm_error *pm_percent_parse(const char *text, double *percent)
{
	const char *start = pm_user_text_start(text);
	char *end;

	*percent = strtod(start, &end);
	if (end == start || !(pm_user_word_is(end, "") || pm_user_word_is(end, "%")) ||
	    !(*percent >= 0 && *percent <= 100))
		return pm_error_new(PM_ERROR_USAGE, "'%s' is not a percentage from 0 to 100", text);
	return NULL;
}

/* The index of the name that the word stands for, or -1. The list ends with NULL. */
static int find_word(const char *word, const char *const *names)
{
	for (int i = 0; names[i]; i++)
		if (abbreviates(word, names[i]))
			return i;
	return -1;
}

static struct pm_error *apply_graph_word(struct pm_graph_options *options, const char *word)
{
	static const char *const styles[] = {"graph", "fractal", "flat", "folded", "none", NULL};
	static const char *const orders[] = {"caller", "callee", NULL};
	static const char *const keys[] = {"function", "srcline", NULL};
	static const char *const values[] = {"percent", "period", "count", NULL};

	if (find_word(word, styles) >= 0)
		options->style = find_word(word, styles);
	else if (find_word(word, orders) >= 0)
		options->order = PM_GRAPH_CALLER_FIRST + find_word(word, orders);
	else if (find_word(word, keys) >= 0)
		options->by_line = find_word(word, keys);
	else if (find_word(word, values) >= 0)
		options->value = find_word(word, values);
	else
		return pm_error_new(
			PM_ERROR_USAGE,
			"-g takes graph, fractal, flat, folded or none; a percentage and "
			"a limit; caller or callee; function or srcline; and percent, "
			"period or count, not '%s'",
			word);
	return NULL;
}

struct pm_error *pm_graph_options_parse(struct pm_graph_options *options, const char *text)
{
	PM_AUTO_FREE char *words = strdup(pm_user_text_start(text));
	bool has_percent = false;
	char *rest, *end;

	PM_TRY_ALLOC(words);
	if (options->style == PM_GRAPH_NONE)
		options->style = PM_GRAPH_ABSOLUTE;
	for (char *word = strtok_r(words, SEPARATORS, &rest); word;
	     word = strtok_r(NULL, SEPARATORS, &rest)) {
		if (!isdigit((unsigned char)*word) && *word != '.') {
			PM_TRY(apply_graph_word(options, word));
		} else if (!has_percent) {
			PM_TRY(pm_error_wrap(pm_percent_parse(word, &options->least_percent),
					     "-g"));
			has_percent = true;
		} else {
			options->branch_limit = strtoul(word, &end, 10);
			if (*end)
				return pm_error_new(PM_ERROR_USAGE,
						    "-g: the limit '%s' is not a whole number",
						    word);
		}
	}
	return NULL;
}
