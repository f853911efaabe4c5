/* The DWARF expressions of call-frame information: for PLTs, signal frames and realigned stacks. */
#include <dwarf.h>

#include "symbols/dwarf_numbers.h"
#include "symbols/unwinder.h"

#define DEPTH_LIMIT 16

struct machine {
	struct pm_unwinder *unwinder;
	struct pm_cursor code;
	uint64_t stack[DEPTH_LIMIT];
	size_t depth;
	bool failed; /* stays set */
};

static void push(struct machine *machine, uint64_t value)
{
	if (machine->unwinder->architecture->word_size == 4)
		value = (uint32_t)value;
	if (machine->depth < DEPTH_LIMIT)
		machine->stack[machine->depth++] = value;
	else
		machine->failed = true;
}

static uint64_t peek(struct machine *machine, uint64_t distance)
{
	machine->failed |= distance >= machine->depth;
	return machine->failed ? 0 : machine->stack[machine->depth - 1 - distance];
}

static uint64_t pop(struct machine *machine)
{
	uint64_t value = peek(machine, 0);

	machine->depth -= !machine->failed;
	return value;
}

static void push_register(struct machine *machine, uint64_t number, uint64_t offset)
{
	uint64_t value = 0;

	machine->failed |= !pm_unwinder_register(machine->unwinder, number, &value);
	push(machine, value + offset);
}

static void run_binary(struct machine *machine, unsigned operation)
{
	unsigned bits = 8 * machine->unwinder->architecture->word_size;
	uint64_t right = pop(machine), left = pop(machine);
	int order = PM_COMPARE(pm_sign_extend(left, bits), pm_sign_extend(right, bits));

	switch (operation) {
	case DW_OP_and:
		return push(machine, left & right);
	case DW_OP_or:
		return push(machine, left | right);
	case DW_OP_xor:
		return push(machine, left ^ right);
	case DW_OP_plus:
		return push(machine, left + right);
	case DW_OP_minus:
		return push(machine, left - right);
	case DW_OP_mul:
		return push(machine, left * right);
	case DW_OP_shl:
		return push(machine, right < bits ? left << right : 0);
	case DW_OP_shr:
		return push(machine, right < bits ? left >> right : 0);
	case DW_OP_eq:
		return push(machine, order == 0);
	case DW_OP_ne:
		return push(machine, order != 0);
	case DW_OP_lt:
		return push(machine, order < 0);
	case DW_OP_le:
		return push(machine, order <= 0);
	case DW_OP_gt:
		return push(machine, order > 0);
	case DW_OP_ge:
		return push(machine, order >= 0);
	case DW_OP_swap:
		push(machine, right);
		return push(machine, left);
	default:
		machine->failed = true;
	}
}

/* The operations go from one byte to eight, each without a sign and then with one. */
static void push_constant(struct machine *machine, unsigned rank)
{
	size_t size = (size_t)1 << rank / 2;

	push(machine, rank % 2 ? pm_cursor_signed(&machine->code, size)
			       : pm_cursor_integer(&machine->code, size));
}

static void run(struct machine *machine, uint8_t operation)
{
	struct pm_cursor *code = &machine->code;
	uint64_t value = 0;

	switch (operation) {
	case DW_OP_nop:
		return;
	case DW_OP_lit0 ... DW_OP_lit31:
		return push(machine, operation - DW_OP_lit0);
	case DW_OP_const1u ... DW_OP_const8s:
		return push_constant(machine, operation - DW_OP_const1u);
	case DW_OP_constu:
	case DW_OP_consts:
		return push(machine, pm_cursor_leb128(code, operation == DW_OP_consts));
	case DW_OP_breg0 ... DW_OP_breg31:
		return push_register(machine, operation - DW_OP_breg0, pm_cursor_sleb128(code));
	case DW_OP_bregx:
		value = pm_cursor_uleb128(code);
		return push_register(machine, value, pm_cursor_sleb128(code));
	case DW_OP_deref:
		machine->failed |= !pm_unwinder_load(machine->unwinder, pop(machine), &value);
		return push(machine, value);
	case DW_OP_plus_uconst:
		return push(machine, pop(machine) + pm_cursor_uleb128(code));
	case DW_OP_neg:
		return push(machine, -pop(machine));
	case DW_OP_not:
		return push(machine, ~pop(machine));
	case DW_OP_dup:
		return push(machine, peek(machine, 0));
	case DW_OP_over:
		return push(machine, peek(machine, 1));
	case DW_OP_pick:
		return push(machine, peek(machine, pm_cursor_u8(code)));
	case DW_OP_drop:
		pop(machine);
		return;
	default:
		return run_binary(machine, operation);
	}
}

bool pm_unwinder_evaluate(struct pm_unwinder *unwinder, struct pm_bytes expression, uint64_t cfa,
			  uint64_t *result)
{
	struct machine machine = {.unwinder = unwinder,
				  .code = pm_cursor_over(expression, unwinder->swap)};

	push(&machine, cfa);
	while (pm_cursor_left(&machine.code) && !machine.failed)
		run(&machine, pm_cursor_u8(&machine.code));
	*result = pop(&machine);
	return !machine.failed && !machine.code.overrun;
}
