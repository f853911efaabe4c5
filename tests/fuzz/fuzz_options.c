/* Text that users write: a config file, and the value of each filter option. */
#include <assert.h>

#include "transform/selection.h"

/* The parser is the command's, so it is in no library. */
#include "../../cli/config.c" /* NOLINT(bugprone-suspicious-include) */

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void try_config(struct pm_bytes text)
{
	PM_AUTO(cli_config_destroyp) struct cli_config *config = cli_config_create();
	uint64_t size;

	pm_error_free(cli_config_parse(config, "config", text));
	pm_vector_each(key, &config->keys.atoms) {
		assert(cli_config_text(config, (*key)->text));
		pm_error_free(cli_config_size(config, (*key)->text, &size));
	}
}

/* The ranges are in order and apart, and the search agrees with them at their edges. */
static void check_set(const struct pm_number_set *set)
{
	pm_vector_each(range, &set->ranges) {
		assert(range->first <= range->last);
		assert(pm_number_set_allows(set, range->first));
		assert(pm_number_set_allows(set, range->last));
		if (range == set->ranges.items)
			continue;
		assert(range[-1].last < range->first);
		assert(pm_number_set_allows(set, range->first - 1) ==
		       (range[-1].last == range->first - 1));
	}
}

static void try_filter(enum pm_criterion criterion, const char *text)
{
	static const struct pm_range spans[] = {{0, 0}, {1000, 1007}, {1, UINT64_MAX}};
	PM_AUTO(pm_selection_free) struct pm_selection selection = {0};
	PM_AUTO(pm_error_freep)
	struct pm_error *error = pm_selection_add(&selection, criterion, text);

	if (error)
		return;
	check_set(&selection.pids);
	check_set(&selection.cpus);
	pm_vector_each(pattern, &selection.event_patterns.atoms) {
		assert(pm_event_name_matches((*pattern)->text, (*pattern)->text));
		pm_event_name_matches((*pattern)->text, "cpu_core/cycles,period=1/P");
	}
	for (size_t i = 0; i < PM_COUNT_OF(spans); i++) {
		struct pm_number_set times = {0};

		pm_error_free(pm_selection_times(&selection, spans[i], &times));
		check_set(&times);
		pm_vector_free(&times.ranges);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	PM_AUTO_FREE char *text = strndup((const char *)data, size);

	try_config((struct pm_bytes){data, size});
	for (int criterion = PM_BY_TIME; criterion <= PM_BY_EVENT; criterion++) {
		/* It must not open whatever path it has made up. */
		if (criterion != PM_BY_COMM || !strstr(text, "file://"))
			try_filter(criterion, text);
	}
	return 0;
}
