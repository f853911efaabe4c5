#include "base/worker_arenas.h"
#include "sinks/profile/profile.h"

#define TRUNKS_IN_PART 512

struct classifier {
	const struct pm_profile *profile;
	const uint32_t *thread_classes, *location_classes;
	struct pm_worker_arenas arenas;
	struct pm_trunk **translated; /* by trunk: a copy with classes for indexes */
	struct pm_distinct trunks;
};

static void free_classifier(struct classifier *self)
{
	pm_worker_arenas_free(&self->arenas);
	free(self->translated);
	pm_distinct_free(&self->trunks);
}

static struct pm_error *translate_trunks(void *context, struct pm_part part)
{
	const struct classifier *self = context;

	for (size_t i = part.start; i < part.end; i++) {
		const struct pm_trunk *trunk = self->profile->trunks.items[i];
		struct pm_trunk *copy = self->translated[i] =
			pm_worker_alloc(&self->arenas, part.worker, pm_trunk_bytes(trunk).size);

		PM_TRY_ALLOC(copy);
		*copy = *trunk;
		copy->thread = self->thread_classes[trunk->thread];
		for (size_t level = 0; level < trunk->caller_count; level++)
			copy->callers[level] = self->location_classes[trunk->callers[level]];
	}
	return NULL;
}

static struct pm_bytes trunk_key(const void *context, size_t item,
				 PM_UNUSED struct pm_key_room *room)
{
	return pm_trunk_bytes(((const struct classifier *)context)->translated[item]);
}

static struct pm_bytes stack_key(const void *context, size_t item, struct pm_key_room *room)
{
	const struct classifier *self = context;
	const struct pm_profile_stack *stack = &self->profile->stacks.items[item];

	return PM_KEY(room, pm_pair_key(self->trunks.classes[stack->trunk],
					self->location_classes[stack->leaf]));
}

struct pm_error *pm_profile_classify_stacks(const struct pm_profile *profile,
					    const uint32_t *thread_classes,
					    const uint32_t *location_classes,
					    struct pm_distinct *stacks)
{
	PM_AUTO(free_classifier)
	struct classifier self = {.profile = profile,
				  .thread_classes = thread_classes,
				  .location_classes = location_classes};
	size_t count = profile->trunks.count;

	PM_TRY(pm_worker_arenas_init(&self.arenas, profile->pool));
	PM_TRY_ALLOC(self.translated = calloc(count + 1, sizeof(*self.translated)));
	PM_TRY(pm_parallel_for(profile->pool, count, TRUNKS_IN_PART, translate_trunks, &self));
	PM_TRY(pm_distinct_find(profile->pool, count, trunk_key, &self, &self.trunks));
	pm_worker_arenas_free(&self.arenas);
	return pm_distinct_find(profile->pool, profile->stacks.count, stack_key, &self, stacks);
}
