/* The inside of a plan: plan.c makes it, and text.c and pointer.c run it. */
#pragma once

#include "sinks/text/put.h"
#include "sinks/tracepoint/expression.h"
#include "sinks/tracepoint/text.h"

/* A larger width or precision of a number is taken as this. */
#define PM_TRACE_WIDTH_LIMIT 256

enum pm_conversion_flag {
	PM_CONVERT_LEFT = 1 << 0,
	PM_CONVERT_PLUS = 1 << 1,
	PM_CONVERT_BLANK = 1 << 2,
	PM_CONVERT_ALTERNATE = 1 << 3,
	PM_CONVERT_ZEROS = 1 << 4,
};

/* A width or a precision: a number, or else an argument. */
struct pm_trace_size {
	int number; /* negative if there is none */
	const struct pm_expression *argument;
};

/* Most conversions are one of these, which need no general treatment. */
enum pm_trace_shortcut {
	PM_SHORTCUT_NONE,
	PM_SHORTCUT_DECIMAL, /* of a fixed field, at most padded with zeros */
	PM_SHORTCUT_HEX,
	PM_SHORTCUT_TEXT, /* of an array, as it is */
};

/* Literal text, then one of printf's conversions. */
struct pm_trace_step {
	struct pm_bytes literal; /* PM_BLOCK_SIZE bytes can be read past its end */
	char conversion;	 /* 0 after the last literal */
	uint8_t flags;
	struct pm_integer_type type;
	struct pm_trace_size width, precision;
	char extension[8]; /* the letters after %p */
	const struct pm_expression *argument;
	enum pm_trace_shortcut shortcut;
	struct pm_field field; /* the shortcut's; an element of an array is a field of its own */
};

struct pm_trace_plan {
	const struct pm_tracepoint *tracepoint;
	const struct pm_table *strings;
	const struct pm_trace_step *steps; /* NULL if the format is not understood */
	size_t step_count;
	const struct pm_trace_step **step_by_field; /* NULL for a field that has none */
};

/* The %p conversions that show what is pointed to: addresses, UUIDs and bytes. */
void pm_trace_print_pointee(const char *extension, struct pm_bytes bytes, bool swap,
			    struct pm_buffer *out);

/* Two hex digits for each byte, with the separator between them. */
void pm_trace_print_bytes(struct pm_bytes bytes, struct pm_bytes separator, struct pm_buffer *out);

/* A mask stored in longs: as hex in groups of 32 bits, or as a list such as "0,2-3". */
void pm_trace_print_bitmask(struct pm_bytes mask, const struct pm_tracing_data *tracing,
			    struct pm_buffer *out);
void pm_trace_print_bit_list(struct pm_bytes mask, const struct pm_tracing_data *tracing,
			     struct pm_buffer *out);
