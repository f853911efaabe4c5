/* The kernel's own list of its symbols and its modules', as in /proc/kallsyms or System.map. */
#pragma once

#include "base/intern.h"

/* A distribution's kernel with its modules has about 20 MB. */
#define PM_KALLSYMS_SIZE_LIMIT (256 * PM_MIB)

/*
 * All zeros is empty. Nearly every command reads one, so it is smaller than a pm_symbol_table and
 * leaves the names in the text.
 */
struct pm_kallsyms {
	struct pm_bytes text;
	PM_VECTOR(struct pm_kallsyms_entry) entries; /* by address */
	/* By name, as "[ext4]"; the value is its first function's address. */
	struct pm_interner modules;
};

/*
 * The text is within the limit, and outlives the list. Other lines, and hidden addresses, are
 * skipped. False means no memory.
 */
bool pm_kallsyms_parse(struct pm_kallsyms *kallsyms, struct pm_bytes text);

struct pm_kernel_symbol {
	struct pm_bytes name; /* empty if there is no symbol */
	uint64_t start, end;
};

/* Of aliases it gives the last, as perf does. */
struct pm_kernel_symbol pm_kallsyms_find(const struct pm_kallsyms *kallsyms, uint64_t address);

/* That of the first symbol with this name. */
bool pm_kallsyms_address_of(const struct pm_kallsyms *kallsyms, const char *name,
			    uint64_t *address);

/* Whether the list was made while the module was loaded at this address. */
bool pm_kallsyms_has_module(const struct pm_kallsyms *kallsyms, const char *name, uint64_t start);

void pm_kallsyms_free(struct pm_kallsyms *kallsyms);
