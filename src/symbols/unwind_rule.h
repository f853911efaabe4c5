/* How to get from a frame to its caller's, compiled from call-frame information. */
#pragma once

#include <elfutils/libdw.h>

#include "base/intern.h"
#include "symbols/architecture.h"

/* A DWARF expression. With no operations, the rule is a plain offset. */
struct pm_expression {
	const Dwarf_Op *operations;
	size_t count;
};

struct pm_register_rule {
	struct pm_expression expression;
	int32_t offset; /* from the CFA to where it is saved */
	uint32_t number;
};

/* Registers without a rule keep their values. */
struct pm_unwind_rule {
	const struct pm_architecture *architecture; /* NULL if nothing is known of the address */
	struct pm_expression cfa_expression;
	int32_t cfa_offset;
	uint8_t cfa_register;
	uint8_t return_register;
	bool is_outermost;
	bool is_signal_frame; /* its caller was interrupted, and made no call */
	bool saves_return_address;
	uint8_t register_count;
	struct pm_register_rule registers[];
};

extern const struct pm_unwind_rule pm_no_unwind_rule;

/* Keeps one copy of each distinct rule. All zeros is empty. */
struct pm_unwind_rules {
	struct pm_interner rules;
	struct pm_interner expressions;
};

/* These two give NULL when memory runs out. `cfi` may be NULL. */
const struct pm_unwind_rule *pm_unwind_rule_compile(struct pm_unwind_rules *rules,
						    const struct pm_architecture *architecture,
						    Dwarf_CFI *cfi, uint64_t address);

/* For code that has not touched the stack since it was called. */
const struct pm_unwind_rule *pm_unwind_rule_at_entry(struct pm_unwind_rules *rules,
						     const struct pm_architecture *architecture);

void pm_unwind_rules_free(struct pm_unwind_rules *rules);
