/*
 * Growable bytes, for building output. All zeros is empty. When memory runs out, appends do
 * nothing and `failed` stays set, so a writer checks once, with pm_buffer_check().
 */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

struct pm_buffer {
	uint8_t *data;
	size_t size;
	size_t capacity;
	bool failed;
};

bool pm_buffer_grow(struct pm_buffer *buffer, size_t extra);
void pm_buffer_free(struct pm_buffer *buffer);
PM_PRINTF(2) void pm_buffer_printf(struct pm_buffer *buffer, const char *format, ...);

/* The contents with a NUL after them that `size` does not count; "" if memory ran out. */
const char *pm_buffer_string(struct pm_buffer *buffer);

/* Room for `extra` more bytes, or NULL. Fill some of it, then call pm_buffer_advance(). */
PM_INLINE uint8_t *pm_buffer_reserve(struct pm_buffer *buffer, size_t extra)
{
	if (PM_UNLIKELY(extra >= buffer->capacity - buffer->size) && !pm_buffer_grow(buffer, extra))
		return NULL;
	return buffer->data + buffer->size;
}

PM_INLINE void pm_buffer_advance(struct pm_buffer *buffer, const uint8_t *end)
{
	buffer->size = end - buffer->data;
}

PM_INLINE void pm_buffer_append(struct pm_buffer *buffer, const void *data, size_t size)
{
	uint8_t *out = pm_buffer_reserve(buffer, size);

	if (out && size) {
		memcpy(out, data, size);
		buffer->size += size;
	}
}

PM_INLINE void pm_buffer_bytes(struct pm_buffer *buffer, struct pm_bytes bytes)
{
	pm_buffer_append(buffer, bytes.data, bytes.size);
}

PM_INLINE void pm_buffer_text(struct pm_buffer *buffer, const char *text)
{
	pm_buffer_append(buffer, text, strlen(text));
}

PM_INLINE void pm_buffer_char(struct pm_buffer *buffer, char character)
{
	pm_buffer_append(buffer, &character, 1);
}

PM_INLINE void pm_buffer_fill(struct pm_buffer *buffer, int byte, size_t count)
{
	uint8_t *out = pm_buffer_reserve(buffer, count);

	if (out) {
		memset(out, byte, count);
		buffer->size += count;
	}
}

/* Defines pm_buffer_u16 and so on, which append a binary integer. */
#define PM_DEFINE_BUFFER_INTEGER(bits)                                                   \
	PM_INLINE void pm_buffer_u##bits(struct pm_buffer *buffer, uint##bits##_t value, \
					 bool swap)                                      \
	{                                                                                \
		pm_store##bits(&value, value, swap);                                     \
		pm_buffer_append(buffer, &value, sizeof(value));                         \
	}

PM_DEFINE_BUFFER_INTEGER(16)
PM_DEFINE_BUFFER_INTEGER(32)
PM_DEFINE_BUFFER_INTEGER(64)

static inline struct pm_bytes pm_buffer_view(const struct pm_buffer *buffer)
{
	return (struct pm_bytes){buffer->data, buffer->size};
}

static inline struct pm_error *pm_buffer_check(const struct pm_buffer *buffer)
{
	return buffer->failed ? pm_error_no_memory() : NULL;
}
