/*
 * Symbols from an ELF file, by link-time address; in a kernel module, by distance from the start
 * of its code. The file must outlive the table. Each function gives false when memory runs out.
 */
#pragma once

#include "symbols/elf_section.h"
#include "symbols/symbol_table.h"

/* Adds those of a section such as ".symtab", if the file has it. */
bool pm_elf_add_symbols(const struct pm_elf *elf, const char *section_name,
			struct pm_symbol_table *table);

/* Adds NAME@plt for each stub that calls into another file. `functions` is finished. */
bool pm_elf_add_plt_symbols(const struct pm_elf *elf, const struct pm_symbol_table *functions,
			    struct pm_symbol_table *table);
