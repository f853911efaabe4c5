#include "base/table.h"

static bool grow(struct pm_table *table)
{
	struct pm_table grown = *table;

	grown.capacity = table->capacity ? 2 * table->capacity : 16;
	grown.entries = calloc(grown.capacity, sizeof(*grown.entries));
	if (!grown.entries)
		return false;
	for (size_t i = 0; i < table->capacity; i++)
		if (table->entries[i].key)
			*pm_table_probe(&grown, table->entries[i].key) = table->entries[i];
	free(table->entries);
	*table = grown;
	return true;
}

union pm_table_value *pm_table_add(struct pm_table *table, uint64_t key)
{
	union pm_table_value *found = pm_table_find(table, key);

	if (found)
		return found;
	if (table->count >= table->capacity / 2 && !grow(table))
		return NULL;
	struct pm_table_entry *entry = key ? pm_table_probe(table, key) : &table->zero;
	*entry = (struct pm_table_entry){.key = key};
	table->has_zero |= !key;
	table->count++;
	return &entry->value;
}

void pm_table_remove(struct pm_table *table, uint64_t key)
{
	if (!pm_table_find(table, key))
		return;
	table->count--;
	if (!key) {
		table->has_zero = false;
		return;
	}
	/* Later entries of the cluster move up, so that no probe stops early at the hole. */
	size_t mask = table->capacity - 1;
	size_t hole = pm_table_probe(table, key) - table->entries;
	for (size_t slot = (hole + 1) & mask; table->entries[slot].key; slot = (slot + 1) & mask) {
		size_t home = pm_hash_word(table->entries[slot].key);

		if (((slot - home) & mask) >= ((slot - hole) & mask)) {
			table->entries[hole] = table->entries[slot];
			hole = slot;
		}
	}
	table->entries[hole].key = 0;
}

struct pm_table_entry *pm_table_next(const struct pm_table *table, size_t *position)
{
	while (*position < table->capacity)
		if (table->entries[(*position)++].key)
			return &table->entries[*position - 1];
	if ((*position)++ == table->capacity && table->has_zero)
		return (struct pm_table_entry *)&table->zero;
	return NULL;
}

bool pm_table_copy(const struct pm_table *table, struct pm_table *copy)
{
	struct pm_table_entry *entries = NULL;

	if (table->capacity) {
		entries = reallocarray(NULL, table->capacity, sizeof(*entries));
		if (!entries)
			return false;
		memcpy(entries, table->entries, table->capacity * sizeof(*entries));
	}
	*copy = *table;
	copy->entries = entries;
	return true;
}

void pm_table_clear(struct pm_table *table)
{
	if (table->count)
		memset(table->entries, 0, table->capacity * sizeof(*table->entries));
	table->count = 0;
	table->has_zero = false;
}

void pm_table_free(struct pm_table *table)
{
	free(table->entries);
	*table = (struct pm_table){0};
}
