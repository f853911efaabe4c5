/* An arena for each of a pool's threads. */
#pragma once

#include "base/arena.h"
#include "base/pool.h"

/* All zeros is empty. */
struct pm_worker_arenas {
	struct pm_worker_arena {
		struct pm_arena arena;
		PM_CACHE_PADDING;
	} * items;
	unsigned count;
};

static inline struct pm_error *pm_worker_arenas_init(struct pm_worker_arenas *arenas,
						     const struct pm_pool *pool)
{
	PM_TRY_ALLOC(arenas->items = calloc(pm_pool_threads(pool), sizeof(*arenas->items)));
	arenas->count = pm_pool_threads(pool);
	return NULL;
}

/* As pm_arena_alloc(). */
static inline void *pm_worker_alloc(const struct pm_worker_arenas *arenas, unsigned worker,
				    size_t size)
{
	return pm_arena_alloc(&arenas->items[worker].arena, size);
}

static inline void pm_worker_arenas_free(struct pm_worker_arenas *arenas)
{
	while (arenas->count)
		pm_arena_free(&arenas->items[--arenas->count].arena);
	free(PM_TAKE(arenas->items));
}
