/* What unwinding needs to know of a processor. Registers have their DWARF numbers. */
#pragma once

#include "base/bytes.h"

#define PM_UNWIND_REGISTERS 32

struct pm_architecture {
	uint64_t code_mask; /* clears what else is kept in a return address */
	uint16_t machine;   /* EM_X86_64, ... */
	uint8_t word_size;
	uint8_t register_count;
	uint8_t stack_pointer;
	uint8_t frame_pointer;	/* leads to the caller's, and the return address above it */
	uint8_t return_address; /* the link register, or else the column that stands for the pc */
	uint8_t cfa_bias;	/* the canonical frame address less the caller's stack pointer */
	bool has_link_register;
	bool has_frame_records;
	/* Bits of sample_regs_user. */
	uint8_t pc_bit;
	uint8_t register_bits[PM_UNWIND_REGISTERS];
};

enum pm_family {
	PM_FAMILY_UNSTATED,
	PM_FAMILY_OTHER,
	PM_FAMILY_X86,
	PM_FAMILY_AARCH64,
	PM_FAMILY_S390,
};

/* From a name as `uname -m` prints it. */
enum pm_family pm_family_named(struct pm_bytes name);

enum pm_family pm_family_of_machine(uint16_t machine);

/* That of a sample's registers, or NULL if its stacks cannot be unwound. */
const struct pm_architecture *pm_architecture_of(enum pm_family family, uint64_t register_mask,
						 uint64_t abi);

/* That of an ELF file, or NULL. */
const struct pm_architecture *pm_architecture_of_machine(uint16_t machine, bool is_64_bit);
