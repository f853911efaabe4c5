#include "sinks/text/site_cache.h"

#define FIRST_CAPACITY 1024
#define SLOTS_PER_TEXT 4 /* at least */

/* For all caches together, and at least for each. */
#define BUDGET (24 * PM_MIB)
#define LEAST_BUDGET (256 * PM_KIB)

static bool grow(struct pm_site_cache *cache)
{
	size_t capacity = cache->slots ? 2 * (cache->mask + 1) : FIRST_CAPACITY;
	struct pm_site_cache grown = *cache;

	grown.mask = capacity - 1;
	grown.slots = calloc(capacity, sizeof(*grown.slots));
	if (!grown.slots)
		return false;
	for (size_t i = 0; cache->slots && i <= cache->mask; i++)
		if (cache->slots[i])
			*pm_site_cache_probe(&grown, &cache->slots[i]->key) = cache->slots[i];
	free(cache->slots);
	*cache = grown;
	return true;
}

const struct pm_site_text *pm_site_cache_add(struct pm_site_cache *cache,
					     const struct pm_site *site, unsigned style,
					     const struct pm_buffer *text, uint32_t number)
{
	size_t size = sizeof(struct pm_site_text) + text->size + PM_BLOCK_SIZE;

	if (!cache->is_in_use)
		++*cache->users;
	cache->is_in_use = true;
	if (cache->size > LEAST_BUDGET && cache->size > BUDGET / *cache->users)
		pm_site_cache_free(cache);
	if (text->failed || (cache->count >= cache->mask / SLOTS_PER_TEXT && !grow(cache)))
		return NULL;
	struct pm_site_text *entry = pm_arena_alloc(&cache->arena, size);
	if (!entry)
		return NULL;
	memset(entry, 0, size);
	entry->key = pm_site_key(site, style);
	entry->size = text->size;
	entry->number = number;
	if (text->size)
		memcpy(entry->text, text->data, text->size);
	cache->count++;
	cache->size += size + SLOTS_PER_TEXT * sizeof(*cache->slots);
	return *pm_site_cache_probe(cache, &entry->key) = entry;
}

void pm_site_cache_free(struct pm_site_cache *cache)
{
	free(cache->slots);
	pm_arena_free(&cache->arena);
	*cache = (struct pm_site_cache){.users = cache->users, .is_in_use = cache->is_in_use};
}
