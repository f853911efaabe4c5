/* Folded stacks: a line of "thread;root;...;leaf WEIGHT" for each distinct stack. */
#include "base/number.h"
#include "sinks/profile/call_paths.h"

static struct pm_error *write_folded(const struct pm_summary *summary, struct pm_output *output)
{
	PM_AUTO(pm_call_paths_free) struct pm_call_paths paths = {0};
	PM_AUTO(pm_buffer_free) struct pm_buffer out = {0};

	PM_TRY(pm_call_paths_build(summary->profile, PM_PATHS_FOLDED, &paths));
	PM_AUTO_FREE struct pm_path_weight *weights =
		pm_call_paths_weigh(&paths, summary, pm_summary_choose_event(summary, output));
	PM_TRY_ALLOC(weights);

	for (size_t i = 0; i < paths.paths.count; i++) {
		const struct pm_call_path *path = &paths.paths.items[i];

		if (!weights[i].sides[0])
			continue;
		for (size_t level = 0; level < path->depth; level++) {
			pm_buffer_bytes(&out, paths.labels.items[path->labels[level]].name);
			pm_buffer_char(&out, level + 1 < path->depth ? ';' : ' ');
		}
		pm_buffer_decimal(&out, weights[i].sides[0], 0, ' ');
		pm_buffer_char(&out, '\n');
		PM_TRY(pm_summary_spill(output, &out));
	}
	return pm_output_drain(output, &out);
}

const struct pm_summary_format pm_folded_format = {
	.details = PM_PROFILE_CALLERS | PM_PROFILE_COMMS | PM_PROFILE_INLINES,
	.holds_one_event = true,
	.write = write_folded,
};
