/* Addresses as hex, eight digits at a time and without a branch: they are most of the text. */
#pragma once

#include "base/bytes.h"

#define PM_ADDRESS_WIDTH 16

/* Eight digits, the first in the top byte. */
PM_INLINE uint64_t pm_hex_digits(uint32_t value)
{
	const uint64_t ones = UINT64_C(0x0101010101010101);
	uint64_t nibbles = value;

	nibbles = (nibbles | nibbles << 16) & UINT64_C(0x0000ffff0000ffff);
	nibbles = (nibbles | nibbles << 8) & UINT64_C(0x00ff00ff00ff00ff);
	nibbles = (nibbles | nibbles << 4) & 15 * ones;
	uint64_t is_letter = (nibbles + 6 * ones) >> 4 & ones;
	return nibbles + '0' * ones + is_letter * ('a' - '9' - 1);
}

/* Always fills PM_ADDRESS_WIDTH bytes, but returns the end of the digits that count. */
PM_INLINE uint8_t *pm_put_address(uint8_t *out, uint64_t address)
{
	unsigned zeros = __builtin_clzll(address | 1) / 4;

	address <<= 4 * zeros;
	pm_store64(out, pm_hex_digits(address >> 32), !PM_HOST_IS_BIG_ENDIAN);
	pm_store64(out + 8, pm_hex_digits(address), !PM_HOST_IS_BIG_ENDIAN);
	return out + PM_ADDRESS_WIDTH - zeros;
}

/* Right-aligned in PM_ADDRESS_WIDTH columns. It needs room for twice as many bytes. */
PM_INLINE uint8_t *pm_put_address_column(uint8_t *out, uint64_t address)
{
	memset(out, ' ', PM_ADDRESS_WIDTH);
	return pm_put_address(out + __builtin_clzll(address | 1) / 4, address);
}
