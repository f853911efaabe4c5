#include "symbols/unwind_rule.h"

#include <dwarf.h>

#include "symbols/dwarf_numbers.h"

#define REMEMBERED_LIMIT 16 /* compilers remember one row at a time */
#define SHORT_OPERAND 0x3f  /* the bits that three of the instructions have for their operand */

const struct pm_unwind_rule pm_no_unwind_rule;

/* A row of the table that the instructions describe. */
struct row {
	struct pm_value_rule cfa;
	struct pm_value_rule registers[PM_UNWIND_REGISTERS];
};

/* Damage counts as an overrun of the instructions. */
struct machine {
	const struct pm_call_frame *frame;
	struct pm_cursor instructions;
	uint64_t address;
	struct row row, initial;
	struct row *remembered;
	size_t depth;
};

static struct pm_value_rule with_operand(struct machine *machine, enum pm_value_place place,
					 uint64_t operand)
{
	machine->instructions.overrun |= (int64_t)operand != (int32_t)operand;
	return (struct pm_value_rule){.operand = (int32_t)operand, .place = place};
}

static struct pm_value_rule in_register(struct machine *machine, uint64_t source, uint64_t offset)
{
	struct pm_value_rule rule = with_operand(machine, PM_VALUE_IN_REGISTER, offset);

	rule.source = PM_MIN(source, PM_UNWIND_REGISTERS); /* whose value is never known */
	return rule;
}

static struct pm_value_rule read_expression(struct machine *machine, enum pm_value_place place)
{
	struct pm_cursor *instructions = &machine->instructions;
	struct pm_bytes expression = pm_cursor_bytes(instructions, pm_cursor_uleb128(instructions));
	struct pm_value_rule rule = with_operand(machine, place, expression.size);

	rule.expression = expression.data;
	return rule;
}

static uint64_t read_factored(struct machine *machine, bool is_signed)
{
	return pm_cursor_leb128(&machine->instructions, is_signed) * machine->frame->data_factor;
}

/* What an instruction says of a register, whose number has been read. */
static struct pm_value_rule read_rule(struct machine *machine, uint8_t code, uint64_t number)
{
	switch (code) {
	case DW_CFA_offset_extended:
	case DW_CFA_offset_extended_sf:
		return with_operand(machine, PM_VALUE_AT_OFFSET,
				    read_factored(machine, code == DW_CFA_offset_extended_sf));
	case DW_CFA_GNU_negative_offset_extended:
		return with_operand(machine, PM_VALUE_AT_OFFSET, -read_factored(machine, false));
	case DW_CFA_val_offset:
	case DW_CFA_val_offset_sf:
		return with_operand(machine, PM_VALUE_IS_OFFSET,
				    read_factored(machine, code == DW_CFA_val_offset_sf));
	case DW_CFA_register:
		return in_register(machine, pm_cursor_uleb128(&machine->instructions), 0);
	case DW_CFA_expression:
		return read_expression(machine, PM_VALUE_AT_EXPRESSION);
	case DW_CFA_val_expression:
		return read_expression(machine, PM_VALUE_IS_EXPRESSION);
	case DW_CFA_restore_extended:
		return machine->initial.registers[number % PM_UNWIND_REGISTERS];
	case DW_CFA_undefined:
		return (struct pm_value_rule){.place = PM_VALUE_UNDEFINED};
	default:
		machine->instructions.overrun |= code != DW_CFA_same_value;
		return (struct pm_value_rule){.place = PM_VALUE_UNCHANGED};
	}
}

/* Unwinding has no use for the higher registers, such as vectors. */
static void change_register(struct machine *machine, uint8_t code, uint64_t number)
{
	struct pm_value_rule rule = read_rule(machine, code, number);

	if (number < PM_UNWIND_REGISTERS)
		machine->row.registers[number] = rule;
}

static void change_cfa(struct machine *machine, uint8_t code)
{
	struct pm_cursor *instructions = &machine->instructions;
	struct pm_value_rule *cfa = &machine->row.cfa;
	uint64_t source = cfa->source, offset = cfa->operand;

	if (code != DW_CFA_def_cfa && code != DW_CFA_def_cfa_sf)
		instructions->overrun |= cfa->place != PM_VALUE_IN_REGISTER;
	if (code != DW_CFA_def_cfa_offset && code != DW_CFA_def_cfa_offset_sf)
		source = pm_cursor_uleb128(instructions);
	if (code == DW_CFA_def_cfa_sf || code == DW_CFA_def_cfa_offset_sf)
		offset = read_factored(machine, true);
	else if (code != DW_CFA_def_cfa_register)
		offset = pm_cursor_uleb128(instructions);
	*cfa = in_register(machine, source, offset);
}

static void run_long_instruction(struct machine *machine, uint8_t code)
{
	struct pm_cursor *instructions = &machine->instructions;

	switch (code) {
	case DW_CFA_nop:
	case DW_CFA_AARCH64_negate_ra_state: /* signatures are always masked off */
		break;
	case DW_CFA_GNU_args_size:
		pm_cursor_uleb128(instructions);
		break;
	case DW_CFA_set_loc:
		machine->address = pm_call_frame_address(machine->frame, instructions);
		break;
	case DW_CFA_advance_loc1 ... DW_CFA_advance_loc4:
		machine->address +=
			machine->frame->code_factor *
			pm_cursor_integer(instructions, 1 << (code - DW_CFA_advance_loc1));
		break;
	case DW_CFA_remember_state:
		if (machine->depth < REMEMBERED_LIMIT)
			machine->remembered[machine->depth++] = machine->row;
		else
			instructions->overrun = true;
		break;
	case DW_CFA_restore_state:
		if (machine->depth)
			machine->row = machine->remembered[--machine->depth];
		else
			instructions->overrun = true;
		break;
	case DW_CFA_def_cfa ... DW_CFA_def_cfa_offset:
	case DW_CFA_def_cfa_sf:
	case DW_CFA_def_cfa_offset_sf:
		change_cfa(machine, code);
		break;
	case DW_CFA_def_cfa_expression:
		machine->row.cfa = read_expression(machine, PM_VALUE_IS_EXPRESSION);
		break;
	default:
		change_register(machine, code, pm_cursor_uleb128(instructions));
	}
}

/* Runs up to the row that has the address. False means damage. */
static bool run(struct machine *machine, struct pm_cursor instructions, uint64_t address)
{
	machine->instructions = instructions;
	while (machine->address <= address && pm_cursor_left(&machine->instructions) &&
	       !machine->instructions.overrun) {
		uint8_t code = pm_cursor_u8(&machine->instructions);
		uint8_t operand = code & SHORT_OPERAND;

		if (code >= DW_CFA_restore)
			change_register(machine, DW_CFA_restore_extended, operand);
		else if (code >= DW_CFA_offset)
			change_register(machine, DW_CFA_offset_extended, operand);
		else if (code >= DW_CFA_advance_loc)
			machine->address += operand * machine->frame->code_factor;
		else
			run_long_instruction(machine, code);
	}
	return !machine->instructions.overrun;
}

static void list_registers(const struct row *row, struct pm_unwind_rule *rule)
{
	for (unsigned number = 0; number < rule->architecture->register_count; number++) {
		struct pm_value_rule value = row->registers[number];

		if (number == rule->return_register) {
			rule->is_outermost = value.place == PM_VALUE_UNDEFINED;
			rule->saves_return_address = value.place > PM_VALUE_UNDEFINED;
		}
		/* That the stack pointer follows from the CFA goes without saying. */
		if (value.place <= PM_VALUE_UNDEFINED ||
		    (number == rule->architecture->stack_pointer &&
		     value.place == PM_VALUE_IS_OFFSET && !value.operand))
			continue;
		value.number = number;
		rule->registers[rule->register_count++] = value;
	}
}

bool pm_unwind_rule_compile(const struct pm_call_frames *frames,
			    const struct pm_architecture *architecture, uint64_t address,
			    union pm_unwind_rule_room *room)
{
	struct pm_call_frame frame;

	if (!pm_call_frames_find(frames, address, &frame) ||
	    frame.return_register >= architecture->register_count)
		return false;

	struct row remembered[REMEMBERED_LIMIT];
	struct machine machine = {.frame = &frame, .remembered = remembered};

	if (!run(&machine, frame.shared_instructions, UINT64_MAX))
		return false;
	machine.initial = machine.row;
	machine.address = frame.start;
	if (!run(&machine, frame.instructions, address) || !machine.row.cfa.place)
		return false;
	room->rule = (struct pm_unwind_rule){
		.architecture = architecture,
		.cfa = machine.row.cfa,
		.return_register = frame.return_register,
		.is_signal_frame = frame.is_signal_frame,
	};
	list_registers(&machine.row, &room->rule);
	return true;
}

void pm_unwind_rule_at_entry(const struct pm_architecture *architecture,
			     union pm_unwind_rule_room *room)
{
	struct pm_unwind_rule *rule = &room->rule;

	*rule = (struct pm_unwind_rule){
		.architecture = architecture,
		.cfa = {.place = PM_VALUE_IN_REGISTER,
			.source = architecture->stack_pointer,
			.operand = architecture->cfa_bias},
		.return_register = architecture->return_address,
	};
	if (architecture->has_link_register)
		return;
	rule->cfa.operand += architecture->word_size;
	rule->saves_return_address = true;
	rule->registers[rule->register_count++] =
		(struct pm_value_rule){.place = PM_VALUE_AT_OFFSET,
				       .operand = -architecture->word_size,
				       .number = architecture->return_address};
}
