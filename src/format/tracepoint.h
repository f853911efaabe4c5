/* Tracing data: the formats that say what the raw bytes of a tracepoint's sample mean. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/table.h"

enum pm_field_place {
	PM_FIELD_FIXED,
	PM_FIELD_TO_END,   /* an array without a size, which fills the rest of the data */
	PM_FIELD_DATA_LOC, /* the field holds an offset and a length */
	PM_FIELD_REL_LOC,  /* the same, counted from the field's end */
};

struct pm_field {
	const char *name;
	const char *type; /* of one element, without __data_loc or brackets: "unsigned long" */
	uint32_t offset;
	uint32_t size;
	uint8_t element_size; /* 1, 2, 4 or 8; a field of another size is an array of bytes */
	enum pm_field_place place;
	bool is_array;
	bool is_text; /* an array of char */
	bool is_signed;
	bool is_address; /* a pointer or an unsigned long, which perf shows in hex */
	bool swap;
};

struct pm_tracepoint {
	const struct pm_tracing_data *tracing;
	uint64_t id; /* the attr's config */
	const char *system;
	const char *name;
	const char *print_format; /* what follows "print fmt: ", or "" */
	const struct pm_field *fields;
	size_t field_count;
	size_t common_count; /* the first fields, which every tracepoint has */
};

struct pm_tracing_data {
	bool swap;
	uint8_t long_size;
	/* Text that points into the bytes that were parsed. */
	struct pm_bytes kallsyms, printk_formats, saved_comms;
	struct pm_table by_id;
	struct pm_arena arena;
};

/* `tracing` starts as zeros, or holds earlier formats to add to. */
struct pm_error *pm_tracing_data_parse(struct pm_bytes bytes, struct pm_tracing_data *tracing);
void pm_tracing_data_free(struct pm_tracing_data *tracing);

const struct pm_field *pm_tracepoint_field(const struct pm_tracepoint *tracepoint,
					   const char *name);

/* A field's bytes in a sample's raw data, cut to what is there. */
PM_INLINE struct pm_bytes pm_field_bytes(const struct pm_field *field, struct pm_bytes raw)
{
	size_t offset = field->offset;
	size_t size = field->place == PM_FIELD_TO_END ? raw.size : field->size;

	if (field->place >= PM_FIELD_DATA_LOC) {
		uint32_t location =
			offset + 4 <= raw.size ? pm_load32(raw.data + offset, field->swap) : 0;

		offset = (location & 0xffff) + (field->place == PM_FIELD_REL_LOC ? offset + 4 : 0);
		size = location >> 16;
	}
	if (offset >= raw.size)
		return (struct pm_bytes){(const uint8_t *)"", 0};
	return (struct pm_bytes){raw.data + offset, PM_MIN(size, raw.size - offset)};
}

/* An element of those bytes, sign-extended if it is signed; 0 if it is not there. */
PM_INLINE uint64_t pm_field_element(const struct pm_field *field, struct pm_bytes bytes,
				    size_t index)
{
	size_t size = field->element_size;

	if (index >= bytes.size || (index + 1) * size > bytes.size)
		return 0;
	uint64_t value = pm_load_sized(bytes.data + index * size, size, field->swap);
	return field->is_signed ? (uint64_t)pm_sign_extend(value, 8 * size) : value;
}

PM_INLINE uint64_t pm_field_number(const struct pm_field *field, struct pm_bytes raw)
{
	return pm_field_element(field, pm_field_bytes(field, raw), 0);
}
