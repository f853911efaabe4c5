#include "base/vector.h"

#include <string.h>

bool pm_vector_grow(void *items_pointer, size_t *capacity, size_t wanted, size_t item_size)
{
	size_t grown = PM_MAX(wanted, *capacity + *capacity / 2 + 4);
	void *items;

	memcpy(&items, items_pointer, sizeof(items));
	items = reallocarray(items, grown, item_size);
	if (!items)
		return false;
	memcpy(items_pointer, &items, sizeof(items));
	*capacity = grown;
	return true;
}
