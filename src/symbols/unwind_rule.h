/*
 * How to get from a frame to its caller's, compiled from call-frame information. libdw can do that
 * too, but only on one thread, and with memory for every register number that a file names.
 */
#pragma once

#include "symbols/architecture.h"
#include "symbols/call_frames.h"

/* Where a value is: the canonical frame address (CFA), or a register of the caller's. */
enum pm_value_place {
	PM_VALUE_UNCHANGED,
	PM_VALUE_UNDEFINED,
	PM_VALUE_AT_OFFSET, /* from the CFA */
	PM_VALUE_IS_OFFSET,
	PM_VALUE_IN_REGISTER, /* plus the operand */
	PM_VALUE_AT_EXPRESSION,
	PM_VALUE_IS_EXPRESSION,
};

struct pm_value_rule {
	const uint8_t *expression; /* in the file, with the operand as its size */
	int32_t operand;
	uint8_t place;	 /* enum pm_value_place */
	uint8_t source;	 /* the register that it is in */
	uint16_t number; /* the register that it is for */
};

/* It has no padding, so equal rules have equal bytes. */
struct pm_unwind_rule {
	const struct pm_architecture *architecture; /* NULL if nothing is known of the address */
	struct pm_value_rule cfa;
	uint32_t register_count;
	uint8_t return_register;
	bool is_outermost;
	bool is_signal_frame; /* its caller was interrupted, and made no call */
	bool saves_return_address;
	struct pm_value_rule registers[]; /* the others keep their values */
};

/* What the functions that make a rule are given. */
union pm_unwind_rule_room {
	struct pm_unwind_rule rule;
	uint8_t bytes[sizeof(struct pm_unwind_rule) +
		      PM_UNWIND_REGISTERS * sizeof(struct pm_value_rule)];
};

extern const struct pm_unwind_rule pm_no_unwind_rule;

static inline size_t pm_unwind_rule_size(const struct pm_unwind_rule *rule)
{
	return sizeof(*rule) + rule->register_count * sizeof(rule->registers[0]);
}

/* False, with the room untouched, if the address has no entry or a damaged one. */
bool pm_unwind_rule_compile(const struct pm_call_frames *frames,
			    const struct pm_architecture *architecture, uint64_t address,
			    union pm_unwind_rule_room *room);

/* For code that has not touched the stack since it was called. */
void pm_unwind_rule_at_entry(const struct pm_architecture *architecture,
			     union pm_unwind_rule_room *room);
