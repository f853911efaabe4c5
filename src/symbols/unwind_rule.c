#include "symbols/unwind_rule.h"

#include <dwarf.h>

const struct pm_unwind_rule pm_no_unwind_rule;

/* A rule is interned by its bytes, so a draft starts as zeros, padding included. */
union draft {
	struct pm_unwind_rule rule;
	uint8_t bytes[sizeof(struct pm_unwind_rule) +
		      PM_UNWIND_REGISTERS * sizeof(struct pm_register_rule)];
};

static const struct pm_unwind_rule *keep_rule(struct pm_unwind_rules *rules,
					      const union draft *draft)
{
	size_t size =
		sizeof(draft->rule) + draft->rule.register_count * sizeof(struct pm_register_rule);
	struct pm_atom *atom = pm_intern(&rules->rules, (struct pm_bytes){draft->bytes, size});

	return atom ? (const void *)atom->text : NULL;
}

static bool keep_expression(struct pm_unwind_rules *rules, const Dwarf_Op *operations, size_t count,
			    struct pm_expression *expression)
{
	PM_AUTO_FREE Dwarf_Op *copy = calloc(count, sizeof(*copy));

	if (!copy)
		return false;
	for (size_t i = 0; i < count; i++) {
		copy[i].atom = operations[i].atom;
		copy[i].number = operations[i].number;
		copy[i].number2 = operations[i].number2;
		copy[i].offset = operations[i].offset;
	}

	struct pm_atom *atom = pm_intern(&rules->expressions,
					 (struct pm_bytes){(uint8_t *)copy, count * sizeof(*copy)});

	expression->operations = atom ? (const void *)atom->text : NULL;
	expression->count = count;
	return atom;
}

static bool fits_32_bits(uint64_t value)
{
	return (int64_t)value == (int32_t)value;
}

static bool is_saved_at_offset(const Dwarf_Op *operations, size_t count)
{
	return operations[0].atom == DW_OP_call_frame_cfa &&
	       (count == 1 || (count == 2 && operations[1].atom == DW_OP_plus_uconst &&
			       fits_32_bits(operations[1].number)));
}

static bool compile_register(struct pm_unwind_rules *rules, Dwarf_Frame *frame, unsigned number,
			     struct pm_unwind_rule *rule)
{
	Dwarf_Op room[3], *operations;
	size_t count;

	if (dwarf_frame_register(frame, number, room, &operations, &count))
		return true;
	if (number == rule->return_register) {
		rule->is_outermost = !count && operations;
		rule->saves_return_address = count;
	}
	/* libdw calls some registers undefined that the ABI preserves, so both mean unchanged. */
	if (!count)
		return true;
	/* That the stack pointer is the CFA goes without saying. */
	if (number == rule->architecture->stack_pointer && count == 2 &&
	    operations[0].atom == DW_OP_call_frame_cfa && operations[1].atom == DW_OP_stack_value)
		return true;

	struct pm_register_rule *saved = &rule->registers[rule->register_count++];

	saved->number = number;
	if (!is_saved_at_offset(operations, count))
		return keep_expression(rules, operations, count, &saved->expression);
	saved->offset = count == 2 ? (int32_t)operations[1].number : 0;
	return true;
}

static const struct pm_unwind_rule *compile_frame(struct pm_unwind_rules *rules,
						  const struct pm_architecture *architecture,
						  Dwarf_Frame *frame)
{
	union draft draft = {.bytes = {0}};
	struct pm_unwind_rule *rule = &draft.rule;
	int return_register = dwarf_frame_info(frame, NULL, NULL, &rule->is_signal_frame);
	Dwarf_Op *cfa;
	size_t count;

	if (return_register < 0 || return_register >= architecture->register_count ||
	    dwarf_frame_cfa(frame, &cfa, &count) || !count)
		return &pm_no_unwind_rule;
	rule->architecture = architecture;
	rule->return_register = return_register;
	if (count == 1 && cfa->atom == DW_OP_bregx && cfa->number < architecture->register_count &&
	    fits_32_bits(cfa->number2)) {
		rule->cfa_register = cfa->number;
		rule->cfa_offset = (int32_t)cfa->number2;
	} else if (!keep_expression(rules, cfa, count, &rule->cfa_expression)) {
		return NULL;
	}
	for (unsigned number = 0; number < architecture->register_count; number++)
		if (!compile_register(rules, frame, number, rule))
			return NULL;
	return keep_rule(rules, &draft);
}

const struct pm_unwind_rule *pm_unwind_rule_compile(struct pm_unwind_rules *rules,
						    const struct pm_architecture *architecture,
						    Dwarf_CFI *cfi, uint64_t address)
{
	PM_AUTO_FREE Dwarf_Frame *frame = NULL;

	if (!cfi || dwarf_cfi_addrframe(cfi, address, &frame))
		return &pm_no_unwind_rule;
	return compile_frame(rules, architecture, frame);
}

const struct pm_unwind_rule *pm_unwind_rule_at_entry(struct pm_unwind_rules *rules,
						     const struct pm_architecture *architecture)
{
	union draft draft = {.bytes = {0}};
	struct pm_unwind_rule *rule = &draft.rule;

	rule->architecture = architecture;
	rule->cfa_register = architecture->stack_pointer;
	rule->cfa_offset = architecture->cfa_bias;
	rule->return_register = architecture->return_address;
	if (!architecture->has_link_register) {
		rule->cfa_offset += architecture->word_size;
		rule->saves_return_address = true;
		rule->register_count = 1;
		rule->registers[0].number = architecture->return_address;
		rule->registers[0].offset = -architecture->word_size;
	}
	return keep_rule(rules, &draft);
}

void pm_unwind_rules_free(struct pm_unwind_rules *rules)
{
	pm_interner_free(&rules->rules);
	pm_interner_free(&rules->expressions);
}
