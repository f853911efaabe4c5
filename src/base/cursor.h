/*
 * The checked reader of untrusted bytes. A read past the end gives zeros or nothing and sets
 * `overrun`, which stays set, so a parser checks once, after a whole structure.
 */
#pragma once

#include "base/bytes.h"

struct pm_cursor {
	const uint8_t *at;
	const uint8_t *end;
	bool swap;
	bool overrun;
};

PM_INLINE struct pm_cursor pm_cursor_over(struct pm_bytes bytes, bool swap)
{
	const uint8_t *start = bytes.data ? bytes.data : (const uint8_t *)"";

	return (struct pm_cursor){.at = start, .end = start + bytes.size, .swap = swap};
}

PM_INLINE size_t pm_cursor_left(const struct pm_cursor *cursor)
{
	return cursor->end - cursor->at;
}

/* Checks that `count` items of `item_size` bytes or more can follow. Gives `count`, or 0. */
PM_INLINE size_t pm_cursor_bound(struct pm_cursor *cursor, uint64_t count, size_t item_size)
{
	uint64_t size;

	if (PM_LIKELY(!__builtin_mul_overflow(count, item_size, &size) &&
		      size <= pm_cursor_left(cursor)))
		return count;
	cursor->overrun = true;
	cursor->at = cursor->end;
	return 0;
}

PM_INLINE struct pm_bytes pm_cursor_array(struct pm_cursor *cursor, uint64_t count,
					  size_t item_size)
{
	size_t size = pm_cursor_bound(cursor, count, item_size) * item_size;

	cursor->at += size;
	return (struct pm_bytes){cursor->at - size, size};
}

PM_INLINE struct pm_bytes pm_cursor_bytes(struct pm_cursor *cursor, uint64_t size)
{
	return pm_cursor_array(cursor, size, 1);
}

PM_INLINE struct pm_bytes pm_cursor_rest(struct pm_cursor *cursor)
{
	return pm_cursor_bytes(cursor, pm_cursor_left(cursor));
}

/* Reads an integer of 1, 2, 4 or 8 bytes. */
PM_INLINE uint64_t pm_cursor_integer(struct pm_cursor *cursor, size_t size)
{
	if (!pm_cursor_bound(cursor, 1, size))
		return 0;
	cursor->at += size;
	return pm_load_sized(cursor->at - size, size, cursor->swap);
}

PM_INLINE uint8_t pm_cursor_u8(struct pm_cursor *cursor)
{
	return pm_cursor_integer(cursor, 1);
}

PM_INLINE uint16_t pm_cursor_u16(struct pm_cursor *cursor)
{
	return pm_cursor_integer(cursor, 2);
}

PM_INLINE uint32_t pm_cursor_u32(struct pm_cursor *cursor)
{
	return pm_cursor_integer(cursor, 4);
}

PM_INLINE uint64_t pm_cursor_u64(struct pm_cursor *cursor)
{
	return pm_cursor_integer(cursor, 8);
}

/* Reads the text in a field of `size` bytes. */
PM_INLINE struct pm_bytes pm_cursor_text(struct pm_cursor *cursor, uint64_t size)
{
	struct pm_bytes field = pm_cursor_bytes(cursor, size);

	return pm_bytes_text(field.data, field.size);
}

/* Reads text and the NUL that must end it. */
static inline struct pm_bytes pm_cursor_string(struct pm_cursor *cursor)
{
	return pm_cursor_text(cursor, pm_bytes_text(cursor->at, pm_cursor_left(cursor)).size + 1);
}

/* Reads a line of text, without its LF or CRLF. The last line needs neither. */
static inline struct pm_bytes pm_cursor_line(struct pm_cursor *cursor)
{
	const uint8_t *newline = memchr(cursor->at, '\n', pm_cursor_left(cursor));
	struct pm_bytes line = {cursor->at, (newline ? newline : cursor->end) - cursor->at};

	cursor->at = newline ? newline + 1 : cursor->end;
	if (line.size && line.data[line.size - 1] == '\r')
		line.size--;
	return line;
}
