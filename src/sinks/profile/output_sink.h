/* A sink that reads no records, and writes one file from what an earlier sink has gathered. */
#pragma once

#include "base/output.h"
#include "pipeline/pipeline.h"

typedef struct pm_error *pm_output_writer(const void *source, struct pm_output *output);

struct pm_destination {
	const char *path;
	enum pm_existing existing;
	bool is_binary; /* so it must not be a terminal */
	/* An empty file is filled, not replaced, since the program that made it holds it open. */
	bool fills_empty_file;
};

/* The file is opened at once, so that a bad path fails before the work. `source` must last. */
struct pm_error *pm_output_sink_plan(struct pm_plan *plan, pm_output_writer *write,
				     const void *source, const struct pm_destination *destination);
