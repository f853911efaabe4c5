/* A recording, compared with itself or alone, by each weight, through every output of a profile. */
#include "fuzz.h"
#include "no_symbols.h"
#include "sinks/profile/compiler_profile.h"
#include "sinks/profile/summary.h"
#include "symbols/symbols.h"

static const struct pm_summary_format *const formats[] = {
	&pm_folded_format,     &pm_pprof_format,     &pm_flame_page_format, &pm_flame_svg_format,
	&pm_flame_page_format, &pm_flame_svg_format, &pm_diff_text_format,  &pm_diff_json_format,
};
#define FIRST_COMPARISON 4

static const struct pm_destination nowhere = {.path = "/dev/null"};

static struct pm_error *read_twice(struct pm_plan *plan, struct pm_bytes input)
{
	for (int i = 0; i < 2; i++) {
		PM_AUTO_CLOSE int fd = fuzz_file(input.data, input.size);
		PM_AUTO(pm_reader_destroyp) struct pm_reader *reader = NULL;

		PM_TRY(pm_reader_open_fd(fd, "input", &(struct pm_reader_options){.salvage = true},
					 &reader));
		PM_TRY(pm_plan_run(plan, reader));
	}
	return pm_plan_finish(plan);
}

static struct pm_error *summarize(struct pm_bytes input, enum pm_weight weight)
{
	PM_AUTO(pm_symbols_destroyp) struct pm_symbols *symbols = fuzz_no_symbols();
	PM_AUTO(pm_plan_free) struct pm_plan plan = {.threads = 1};
	struct pm_summary summaries[PM_COUNT_OF(formats)];
	const struct pm_profile *profile;

	struct pm_profile_options options = {
		.weight = weight,
		.details = pm_pprof_format.details | PM_PROFILE_FOR_COMPARISON,
		.symbols = symbols,
		.hide = "hidden",
	};
	PM_TRY(pm_profile_plan(&plan, &options, &profile));
	for (size_t i = 0; i < PM_COUNT_OF(formats); i++) {
		summaries[i] = (struct pm_summary){formats[i], profile, &plan.monitor,
						   i >= FIRST_COMPARISON};
		PM_TRY(pm_output_sink_plan(&plan, pm_summary_write, &summaries[i], &nowhere));
	}
	return read_twice(&plan, input);
}

/* The binary is this program, which a recording maps under the name "exe". */
static struct pm_error *count_branches(struct pm_bytes input)
{
	PM_AUTO(pm_plan_free) struct pm_plan plan = {.threads = 1};
	const struct pm_branch_counts *counts;

	PM_TRY(pm_branch_counts_plan(&plan, "/proc/self/exe", &counts));
	PM_TRY(pm_output_sink_plan(&plan, pm_autofdo_write, counts, &nowhere));
	PM_TRY(pm_output_sink_plan(&plan, pm_profgen_write, counts, &nowhere));
	return read_twice(&plan, input);
}

static void check(struct pm_error *error)
{
	assert(!error || error->kind != PM_ERROR_NO_MEMORY);
	pm_error_free(error);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct pm_bytes input = {data, size};

	check(summarize(input, PM_WEIGHT_PERIOD));
	check(summarize(input, PM_WEIGHT_OFF_CPU));
	check(count_branches(input));
	return 0;
}
