/* A sink that reads no records, and writes one file from what an earlier sink has gathered. */
#pragma once

#include "base/output.h"
#include "pipeline/pipeline.h"

struct pm_output_format {
	struct pm_error *(*write)(const void *source, struct pm_output *output);
	bool is_binary; /* so it must not go to a terminal */
};

/* The file is opened at once, so that a bad path fails before the work. `source` must last. */
struct pm_error *pm_output_sink_plan(struct pm_plan *plan, const struct pm_output_format *format,
				     const void *source, const char *path,
				     enum pm_existing existing);
