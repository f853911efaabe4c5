/* The blank-separated fields of symbol lists in text. */
#pragma once

#include "base/cursor.h"

PM_INLINE bool pm_is_blank(uint8_t character)
{
	return character == ' ' || character == '\t';
}

PM_INLINE void pm_text_skip_blanks(struct pm_cursor *line)
{
	while (line->at < line->end && pm_is_blank(*line->at))
		line->at++;
}

/* The rest of the line, without the blanks around it. */
PM_INLINE struct pm_bytes pm_text_rest(struct pm_cursor *line)
{
	pm_text_skip_blanks(line);
	while (line->end > line->at && pm_is_blank(line->end[-1]))
		line->end--;
	return pm_cursor_rest(line);
}

/* Eight digits at once, as the kernel prints them. False if there is anything else. */
PM_INLINE bool pm_text_eight_hex(const uint8_t *text, uint32_t *value)
{
	const uint64_t ones = UINT64_C(0x0101010101010101);
	uint64_t word = pm_load64(text, !PM_HOST_IS_BIG_ENDIAN);
	uint64_t nibbles = ((word & 15 * ones) + (word >> 6 & ones) * 9) & 15 * ones;
	uint64_t is_letter = (nibbles + 6 * ones) >> 4 & ones;

	if (word != nibbles + '0' * ones + is_letter * ('a' - '9' - 1))
		return false;
	nibbles = (nibbles | nibbles >> 4) & UINT64_C(0x00ff00ff00ff00ff);
	nibbles = (nibbles | nibbles >> 8) & UINT64_C(0x0000ffff0000ffff);
	*value = nibbles | nibbles >> 16;
	return true;
}

/* Reads a hex number of up to 16 digits, with or without "0x", that a blank follows. */
PM_INLINE bool pm_text_hex(struct pm_cursor *line, uint64_t *value)
{
	/* Each is one more than the digit's value. */
	static const uint8_t digits[256] = {
		['0'] = 1, 2,  3,  4,  5,  6,	       7,  8,  9,  10, ['a'] = 11,
		12,	   13, 14, 15, 16, ['A'] = 11, 12, 13, 14, 15, 16,
	};

	pm_text_skip_blanks(line);
	if (pm_cursor_left(line) > 2 && line->at[0] == '0' && (line->at[1] | 0x20) == 'x')
		line->at += 2;

	const uint8_t *start = line->at, *at = start;
	uint64_t number = 0;

	for (uint32_t eight; line->end - at >= 8 && pm_text_eight_hex(at, &eight); at += 8)
		number = number << 32 | eight;
	for (; at < line->end && digits[*at]; at++)
		number = number << 4 | (digits[*at] - 1);
	line->at = at;
	*value = number;
	return at > start && at - start <= 16 && at < line->end && pm_is_blank(*at);
}
