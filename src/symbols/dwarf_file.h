/* libdw's view of an ELF file, with the compressed sections that are needed unpacked. */
#pragma once

#include <elfutils/libdw.h>

#include "symbols/elf_section.h"

/* All zeros is closed. */
struct pm_dwarf_file {
	Dwarf *dwarf;
	PM_VECTOR(void *) unpacked;
};

/* Once for an ELF file, whose section headers it changes. False if there is no usable DWARF. */
bool pm_dwarf_file_open(struct pm_dwarf_file *file, const struct pm_elf *elf);
void pm_dwarf_file_close(struct pm_dwarf_file *file);

/* NULL if there is none. The caller ends it with dwarf_cfi_end(). */
Dwarf_CFI *pm_dwarf_open_eh_frame(const struct pm_elf *elf);
