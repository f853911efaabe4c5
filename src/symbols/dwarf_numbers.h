/* DWARF's numbers of variable length. Bits past the 64th are dropped. */
#pragma once

#include "base/cursor.h"

PM_INLINE uint64_t pm_cursor_leb128(struct pm_cursor *cursor, bool is_signed)
{
	uint64_t value = 0;
	unsigned bits = 0;
	uint8_t byte;

	do {
		byte = pm_cursor_u8(cursor);
		if (bits < 64) {
			value |= (uint64_t)(byte & 0x7f) << bits;
			bits += 7;
		}
	} while (byte & 0x80);
	return is_signed && bits < 64 ? (uint64_t)pm_sign_extend(value, bits) : value;
}

static inline uint64_t pm_cursor_uleb128(struct pm_cursor *cursor)
{
	return pm_cursor_leb128(cursor, false);
}

/* In two's complement, so that sums and products wrap. */
static inline uint64_t pm_cursor_sleb128(struct pm_cursor *cursor)
{
	return pm_cursor_leb128(cursor, true);
}

/* An integer of 1, 2, 4 or 8 bytes, likewise. */
static inline uint64_t pm_cursor_signed(struct pm_cursor *cursor, size_t size)
{
	return pm_sign_extend(pm_cursor_integer(cursor, size), 8 * size);
}
