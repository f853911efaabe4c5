/* Sorts the items of a list into classes of equal keys, on all of a pool's threads. */
#pragma once

#include "base/bytes.h"
#include "base/parallel.h"

/* Classes count from 0 in order of first appearance, as the atoms of an interner would. */
struct pm_distinct {
	uint32_t *classes; /* by item */
	uint32_t *firsts;  /* by class: its first item */
	size_t count;	   /* of classes */
};

struct pm_key_room {
	uint64_t words[24];
};

/* Gives an item's key, which it may build in the room. It is called on any thread, and often. */
typedef struct pm_bytes pm_key_of(const void *context, size_t item, struct pm_key_room *room);

/* For a context that is an array of struct pm_bytes. */
pm_key_of pm_key_in_array;

/* `distinct` starts as zeros, and needs pm_distinct_free() even after a failure. */
struct pm_error *pm_distinct_find(struct pm_pool *pool, size_t count, pm_key_of *key_of,
				  const void *context, struct pm_distinct *distinct);
void pm_distinct_free(struct pm_distinct *distinct);

/* A key of some 64-bit numbers. */
#define PM_KEY(room, ...)                                                                \
	({                                                                               \
		const uint64_t words_[] = {__VA_ARGS__};                                 \
		(struct pm_bytes){memcpy(room, words_, sizeof(words_)), sizeof(words_)}; \
	})

PM_INLINE uint64_t pm_pair_key(uint32_t first, uint32_t second)
{
	return (uint64_t)first << 32 | second;
}
