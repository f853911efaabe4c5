#include "weight_options.h"

#include "base/user_text.h"

#define OPTION_WEIGHT 0x100

static const struct argp_option options[] = {
	{"weight", OPTION_WEIGHT, "KIND", 0,
	 "Weigh a stack by its 'period' (the default), its 'samples', or the time that its thread "
	 "then spent 'off-cpu'",
	 0},
	{0},
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	static const char *const names[] = {
		[PM_WEIGHT_PERIOD] = "period",
		[PM_WEIGHT_SAMPLES] = "samples",
		[PM_WEIGHT_OFF_CPU] = "off-cpu",
	};

	if (key != OPTION_WEIGHT)
		return ARGP_ERR_UNKNOWN;
	for (size_t i = 0; i < PM_COUNT_OF(names); i++) {
		if (pm_user_word_is(text, names[i])) {
			*(enum pm_weight *)state->input = i;
			return 0;
		}
	}
	return cli_option_result(
		state, pm_error_new(PM_ERROR_USAGE,
				    "--weight takes period, samples or off-cpu, not '%s'", text));
}

const struct argp cli_weight_argp = {.options = options, .parser = parse_option};
