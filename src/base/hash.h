/* Hashes for in-memory tables. They are the same on every host and in every run. */
#pragma once

#include "base/bytes.h"

PM_INLINE uint64_t pm_hash_word(uint64_t word)
{
	word = (word ^ word >> 32) * UINT64_C(0x9e3779b97f4a7c15);
	return word ^ word >> 32;
}

PM_INLINE uint64_t pm_hash_combine(uint64_t hash, uint64_t word)
{
	return pm_hash_word(hash + word + 1);
}

static inline uint64_t pm_hash_bytes(uint64_t hash, struct pm_bytes bytes)
{
	uint64_t tail = bytes.size;
	size_t i = 0;

	for (; i + 8 <= bytes.size; i += 8)
		hash = pm_hash_combine(hash, pm_load64(bytes.data + i, PM_HOST_IS_BIG_ENDIAN));
	for (; i < bytes.size; i++)
		tail = tail << 8 | bytes.data[i];
	return pm_hash_combine(hash, tail);
}
