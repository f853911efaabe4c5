/* The value of an expression, by C's rules. What C leaves undefined is 0. */
#include "sinks/tracepoint/expression.h"

static uint64_t divide(uint64_t left, uint64_t right, bool is_signed)
{
	if (!right)
		return 0;
	if (!is_signed)
		return left / right;
	return right == UINT64_MAX ? -left : (uint64_t)((int64_t)left / (int64_t)right);
}

static uint64_t shift_right(uint64_t value, uint64_t count, bool is_signed)
{
	if (count >= 64)
		return 0;
	return is_signed ? (uint64_t)((int64_t)value >> count) : value >> count;
}

static bool is_less(uint64_t left, uint64_t right, bool is_signed)
{
	return is_signed ? (int64_t)left < (int64_t)right : left < right;
}

static uint64_t apply(enum pm_operation operation, uint64_t left, uint64_t right, bool is_signed)
{
	switch (operation) {
	case PM_OP_MULTIPLY:
		return left * right;
	case PM_OP_DIVIDE:
		return divide(left, right, is_signed);
	case PM_OP_REMAINDER:
		return right ? left - divide(left, right, is_signed) * right : 0;
	case PM_OP_ADD:
		return left + right;
	case PM_OP_SUBTRACT:
		return left - right;
	case PM_OP_BIT_AND:
		return left & right;
	case PM_OP_BIT_XOR:
		return left ^ right;
	case PM_OP_BIT_OR:
		return left | right;
	case PM_OP_SHIFT_LEFT:
		return right < 64 ? left << right : 0;
	case PM_OP_SHIFT_RIGHT:
		return shift_right(left, right, is_signed);
	case PM_OP_LESS:
		return is_less(left, right, is_signed);
	case PM_OP_LESS_EQUAL:
		return !is_less(right, left, is_signed);
	case PM_OP_GREATER:
		return is_less(right, left, is_signed);
	case PM_OP_GREATER_EQUAL:
		return !is_less(left, right, is_signed);
	case PM_OP_EQUAL:
		return left == right;
	case PM_OP_NOT_EQUAL:
		return left != right;
	case PM_OP_AND:
		return left && right;
	default:
		return left || right;
	}
}

static uint64_t operand(const struct pm_expression *node, size_t index, struct pm_bytes raw)
{
	return pm_expression_value(node->operands[index], raw);
}

static uint64_t compute(const struct pm_expression *node, struct pm_bytes raw)
{
	switch (node->operation) {
	case PM_OP_NUMBER:
		return node->number;
	case PM_OP_FIELD:
		return pm_field_number(node->field, raw);
	case PM_OP_FIELD_LENGTH:
		return pm_field_bytes(node->field, raw).size;
	case PM_OP_ELEMENT: {
		uint64_t index = operand(node, 0, raw);

		return pm_field_element(node->field, pm_field_bytes(node->field, raw),
					PM_MIN(index, UINT16_MAX));
	}
	case PM_OP_CAST:
		return operand(node, 0, raw);
	case PM_OP_CHOICE:
		return operand(node, operand(node, 0, raw) ? 1 : 2, raw);
	case PM_OP_NOT:
		return !operand(node, 0, raw);
	case PM_OP_COMPLEMENT:
		return ~operand(node, 0, raw);
	case PM_OP_NEGATE:
		return -operand(node, 0, raw);
	case PM_OP_MULTIPLY ... PM_OP_OR:
		return apply(node->operation,
			     pm_integer_convert(operand(node, 0, raw), node->operand_type),
			     pm_integer_convert(operand(node, 1, raw), node->operand_type),
			     node->operand_type.is_signed);
	default:
		return 0;
	}
}

uint64_t pm_expression_compute(const struct pm_expression *expression, struct pm_bytes raw)
{
	return pm_integer_convert(compute(expression, raw), expression->type);
}
