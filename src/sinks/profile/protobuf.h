/* The little of the protocol buffer encoding that profile.proto needs. */
#pragma once

#include "base/buffer.h"

#define PM_PROTO_VARINT_MAX 10

PM_INLINE uint8_t *pm_put_varint(uint8_t *out, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*out++ = value | 0x80;
	*out++ = value;
	return out;
}

PM_INLINE void pm_proto_varint(struct pm_buffer *buffer, uint64_t value)
{
	uint8_t *out = pm_buffer_reserve(buffer, PM_PROTO_VARINT_MAX);

	if (out)
		pm_buffer_advance(buffer, pm_put_varint(out, value));
}

/* Zero is the default, and is left out. */
static inline void pm_proto_number(struct pm_buffer *buffer, unsigned field, uint64_t value)
{
	if (!value)
		return;
	pm_proto_varint(buffer, field << 3);
	pm_proto_varint(buffer, value);
}

static inline void pm_proto_bytes(struct pm_buffer *buffer, unsigned field, struct pm_bytes bytes)
{
	pm_proto_varint(buffer, field << 3 | 2);
	pm_proto_varint(buffer, bytes.size);
	pm_buffer_bytes(buffer, bytes);
}

/* Moves a message or a packed list into a field, and leaves `part` empty. */
static inline void pm_proto_nest(struct pm_buffer *buffer, unsigned field, struct pm_buffer *part)
{
	pm_proto_bytes(buffer, field, pm_buffer_view(part));
	buffer->failed |= part->failed;
	part->size = 0;
}
