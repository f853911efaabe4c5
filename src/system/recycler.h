/* Items of one size, reused once they are given back and freed together. All zeros is empty. */
#pragma once

#include "base/arena.h"

struct pm_recycler {
	void *spare; /* each starts with a pointer to the next */
	struct pm_arena arena;
};

/* Zeros, or NULL. */
PM_INLINE void *pm_recycler_take(struct pm_recycler *recycler, size_t size)
{
	void *item = recycler->spare;

	if (item)
		memcpy(&recycler->spare, item, sizeof(void *));
	else
		item = pm_arena_alloc(&recycler->arena, size);
	return item ? memset(item, 0, size) : NULL;
}

static inline void pm_recycler_give(struct pm_recycler *recycler, void *item)
{
	memcpy(item, &recycler->spare, sizeof(void *));
	recycler->spare = item;
}

static inline void pm_recycler_free(struct pm_recycler *recycler)
{
	pm_arena_free(&recycler->arena);
	recycler->spare = NULL;
}
