/* Steps from frame to frame through a sample's copy of the registers and the stack. */
#pragma once

#include "format/sample.h"
#include "symbols/unwind_rule.h"

struct pm_unwinder {
	const struct pm_architecture *architecture;
	uint64_t pc;
	uint64_t registers[PM_UNWIND_REGISTERS];
	uint32_t known; /* a bit for each register */
	struct pm_bytes stack;
	uint64_t stack_start;
	bool swap;
	bool is_return; /* the pc is a return address */
	/* The end of the last read that lay above the copy of the stack, or 0. */
	uint64_t wanted_end;
};

/* False if the sample lacks the pc or the stack pointer. */
bool pm_unwinder_start(struct pm_unwinder *unwinder, const struct pm_architecture *architecture,
		       const struct pm_sample *sample);

/* Each moves to the caller, or gives false. The rule must be for the same architecture. */
bool pm_unwinder_follow_rule(struct pm_unwinder *unwinder, const struct pm_unwind_rule *rule);
bool pm_unwinder_follow_frame_pointer(struct pm_unwinder *unwinder);

PM_INLINE bool pm_unwinder_register(const struct pm_unwinder *unwinder, uint64_t number,
				    uint64_t *value)
{
	if (number >= PM_UNWIND_REGISTERS || !(unwinder->known >> number & 1))
		return false;
	*value = unwinder->registers[number];
	return true;
}

/* Reads a word of the stack. */
PM_INLINE bool pm_unwinder_load(struct pm_unwinder *unwinder, uint64_t address, uint64_t *value)
{
	size_t size = unwinder->architecture->word_size;
	uint64_t offset = address - unwinder->stack_start;

	if (PM_UNLIKELY(offset >= unwinder->stack.size || unwinder->stack.size - offset < size)) {
		if (address >= unwinder->stack_start)
			unwinder->wanted_end = address + size;
		return false;
	}
	*value = size == 8 ? pm_load64(unwinder->stack.data + offset, unwinder->swap)
			   : pm_load32(unwinder->stack.data + offset, unwinder->swap);
	return true;
}

/* Runs a DWARF expression on a stack that starts with the CFA. */
bool pm_unwinder_evaluate(struct pm_unwinder *unwinder, struct pm_bytes expression, uint64_t cfa,
			  uint64_t *result);
