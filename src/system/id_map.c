#include "system/id_map.h"

static struct pm_id_page *add_page(struct pm_id_map *map, uint64_t number)
{
	struct pm_id_page *page = pm_recycler_take(&map->memory, sizeof(*page));
	union pm_table_value *slot = page ? pm_table_add(&map->pages, number) : NULL;

	return slot ? slot->pointer = page : NULL;
}

bool pm_id_map_set(struct pm_id_map *map, uint64_t id, void *pointer)
{
	struct pm_id_page *page = pm_table_pointer(&map->pages, id / PM_ID_PAGE_SIZE)
					  ?: add_page(map, id / PM_ID_PAGE_SIZE);

	if (!page)
		return false;
	page->count += !page->pointers[id % PM_ID_PAGE_SIZE];
	page->pointers[id % PM_ID_PAGE_SIZE] = pointer;
	return true;
}

void pm_id_map_remove(struct pm_id_map *map, uint64_t id)
{
	struct pm_id_page *page = pm_table_find(&map->pages, id / PM_ID_PAGE_SIZE)->pointer;

	page->pointers[id % PM_ID_PAGE_SIZE] = NULL;
	if (--page->count)
		return;
	pm_table_remove(&map->pages, id / PM_ID_PAGE_SIZE);
	pm_recycler_give(&map->memory, page);
}

void pm_id_map_visit(const struct pm_id_map *map, void (*visit)(void *pointer))
{
	const struct pm_table_entry *entry;

	for (size_t position = 0; (entry = pm_table_next(&map->pages, &position));) {
		const struct pm_id_page *page = entry->value.pointer;

		for (size_t i = 0; i < PM_ID_PAGE_SIZE; i++)
			if (page->pointers[i])
				visit(page->pointers[i]);
	}
}

void pm_id_map_free(struct pm_id_map *map)
{
	pm_table_free(&map->pages);
	pm_recycler_free(&map->memory);
}
