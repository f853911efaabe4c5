/* Numbers as text, for paths too hot for printf. */
#pragma once

#include "base/buffer.h"

/* The most bytes that a pm_put_ function writes when `width` is smaller. */
#define PM_NUMBER_MAX 24

/* Each writes at `out`, right-aligned in `width` with `pad`, and returns the end. */
PM_INLINE uint8_t *pm_put_padding(uint8_t *out, unsigned length, unsigned width, char pad)
{
	for (; length < width; length++)
		*out++ = pad;
	return out;
}

PM_INLINE unsigned pm_decimal_length(uint64_t value)
{
	extern const uint64_t pm_powers_of_ten[20];
	unsigned estimate =
		(64 - __builtin_clzll(value | 1)) * 1233 >> 12; /* 1233/4096 = log10(2) */

	return estimate + ((value | 1) >= pm_powers_of_ten[estimate]);
}

PM_INLINE uint8_t *pm_put_decimal(uint8_t *out, uint64_t value, unsigned width, char pad)
{
	extern const char pm_digit_pairs[201];
	unsigned length = pm_decimal_length(value);
	uint8_t *end = pm_put_padding(out, length, width, pad) + length;

	for (out = end; value >= 100; value /= 100)
		memcpy(out -= 2, &pm_digit_pairs[value % 100 * 2], 2);
	if (value >= 10)
		memcpy(out - 2, &pm_digit_pairs[value * 2], 2);
	else
		out[-1] = '0' + value;
	return end;
}

PM_INLINE uint8_t *pm_put_signed(uint8_t *out, int64_t value, unsigned width)
{
	if (value >= 0)
		return pm_put_decimal(out, value, width, ' ');
	out = pm_put_padding(out, pm_decimal_length(-(uint64_t)value) + 1, width, ' ');
	*out++ = '-';
	return pm_put_decimal(out, -(uint64_t)value, 0, ' ');
}

/* Lower case, without "0x". */
PM_INLINE uint8_t *pm_put_hex(uint8_t *out, uint64_t value, unsigned width, char pad)
{
	unsigned length = (67 - __builtin_clzll(value | 1)) / 4;

	out = pm_put_padding(out, length, width, pad);
	for (unsigned i = length; i-- > 0; value >>= 4)
		out[i] = "0123456789abcdef"[value & 15];
	return out + length;
}

static inline void pm_buffer_decimal(struct pm_buffer *buffer, uint64_t value, unsigned width,
				     char pad)
{
	uint8_t *out = pm_buffer_reserve(buffer, PM_NUMBER_MAX + width);

	if (out)
		pm_buffer_advance(buffer, pm_put_decimal(out, value, width, pad));
}

static inline void pm_buffer_signed(struct pm_buffer *buffer, int64_t value, unsigned width)
{
	uint8_t *out = pm_buffer_reserve(buffer, PM_NUMBER_MAX + width);

	if (out)
		pm_buffer_advance(buffer, pm_put_signed(out, value, width));
}

static inline void pm_buffer_hex(struct pm_buffer *buffer, uint64_t value, unsigned width, char pad)
{
	uint8_t *out = pm_buffer_reserve(buffer, PM_NUMBER_MAX + width);

	if (out)
		pm_buffer_advance(buffer, pm_put_hex(out, value, width, pad));
}

/* Two hex digits for each byte, as in a build id. */
void pm_buffer_hex_bytes(struct pm_buffer *buffer, struct pm_bytes bytes);
