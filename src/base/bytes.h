/* Unaligned loads and stores in either byte order, and views of bytes that someone else owns. */
#pragma once

#include <string.h>

#include "base/macros.h"

#define PM_HOST_IS_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

/* Bytes or text that need not end in NUL. */
struct pm_bytes {
	const uint8_t *data;
	size_t size;
};

/* The arguments of a "%.*s" conversion. */
#define PM_BYTES_FORMAT(bytes) (int)(bytes).size, (const char *)(bytes).data

static inline struct pm_bytes pm_bytes_of(const char *text)
{
	return (struct pm_bytes){(const uint8_t *)text, strlen(text)};
}

/* The text in a field of `size` bytes: up to its first NUL, or all of it. */
static inline struct pm_bytes pm_bytes_text(const void *field, size_t size)
{
	return (struct pm_bytes){field, size ? strnlen(field, size) : 0};
}

static inline bool pm_bytes_equal(struct pm_bytes a, struct pm_bytes b)
{
	return a.size == b.size && (!a.size || memcmp(a.data, b.data, a.size) == 0);
}

static inline bool pm_bytes_start_with(struct pm_bytes bytes, const char *prefix)
{
	size_t length = strlen(prefix);

	return bytes.size >= length && (!length || memcmp(bytes.data, prefix, length) == 0);
}

/* Defines pm_load16, pm_store16 and so on. `swap` says that the bytes are not in host order. */
#define PM_DEFINE_ACCESS(bits)                                                   \
	PM_INLINE uint##bits##_t pm_load##bits(const void *from, bool swap)      \
	{                                                                        \
		uint##bits##_t value;                                            \
		memcpy(&value, from, sizeof(value));                             \
		return swap ? __builtin_bswap##bits(value) : value;              \
	}                                                                        \
	PM_INLINE void pm_store##bits(void *to, uint##bits##_t value, bool swap) \
	{                                                                        \
		value = swap ? __builtin_bswap##bits(value) : value;             \
		memcpy(to, &value, sizeof(value));                               \
	}

PM_DEFINE_ACCESS(16)
PM_DEFINE_ACCESS(32)
PM_DEFINE_ACCESS(64)

/* Loads an integer of 1, 2, 4 or 8 bytes. */
PM_INLINE uint64_t pm_load_sized(const void *from, size_t size, bool swap)
{
	switch (size) {
	case 1:
		return *(const uint8_t *)from;
	case 2:
		return pm_load16(from, swap);
	case 4:
		return pm_load32(from, swap);
	default:
		return pm_load64(from, swap);
	}
}

/* Takes the low `bits` bits (1 to 64) as a signed number. */
PM_INLINE int64_t pm_sign_extend(uint64_t value, unsigned bits)
{
	return (int64_t)(value << (64 - bits)) >> (64 - bits);
}
