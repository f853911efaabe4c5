/*
 * Loops and sorts that a pool's threads share. The caller is no job of that pool. Results do not
 * depend on the number of threads.
 */
#pragma once

#include "base/pool.h"

/* Some consecutive items, and the thread that has them. */
struct pm_part {
	size_t start, end;
	unsigned worker;
};

typedef struct pm_error *pm_part_work(void *context, struct pm_part part);

/* A part of this many light items is worth a thread's while. */
#define PM_LIGHT_PART 4096

/* Calls `work` for parts of `part_size` items, started in order. After an error, none starts. */
struct pm_error *pm_parallel_for(struct pm_pool *pool, size_t count, size_t part_size,
				 pm_part_work *work, void *context);

/* As qsort_r(), but items that compare as equal may come in any order. */
struct pm_error *pm_parallel_sort(struct pm_pool *pool, void *items, size_t count, size_t item_size,
				  int (*compare)(const void *, const void *, void *),
				  void *context);
