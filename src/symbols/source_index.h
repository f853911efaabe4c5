/*
 * Inlined calls and source lines, from DWARF. A unit, and then a function, is indexed when an
 * address first falls in it. One thread at a time may use an index.
 */
#pragma once

#include <elfutils/libdw.h>

#include "base/arena.h"
#include "base/table.h"
#include "symbols/ranges.h"
#include "symbols/source.h"

/* Entries of the DWARF tree by the addresses that they cover. */
struct pm_scopes {
	PM_VECTOR(struct pm_scope) all;
	struct pm_ranges ranges; /* their items are indexes of scopes */
	bool is_read;
	bool is_thorough; /* a unit's list has the functions that nest in others, too */
};

/* Set `dwarf`, and the rest to zeros. */
struct pm_source_index {
	Dwarf *dwarf;
	struct pm_scopes units;
	struct pm_table path_by_name; /* by the address of libdw's string */
	struct pm_arena paths;
};

struct pm_source_frames {
	PM_VECTOR(struct pm_source_frame) all;
};

/*
 * Appends a frame for each inlined call at the address, innermost first, and one for the function,
 * which has no name. `function` is left NULL in all. False means no memory.
 */
bool pm_source_index_find(struct pm_source_index *index, uint64_t address, bool with_lines,
			  struct pm_source_frames *frames);

void pm_source_index_free(struct pm_source_index *index);
