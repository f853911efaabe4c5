/* The C expressions in a tracepoint's print format, as trees with their constants folded. */
#pragma once

#include "format/tracepoint.h"

/* Bounds the recursion of the parser and of everything that walks a tree. */
#define PM_EXPRESSION_DEPTH_LIMIT 128

enum pm_operation {
	/* Numbers. */
	PM_OP_NUMBER,
	PM_OP_NAME, /* an enumerator or a variable that the kernel did not expand: 0 */
	PM_OP_FIELD,
	PM_OP_FIELD_LENGTH,
	PM_OP_ELEMENT, /* of `field`, at operand 0 */
	PM_OP_CAST,
	PM_OP_CHOICE,
	PM_OP_NOT,
	PM_OP_COMPLEMENT,
	PM_OP_NEGATE,
	PM_OP_MULTIPLY,
	PM_OP_DIVIDE,
	PM_OP_REMAINDER,
	PM_OP_ADD,
	PM_OP_SUBTRACT,
	PM_OP_BIT_AND,
	PM_OP_BIT_XOR,
	PM_OP_BIT_OR,
	PM_OP_SHIFT_LEFT,
	PM_OP_SHIFT_RIGHT,
	PM_OP_LESS,
	PM_OP_LESS_EQUAL,
	PM_OP_GREATER,
	PM_OP_GREATER_EQUAL,
	PM_OP_EQUAL,
	PM_OP_NOT_EQUAL,
	PM_OP_AND,
	PM_OP_OR,

	/* Text; as numbers they are 0. */
	PM_OP_STRING,
	PM_OP_FLAGS,	/* operand 0, named by `labels` that are joined with `text` */
	PM_OP_SYMBOLIC, /* operand 0, named by one of `labels` */
	PM_OP_HEX,	/* operand 0 bytes of `field`, joined with `text` */
	PM_OP_ARRAY,	/* operand 0 elements of `field`, each of operand 1 bytes */
	PM_OP_BITMASK,
	PM_OP_CPUMASK,
};

struct pm_integer_type {
	uint8_t size;
	bool is_signed;
};

struct pm_label {
	uint64_t value; /* as its type has it */
	uint64_t bits;	/* without sign extension */
	struct pm_bytes text;
};

struct pm_expression {
	enum pm_operation operation;
	struct pm_integer_type type;
	struct pm_integer_type operand_type; /* what both sides of an operator are converted to */
	unsigned depth;
	const struct pm_expression *operands[3];
	const struct pm_field *field;
	uint64_t number;
	struct pm_bytes text; /* with C's escapes replaced */
	const struct pm_label *labels;
	size_t label_count;
};

struct pm_arguments {
	const struct pm_expression **items; /* the format string is the first */
	size_t count;			    /* 0 if the text is not understood */
};

/* Parses the tracepoint's print format into `arena`. The only error is a lack of memory. */
struct pm_error *pm_print_format_parse(const struct pm_tracepoint *tracepoint,
				       struct pm_arena *arena, struct pm_arguments *arguments);

uint64_t pm_expression_compute(const struct pm_expression *expression, struct pm_bytes raw);

/* The value for a sample's raw data, sign-extended if its type is signed. */
PM_INLINE uint64_t pm_expression_value(const struct pm_expression *expression, struct pm_bytes raw)
{
	return expression->operation == PM_OP_FIELD ? pm_field_number(expression->field, raw)
						    : pm_expression_compute(expression, raw);
}

PM_INLINE uint64_t pm_integer_convert(uint64_t value, struct pm_integer_type type)
{
	unsigned spare = 64 - 8 * type.size;

	return type.is_signed ? (uint64_t)pm_sign_extend(value, 64 - spare)
			      : value << spare >> spare;
}

PM_INLINE uint64_t pm_integer_bits(uint64_t value, struct pm_integer_type type)
{
	return pm_integer_convert(value, (struct pm_integer_type){type.size, false});
}

static inline const struct pm_expression *pm_expression_uncast(const struct pm_expression *node)
{
	while (node->operation == PM_OP_CAST)
		node = node->operands[0];
	return node;
}
