/* One thread's finished text for each place in a binary. It starts again when it is full. */
#pragma once

#include <stdatomic.h>

#include "base/arena.h"
#include "base/hash.h"
#include "sinks/text/put.h"
#include "symbols/resolver.h"

struct pm_site_key {
	const struct pm_binary *binary;
	uint64_t offset;
	uint32_t variant;
};

struct pm_site_text {
	struct pm_site_key key;
	uint32_t size;
	uint32_t number; /* the caller's to use */
	uint8_t text[];	 /* PM_BLOCK_SIZE bytes can be read past its end */
};

/* All zeros but `users` is empty. */
struct pm_site_cache {
	const struct pm_site_text **slots;
	size_t mask;
	size_t count;
	size_t size;	    /* of all texts and their slots */
	atomic_uint *users; /* the count of the caches in use, which share a budget */
	bool is_in_use;
	struct pm_arena arena;
};

/* `style` tells apart the ways in which a caller shows a site. */
PM_INLINE struct pm_site_key pm_site_key(const struct pm_site *site, unsigned style)
{
	return (struct pm_site_key){.binary = site->binary,
				    .offset = site->binary ? site->offset : 0,
				    .variant = 2 * style + site->is_return};
}

PM_INLINE size_t pm_site_hash(const struct pm_site_key *key)
{
	return pm_hash_word((uintptr_t)key->binary + (key->offset << 8) + key->variant);
}

/* The slot that holds the key, or the free one where it would go. */
PM_INLINE const struct pm_site_text **pm_site_cache_probe(const struct pm_site_cache *cache,
							  const struct pm_site_key *key)
{
	for (size_t i = pm_site_hash(key);; i++) {
		const struct pm_site_text *text = cache->slots[i & cache->mask];

		if (!text || (text->key.offset == key->offset && text->key.binary == key->binary &&
			      text->key.variant == key->variant))
			return &cache->slots[i & cache->mask];
	}
}

/* The text, which is valid until the next one is added, or NULL. */
PM_INLINE const struct pm_site_text *pm_site_cache_find(const struct pm_site_cache *cache,
							const struct pm_site *site, unsigned style)
{
	struct pm_site_key key = pm_site_key(site, style);

	return cache->slots ? *pm_site_cache_probe(cache, &key) : NULL;
}

/* Whether the texts are too many for the processor's own cache, so that prefetching pays. */
PM_INLINE bool pm_site_cache_is_large(const struct pm_site_cache *cache)
{
	return cache->size > PM_MIB;
}

/* Starts to fetch what a look-up in a large cache will read. */
PM_INLINE void pm_site_cache_prefetch(const struct pm_site_cache *cache, const struct pm_site *site,
				      unsigned style)
{
	struct pm_site_key key = pm_site_key(site, style);
	uintptr_t text = (uintptr_t)cache->slots[pm_site_hash(&key) & cache->mask];

	__builtin_prefetch((const void *)text);
	__builtin_prefetch((const void *)(text + 64));
}

/* For a site that is not there. NULL means no memory, as does a buffer that has failed. */
const struct pm_site_text *pm_site_cache_add(struct pm_site_cache *cache,
					     const struct pm_site *site, unsigned style,
					     const struct pm_buffer *text, uint32_t number);

void pm_site_cache_free(struct pm_site_cache *cache);

PM_INLINE uint8_t *pm_site_text_put(uint8_t *out, const struct pm_site_text *text)
{
	return pm_put_in_blocks(out, (struct pm_bytes){text->text, text->size});
}
