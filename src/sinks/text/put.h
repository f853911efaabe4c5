/*
 * Numbers and short texts, written a word or a block at a time with hardly a branch. Each function
 * returns the end of its text, and may write up to PM_BLOCK_SIZE bytes past that.
 */
#pragma once

#include "base/number.h"

#define PM_BLOCK_SIZE 32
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

/* Lower case, without "0x". */
PM_INLINE uint8_t *pm_put_address(uint8_t *out, uint64_t address)
{
	unsigned zeros = __builtin_clzll(address | 1) / 4;

	address <<= 4 * zeros;
	pm_store64(out, pm_hex_digits(address >> 32), !PM_HOST_IS_BIG_ENDIAN);
	if (zeros < 8)
		pm_store64(out + 8, pm_hex_digits(address), !PM_HOST_IS_BIG_ENDIAN);
	return out + PM_ADDRESS_WIDTH - zeros;
}

/* Right-aligned in PM_ADDRESS_WIDTH columns. It needs room for twice as many bytes. */
PM_INLINE uint8_t *pm_put_address_column(uint8_t *out, uint64_t address)
{
	memset(out, ' ', PM_ADDRESS_WIDTH);
	return pm_put_address(out + __builtin_clzll(address | 1) / 4, address);
}

/* With zeros before it up to `width`, which is at most 16. */
PM_INLINE uint8_t *pm_put_padded_hex(uint8_t *out, uint64_t value, unsigned width)
{
	unsigned length = PM_ADDRESS_WIDTH - __builtin_clzll(value | 1) / 4;

	memset(out, '0', PM_ADDRESS_WIDTH);
	return pm_put_address(out + (PM_MAX(width, length) - length), value);
}

/* Eight digits of a number below 10^8, as values and with the first in the lowest byte. */
PM_INLINE uint64_t pm_decimal_digits(uint32_t value)
{
	uint64_t quads = value / 10000 | (uint64_t)(value % 10000) << 32;
	uint64_t hundreds = quads * 10486 >> 20 & UINT64_C(0x0000007f0000007f);
	uint64_t pairs = hundreds | (quads - 100 * hundreds) << 16;
	uint64_t tens = pairs * 103 >> 10 & UINT64_C(0x000f000f000f000f);

	return tens | (pairs - 10 * tens) << 8;
}

/* With zeros before it up to `width`. */
PM_INLINE uint8_t *pm_put_padded_decimal(uint8_t *out, uint64_t value, unsigned width)
{
	if (value >= 100000000 || width > 8)
		return pm_put_decimal(out, value, width, '0');
	uint64_t digits = pm_decimal_digits(value);
	unsigned zeros = __builtin_ctzll(digits | PM_BIT(64 - 8 * PM_MAX(width, 1))) / 8;
	pm_store64(out, (digits + UINT64_C(0x3030303030303030)) >> 8 * zeros,
		   PM_HOST_IS_BIG_ENDIAN);
	return out + 8 - zeros;
}

/* Quicker than a call for a line or two. It reads past the end of the text as it writes. */
PM_INLINE uint8_t *pm_put_in_blocks(uint8_t *out, struct pm_bytes text)
{
	size_t i = 0;

	do
		memcpy(out + i, text.data + i, PM_BLOCK_SIZE);
	while ((i += PM_BLOCK_SIZE) < text.size);
	return out + text.size;
}
