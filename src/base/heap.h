/* A binary heap in a vector, with the first item at the top. */
#pragma once

#include "base/vector.h"

/* Defines `name##_insert` and `name##_replace_top`, given `bool precedes(type *, type *)`. */
#define PM_DEFINE_HEAP(name, type, precedes)                                                      \
	/* There is room for one more than `count`, which the caller then raises. */              \
	PM_INLINE void name##_insert(__typeof__(type) *items, size_t count, type added)           \
	{                                                                                         \
		size_t hole = count;                                                              \
                                                                                                  \
		for (; hole && precedes(&added, &items[(hole - 1) / 2]); hole = (hole - 1) / 2)   \
			items[hole] = items[(hole - 1) / 2];                                      \
		items[hole] = added;                                                              \
	}                                                                                         \
                                                                                                  \
	/* To remove the top, lower the count and pass the item that was last. */                 \
	PM_INLINE void name##_replace_top(__typeof__(type) *items, size_t count, type moved)      \
	{                                                                                         \
		size_t hole = 0;                                                                  \
                                                                                                  \
		for (size_t child = 1; child < count; hole = child, child = 2 * hole + 1) {       \
			child += child + 1 < count && precedes(&items[child + 1], &items[child]); \
			if (precedes(&moved, &items[child]))                                      \
				break;                                                            \
			items[hole] = items[child];                                               \
		}                                                                                 \
		items[hole] = moved;                                                              \
	}
