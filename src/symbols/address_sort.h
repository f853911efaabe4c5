/* A radix sort, since qsort() would take most of the time that loading a symbol table does. */
#pragma once

#include "base/bytes.h"

PM_INLINE void pm_sort_by_byte(const uint8_t *from, uint8_t *to, size_t count, size_t item_size,
			       unsigned shift)
{
	const uint8_t *end = from + count * item_size;
	size_t next[256] = {0};
	size_t total = 0;

	for (const uint8_t *item = from; item < end; item += item_size)
		next[pm_load64(item, false) >> shift & 255]++;
	for (size_t byte = 0; byte < 256; byte++) {
		total += next[byte];
		next[byte] = total - next[byte];
	}
	for (const uint8_t *item = from; item < end; item += item_size)
		memcpy(to + next[pm_load64(item, false) >> shift & 255]++ * item_size, item,
		       item_size);
}

/* Each item starts with a 64-bit address. Equal ones keep their order. False means no memory. */
PM_INLINE bool pm_sort_by_address(void *items, size_t count, size_t item_size)
{
	uint8_t *from = items;
	uint64_t varying = 0;
	bool is_sorted = true;

	for (size_t i = 1; i < count; i++) {
		uint64_t address = pm_load64(from + i * item_size, false);
		uint64_t previous = pm_load64(from + (i - 1) * item_size, false);

		varying |= address ^ previous;
		is_sorted &= previous <= address;
	}
	if (is_sorted)
		return true;

	PM_AUTO_FREE uint8_t *spare = malloc(count * item_size);
	uint8_t *to = spare;

	if (!spare)
		return false;
	for (unsigned shift = 0; shift < 64; shift += 8) {
		if (varying >> shift & 255) {
			pm_sort_by_byte(from, to, count, item_size, shift);
			PM_SWAP(from, to);
		}
	}
	if (from != items)
		memcpy(items, from, count * item_size);
	return true;
}
