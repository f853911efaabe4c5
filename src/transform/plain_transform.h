/* For a transform that has no options and no totals of its own. */
#pragma once

#include "pipeline/pipeline.h"

/* A `destroy` for a transform that is at the start of one allocation. */
static inline void pm_transform_free(struct pm_transform *transform)
{
	free(transform);
}

static inline struct pm_error *pm_plan_add_plain_transform(struct pm_plan *plan,
							   struct pm_transform settings)
{
	struct pm_transform *transform = malloc(sizeof(*transform));

	PM_TRY_ALLOC(transform);
	*transform = settings;
	transform->destroy = pm_transform_free;
	return pm_plan_add_transform(plan, transform);
}
