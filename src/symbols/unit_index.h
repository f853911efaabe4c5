/* Which compilation unit covers an address. Once it is read, any thread may search. */
#pragma once

#include "symbols/dwarf_file.h"
#include "symbols/ranges.h"

/* All zeros is empty. */
struct pm_unit_index {
	PM_VECTOR(Dwarf_Off) entries; /* the offset of each unit's first */
	struct pm_ranges ranges;      /* their items are indexes of units */
};

/* False means no memory. */
bool pm_unit_index_read(struct pm_unit_index *index, const struct pm_dwarf_file *file);
void pm_unit_index_free(struct pm_unit_index *index);

/* Adds what an entry covers, but for code that the linker dropped. False means no memory. */
bool pm_ranges_add_entry(struct pm_ranges *ranges, Dwarf_Die *entry, size_t item);
