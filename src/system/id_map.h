/*
 * Pointers by pid or tid. The kernel hands ids out in sequence, so neighbours share a page, where a
 * hash table of a million tasks would miss the cache at each fork. All zeros is empty.
 */
#pragma once

#include "base/table.h"
#include "system/recycler.h"

#define PM_ID_PAGE_SIZE 32

struct pm_id_page {
	void *pointers[PM_ID_PAGE_SIZE];
	size_t count; /* of those that are set */
};

struct pm_id_map {
	struct pm_table pages;
	struct pm_recycler memory;
};

/* NULL if there is none. */
PM_INLINE void *pm_id_map_get(const struct pm_id_map *map, uint64_t id)
{
	const struct pm_id_page *page = pm_table_pointer(&map->pages, id / PM_ID_PAGE_SIZE);

	return page ? page->pointers[id % PM_ID_PAGE_SIZE] : NULL;
}

/* The pointer is not NULL. False means no memory. */
bool pm_id_map_set(struct pm_id_map *map, uint64_t id, void *pointer);

/* For an id that is there. */
void pm_id_map_remove(struct pm_id_map *map, uint64_t id);

/* Calls `visit` for each pointer, in no useful order. */
void pm_id_map_visit(const struct pm_id_map *map, void (*visit)(void *pointer));

void pm_id_map_free(struct pm_id_map *map);
