/* A growable array of any type. All zeros is empty. Growing moves the items. */
#pragma once

#include "base/macros.h"

#define PM_VECTOR(type)                  \
	struct {                         \
		__typeof__(type) *items; \
		size_t count;            \
		size_t capacity;         \
	}

/* The macros that grow a vector give false when memory runs out, and leave it as it was. */
#define pm_vector_reserve(vector, wanted)                                \
	(PM_LIKELY((vector)->items && (wanted) <= (vector)->capacity) || \
	 pm_vector_grow(&(vector)->items, &(vector)->capacity, wanted, sizeof(*(vector)->items)))

#define pm_vector_push(vector, ...)                        \
	(pm_vector_reserve(vector, (vector)->count + 1) && \
	 ((vector)->items[(vector)->count] = (__VA_ARGS__), ++(vector)->count))

#define pm_vector_last(vector) (&(vector)->items[(vector)->count - 1])

/* Loops with `item` pointing at each item. */
#define pm_vector_each(item, vector)              \
	for (__auto_type(item) = (vector)->items; \
	     (item) && (item) < (vector)->items + (vector)->count; (item)++)

#define pm_vector_sort(vector, compare)                                                       \
	((vector)->count                                                                      \
		 ? qsort((vector)->items, (vector)->count, sizeof(*(vector)->items), compare) \
		 : (void)0)

#define pm_vector_swap(a, b)                           \
	do {                                           \
		PM_SWAP((a)->items, (b)->items);       \
		PM_SWAP((a)->count, (b)->count);       \
		PM_SWAP((a)->capacity, (b)->capacity); \
	} while (0)

#define pm_vector_free(vector) \
	(free((vector)->items), (vector)->items = NULL, (vector)->count = (vector)->capacity = 0)

bool pm_vector_grow(void *items_pointer, size_t *capacity, size_t wanted, size_t item_size);
