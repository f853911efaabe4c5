/* Folded stacks: a line of "thread;root;...;leaf WEIGHT" for each distinct stack. */
#include "base/number.h"
#include "base/parallel_text.h"
#include "sinks/profile/call_paths.h"

#define LINES_IN_PART 256

struct lines {
	const struct pm_call_paths *paths;
	const struct pm_path_weight *weights;
};

static struct pm_error *put_lines(void *context, struct pm_text_part *part)
{
	const struct lines *lines = context;
	struct pm_buffer *out = part->text;

	for (size_t i = part->items.start; i < part->items.end; i++) {
		const struct pm_call_path *path = &lines->paths->paths.items[i];

		if (!lines->weights[i].sides[0])
			continue;
		for (size_t level = 0; level < path->depth; level++) {
			pm_buffer_bytes(out, lines->paths->labels.items[path->labels[level]].name);
			pm_buffer_char(out, level + 1 < path->depth ? ';' : ' ');
		}
		pm_buffer_decimal(out, lines->weights[i].sides[0], 0, ' ');
		pm_buffer_char(out, '\n');
		PM_TRY(pm_text_part_spill(part));
	}
	return NULL;
}

static struct pm_error *write_folded(const struct pm_summary *summary, struct pm_output *output)
{
	PM_AUTO(pm_call_paths_free) struct pm_call_paths paths = {0};

	PM_TRY(pm_call_paths_build(summary->profile, PM_PATHS_FOLDED, &paths));
	PM_AUTO_FREE struct pm_path_weight *weights =
		pm_call_paths_weigh(&paths, summary, pm_summary_choose_event(summary, output));
	PM_TRY_ALLOC(weights);
	return pm_parallel_text_write(&(struct pm_parallel_text){
		summary->profile->pool, output, summary->monitor, paths.paths.count, LINES_IN_PART,
		put_lines, &(struct lines){&paths, weights}});
}

const struct pm_summary_format pm_folded_format = {
	.details = PM_PROFILE_CALLERS | PM_PROFILE_COMMS | PM_PROFILE_INLINES,
	.holds_one_event = true,
	.write = write_folded,
};
