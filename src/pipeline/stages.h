/* The serial half of a pipeline, for a caller that pulls batches itself. */
#pragma once

#include "pipeline/pipeline.h"

struct pm_stages {
	struct pm_run run;
	struct pm_stage *last;
	struct pm_stage *preparer; /* the one stage whose prepare() may be called, or NULL */
};

/* `stages` must not move, and needs pm_stages_close() even after a failure. */
struct pm_error *pm_stages_open(struct pm_stages *stages, const struct pm_plan *plan,
				struct pm_reader *reader);

/* As a stage's next(), with the file and the offset in errors. */
struct pm_error *pm_stages_next(struct pm_stages *stages, struct pm_batch *batch);

/* Batches that came from the stages must be cleared first. */
void pm_stages_close(struct pm_stages *stages);
