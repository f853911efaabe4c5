/* A hash table from any 64-bit key to a number or a pointer. All zeros is empty. */
#pragma once

#include "base/hash.h"

union pm_table_value {
	uint64_t number;
	void *pointer;
};

struct pm_table_entry {
	uint64_t key;
	union pm_table_value value;
};

struct pm_table {
	struct pm_table_entry *entries; /* open addressing; key 0 marks a free entry */
	size_t capacity;		/* a power of two */
	size_t count;
	bool has_zero; /* key 0 lives apart */
	struct pm_table_entry zero;
};

/* The entry that holds `key`, which is not 0, or the free one where it would go. */
PM_INLINE struct pm_table_entry *pm_table_probe(const struct pm_table *table, uint64_t key)
{
	for (size_t slot = pm_hash_word(key);; slot++) {
		struct pm_table_entry *entry = &table->entries[slot & (table->capacity - 1)];

		if (entry->key == key || !entry->key)
			return entry;
	}
}

/* The key's value, or NULL. The pointer holds until the table next changes. */
PM_INLINE union pm_table_value *pm_table_find(const struct pm_table *table, uint64_t key)
{
	if (!key)
		return table->has_zero ? (union pm_table_value *)&table->zero.value : NULL;
	if (!table->capacity)
		return NULL;
	struct pm_table_entry *entry = pm_table_probe(table, key);
	return entry->key ? &entry->value : NULL;
}

/* The pointer stored under the key, or NULL. */
PM_INLINE void *pm_table_pointer(const struct pm_table *table, uint64_t key)
{
	union pm_table_value *value = pm_table_find(table, key);

	return value ? value->pointer : NULL;
}

/* As pm_table_find(), but a missing key is added with a zero value. NULL means no memory. */
union pm_table_value *pm_table_add(struct pm_table *table, uint64_t key);

void pm_table_remove(struct pm_table *table, uint64_t key);

/* Visits the entries in no useful order. Start with *position = 0; NULL is the end. */
struct pm_table_entry *pm_table_next(const struct pm_table *table, size_t *position);

/* Fills an empty table. False means no memory. */
bool pm_table_copy(const struct pm_table *table, struct pm_table *copy);

void pm_table_clear(struct pm_table *table);
void pm_table_free(struct pm_table *table);
