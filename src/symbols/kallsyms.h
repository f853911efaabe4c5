/* The kernel's own list of its symbols and its modules', as in /proc/kallsyms or System.map. */
#pragma once

#include "base/buffer.h"
#include "base/intern.h"
#include "symbols/symbol_table.h"

/* A distribution's kernel with its modules has about 20 MB. */
#define PM_KALLSYMS_SIZE_LIMIT (256 * PM_MIB)

/* All zeros is empty. */
struct pm_kallsyms {
	struct pm_buffer text; /* the names point into it */
	struct pm_symbol_table table;
	struct pm_interner
		modules; /* by name, as "[ext4]"; the value is its first function's address */
};

/* Parses kallsyms->text. Other lines, and hidden addresses, are skipped. False means no memory. */
bool pm_kallsyms_parse(struct pm_kallsyms *kallsyms);

/* Whether the list was made while the module was loaded at this address. */
bool pm_kallsyms_has_module(const struct pm_kallsyms *kallsyms, const char *name, uint64_t start);

void pm_kallsyms_free(struct pm_kallsyms *kallsyms);
