#include "symbols/architecture.h"

#include <elf.h>

#define ABI_64_BIT 2

static const struct pm_architecture architectures[] = {
	{
		.machine = EM_X86_64,
		.word_size = 8,
		.register_count = 17,
		.stack_pointer = 7,
		.frame_pointer = 6,
		.return_address = 16,
		.has_frame_records = true,
		.code_mask = UINT64_MAX,
		.pc_bit = 8,
		.register_bits = {0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8},
	},
	{
		.machine = EM_386,
		.word_size = 4,
		.register_count = 9,
		.stack_pointer = 4,
		.frame_pointer = 5,
		.return_address = 8,
		.has_frame_records = true,
		.code_mask = UINT32_MAX,
		.pc_bit = 8,
		.register_bits = {0, 2, 3, 1, 7, 6, 4, 5, 8},
	},
	{
		.machine = EM_AARCH64,
		.word_size = 8,
		.register_count = 32,
		.stack_pointer = 31,
		.frame_pointer = 29,
		.return_address = 30,
		.has_link_register = true,
		.has_frame_records = true,
		.code_mask = PM_BIT(48) - 1, /* the rest may be a signature */
		.pc_bit = 32,
		.register_bits = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,
				  16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31},
	},
	{
		.machine = EM_S390,
		.word_size = 8,
		.register_count = 32,
		.stack_pointer = 15,
		.return_address = 14,
		.cfa_bias = 160,
		.has_link_register = true,
		.code_mask = UINT64_MAX,
		.pc_bit = 33,
		/* Leaf functions save registers in the floating-point ones. */
		.register_bits = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,
				  16, 18, 20, 22, 17, 19, 21, 23, 24, 26, 28, 30, 25, 27, 29, 31},
	},
};

enum pm_family pm_family_named(struct pm_bytes name)
{
	if (!name.size)
		return PM_FAMILY_UNSTATED;
	if (pm_bytes_start_with(name, "x86") ||
	    (name.size == 4 && name.data[0] == 'i' && memcmp(name.data + 2, "86", 2) == 0))
		return PM_FAMILY_X86;
	if (pm_bytes_start_with(name, "aarch64") || pm_bytes_start_with(name, "arm64"))
		return PM_FAMILY_AARCH64;
	return pm_bytes_start_with(name, "s390") ? PM_FAMILY_S390 : PM_FAMILY_OTHER;
}

enum pm_family pm_family_of_machine(uint16_t machine)
{
	switch (machine) {
	case EM_X86_64:
	case EM_386:
		return PM_FAMILY_X86;
	case EM_AARCH64:
		return PM_FAMILY_AARCH64;
	case EM_S390:
		return PM_FAMILY_S390;
	default:
		return PM_FAMILY_OTHER;
	}
}

/* A recording that was cut short names no machine, but perf asks each for its own registers. */
static enum pm_family family_with_registers(uint64_t mask)
{
	if (mask == 0xff0fff)
		return PM_FAMILY_X86;
	if ((mask & (PM_BIT(46) - 1)) == PM_BIT(33) - 1)
		return PM_FAMILY_AARCH64;
	return PM_FAMILY_OTHER;
}

const struct pm_architecture *pm_architecture_of(enum pm_family family, uint64_t register_mask,
						 uint64_t abi)
{
	bool is_64_bit = abi == ABI_64_BIT;

	switch (family == PM_FAMILY_UNSTATED ? family_with_registers(register_mask) : family) {
	case PM_FAMILY_X86:
		return pm_architecture_of_machine(is_64_bit ? EM_X86_64 : EM_386, is_64_bit);
	case PM_FAMILY_AARCH64:
		return pm_architecture_of_machine(EM_AARCH64, is_64_bit);
	case PM_FAMILY_S390:
		return pm_architecture_of_machine(EM_S390, is_64_bit);
	default:
		return NULL;
	}
}

const struct pm_architecture *pm_architecture_of_machine(uint16_t machine, bool is_64_bit)
{
	for (size_t i = 0; i < PM_COUNT_OF(architectures); i++)
		if (architectures[i].machine == machine &&
		    (architectures[i].word_size == 8) == is_64_bit)
			return &architectures[i];
	return NULL;
}
