#include "symbols/unwinder.h"

/* A frame pointer further than this above the stack pointer is taken for some other value. */
#define FRAME_SIZE_LIMIT PM_MIB

bool pm_unwinder_start(struct pm_unwinder *unwinder, const struct pm_architecture *architecture,
		       const struct pm_sample *sample)
{
	const struct pm_registers *registers = &sample->user_registers;
	uint64_t mask = sample->event->attr.sample_regs_user;
	uint64_t word_mask = architecture->word_size == 8 ? UINT64_MAX : UINT32_MAX;

	*unwinder = (struct pm_unwinder){
		.architecture = architecture,
		.stack = sample->user_stack,
		.swap = registers->values.swap,
	};
	if (registers->values.count < (unsigned)__builtin_popcountll(mask) ||
	    !pm_register_value(registers, mask, architecture->pc_bit, &unwinder->pc))
		return false;
	unwinder->pc &= word_mask;
	for (unsigned number = 0; number < architecture->register_count; number++) {
		uint64_t value;

		if (pm_register_value(registers, mask, architecture->register_bits[number],
				      &value)) {
			unwinder->registers[number] = value & word_mask;
			unwinder->known |= 1U << number;
		}
	}
	return pm_unwinder_register(unwinder, architecture->stack_pointer, &unwinder->stack_start);
}

/* Gives the value or, for the places that are AT something, its address. */
PM_INLINE bool compute(struct pm_unwinder *unwinder, const struct pm_value_rule *rule, uint64_t cfa,
		       uint64_t *result)
{
	if (PM_UNLIKELY(rule->expression))
		return pm_unwinder_evaluate(
			unwinder, (struct pm_bytes){rule->expression, rule->operand}, cfa, result);
	*result = cfa;
	if (rule->place == PM_VALUE_IN_REGISTER &&
	    !pm_unwinder_register(unwinder, rule->source, result))
		return false;
	*result += rule->operand;
	return true;
}

PM_INLINE bool restore(struct pm_unwinder *unwinder, const struct pm_value_rule *rule, uint64_t cfa,
		       uint64_t *value)
{
	uint64_t address = cfa + rule->operand;

	if (PM_UNLIKELY(rule->place != PM_VALUE_AT_OFFSET)) {
		if (rule->place != PM_VALUE_AT_EXPRESSION)
			return compute(unwinder, rule, cfa, value);
		if (!compute(unwinder, rule, cfa, &address))
			return false;
	}
	/* An epilogue has popped it, which compilers do not bother to say. */
	if (address < unwinder->stack_start)
		return pm_unwinder_register(unwinder, rule->number, value);
	return pm_unwinder_load(unwinder, address, value);
}

bool pm_unwinder_follow_rule(struct pm_unwinder *unwinder, const struct pm_unwind_rule *rule)
{
	const struct pm_architecture *architecture = unwinder->architecture;
	uint64_t values[PM_UNWIND_REGISTERS];
	uint64_t old_stack_pointer = unwinder->registers[architecture->stack_pointer];
	uint32_t known = unwinder->known;
	uint64_t cfa, pc;

	/* A function that has made a call cannot have its own return address in a register. */
	if (rule->is_outermost || (unwinder->is_return && !rule->saves_return_address) ||
	    !compute(unwinder, &rule->cfa, 0, &cfa))
		return false;
	for (unsigned i = 0; i < rule->register_count; i++) {
		uint32_t bit = 1U << rule->registers[i].number;

		values[i] = 0;
		known = restore(unwinder, &rule->registers[i], cfa, &values[i]) ? known | bit
										: known & ~bit;
	}
	unwinder->known = known;
	unwinder->registers[architecture->stack_pointer] = cfa - architecture->cfa_bias;
	for (unsigned i = 0; i < rule->register_count; i++)
		unwinder->registers[rule->registers[i].number] = values[i];
	if (!pm_unwinder_register(unwinder, rule->return_register, &pc))
		return false;

	uint64_t stack_pointer = unwinder->registers[architecture->stack_pointer];
	bool is_rising = stack_pointer > old_stack_pointer ||
			 (stack_pointer == old_stack_pointer && !unwinder->is_return);

	unwinder->pc = pc & architecture->code_mask;
	unwinder->is_return = !rule->is_signal_frame;
	return unwinder->pc && (is_rising || rule->is_signal_frame);
}

bool pm_unwinder_follow_frame_pointer(struct pm_unwinder *unwinder)
{
	const struct pm_architecture *architecture = unwinder->architecture;
	uint64_t *stack_pointer = &unwinder->registers[architecture->stack_pointer];
	uint64_t size = architecture->word_size;
	uint64_t record, next_record, pc;

	if (!architecture->has_frame_records ||
	    !pm_unwinder_register(unwinder, architecture->frame_pointer, &record) ||
	    record - *stack_pointer > FRAME_SIZE_LIMIT || record % size ||
	    !pm_unwinder_load(unwinder, record + size, &pc) ||
	    !pm_unwinder_load(unwinder, record, &next_record))
		return false;
	*stack_pointer = record + 2 * size;
	unwinder->registers[architecture->frame_pointer] = next_record;
	unwinder->pc = pc & architecture->code_mask;
	unwinder->is_return = true;
	return unwinder->pc;
}
