#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/vector.h"

bool pm_buffer_grow(struct pm_buffer *buffer, size_t extra)
{
	if (extra < PTRDIFF_MAX - buffer->size &&
	    pm_vector_grow(&buffer->data, &buffer->capacity, buffer->size + extra + 1, 1))
		return true;
	buffer->failed = true;
	return false;
}

void pm_buffer_free(struct pm_buffer *buffer)
{
	free(buffer->data);
	*buffer = (struct pm_buffer){0};
}

void pm_buffer_printf(struct pm_buffer *buffer, const char *format, ...)
{
	for (size_t wanted = 64; pm_buffer_reserve(buffer, wanted);) {
		size_t room = buffer->capacity - buffer->size;
		va_list arguments;

		va_start(arguments, format);
		wanted = vsnprintf((char *)buffer->data + buffer->size, room, format, arguments);
		va_end(arguments);
		if (wanted < room) {
			buffer->size += wanted;
			return;
		}
	}
}

const char *pm_buffer_string(struct pm_buffer *buffer)
{
	uint8_t *end = pm_buffer_reserve(buffer, 1);

	if (!end)
		return "";
	*end = '\0';
	return (const char *)buffer->data;
}
