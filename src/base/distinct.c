/* The threads fill one table without a lock. Each entry ends as the first item of a key. */
#include "base/distinct.h"

#include <stdatomic.h>

#include "base/hash.h"

#define ITEM_LIMIT (UINT32_MAX / 2)
#define EMPTY UINT64_MAX
#define PREFETCH_DISTANCE 16

struct search {
	pm_key_of *key_of;
	const void *context;
	_Atomic uint64_t *entries; /* a hash above an item */
	size_t capacity;
	uint32_t *by_item; /* in turn: its hash, its entry, its key's first item, its class */
};

static struct pm_error *clear_entries(void *context, struct pm_part part)
{
	struct search *search = context;

	for (size_t i = part.start; i < part.end; i++)
		atomic_store_explicit(&search->entries[i], EMPTY, memory_order_relaxed);
	return NULL;
}

PM_INLINE size_t home_of(const struct search *search, uint64_t hash)
{
	return hash * search->capacity >> 32;
}

static bool have_same_key(const struct search *search, uint32_t item, uint32_t other)
{
	struct pm_key_room room, other_room;

	return pm_bytes_equal(search->key_of(search->context, item, &room),
			      search->key_of(search->context, other, &other_room));
}

/* Gives the entry of the item's key. An entry that is taken keeps its key. */
static size_t insert(const struct search *search, uint32_t item, uint64_t hash)
{
	uint64_t own = hash << 32 | item;

	for (size_t at = home_of(search, hash);; at = at + 1 < search->capacity ? at + 1 : 0) {
		_Atomic uint64_t *entry = &search->entries[at];
		uint64_t seen = *entry;

		if (seen == EMPTY && atomic_compare_exchange_strong(entry, &seen, own))
			return at;
		if (seen >> 32 != hash || !have_same_key(search, item, seen))
			continue;
		while (own < seen && !atomic_compare_exchange_weak(entry, &seen, own))
			continue;
		return at;
	}
}

static struct pm_error *insert_items(void *context, struct pm_part part)
{
	const struct search *search = context;
	uint32_t *by_item = search->by_item;
	struct pm_key_room room;

	for (size_t i = part.start; i < part.end; i++)
		by_item[i] = pm_hash_bytes(0, search->key_of(search->context, i, &room));
	for (size_t i = part.start; i < part.end; i++) {
		if (i + PREFETCH_DISTANCE < part.end)
			pm_prefetch(
				(void *)&search
					->entries[home_of(search, by_item[i + PREFETCH_DISTANCE])],
				0);
		by_item[i] = insert(search, i, by_item[i]);
	}
	return NULL;
}

static struct pm_error *read_firsts(void *context, struct pm_part part)
{
	const struct search *search = context;

	for (size_t i = part.start; i < part.end; i++)
		search->by_item[i] = search->entries[search->by_item[i]];
	return NULL;
}

/* It has no branch, since no processor could predict it. */
static size_t number_classes(uint32_t *by_item, size_t count, uint32_t *firsts)
{
	uint32_t classes = 0;

	for (size_t i = 0; i < count; i++) {
		uint32_t first = by_item[i];

		firsts[classes] = i;
		by_item[i] = classes;
		by_item[i] = by_item[first];
		classes += first == i;
	}
	return classes;
}

struct pm_error *pm_distinct_find(struct pm_pool *pool, size_t count, pm_key_of *key_of,
				  const void *context, struct pm_distinct *distinct)
{
	if (count > ITEM_LIMIT)
		return pm_error_new(PM_ERROR_UNSUPPORTED, "there are over 2^31 distinct items");

	struct search search = {key_of, context, .capacity = count + count / 2 + 1};
	PM_AUTO_FREE void *entries = reallocarray(NULL, search.capacity, sizeof(*search.entries));

	search.entries = entries;
	search.by_item = distinct->classes = reallocarray(NULL, count + 1, sizeof(uint32_t));
	PM_TRY_ALLOC(entries && search.by_item);
	PM_TRY(pm_parallel_for(pool, search.capacity, 16 * PM_LIGHT_PART, clear_entries, &search));
	PM_TRY(pm_parallel_for(pool, count, PM_LIGHT_PART, insert_items, &search));
	PM_TRY(pm_parallel_for(pool, count, 4 * PM_LIGHT_PART, read_firsts, &search));
	/* The table's pages are at hand, where new ones would have to be faulted in. */
	distinct->count = number_classes(distinct->classes, count, entries);
	distinct->firsts = reallocarray(entries, distinct->count + 1, sizeof(uint32_t));
	PM_TRY_ALLOC(distinct->firsts);
	entries = NULL;
	return NULL;
}

void pm_distinct_free(struct pm_distinct *distinct)
{
	free(distinct->classes);
	free(distinct->firsts);
	*distinct = (struct pm_distinct){0};
}

struct pm_bytes pm_key_in_array(const void *keys, size_t item, PM_UNUSED struct pm_key_room *room)
{
	return ((const struct pm_bytes *)keys)[item];
}
