/*
 * Inlined calls and source lines in some units. A unit, and then a function, is indexed when an
 * address first falls in it. One thread at a time may use an index, as it has one libdw handle.
 */
#pragma once

#include <elfutils/libdw.h>

#include "base/arena.h"
#include "base/table.h"
#include "base/vector.h"
#include "symbols/source.h"

/* Set `dwarf`, and the rest to zeros. */
struct pm_source_index {
	Dwarf *dwarf;
	struct pm_table units;	      /* by the offset of their first entry */
	struct pm_table path_by_name; /* by the address of libdw's string */
	struct pm_arena arena;
};

struct pm_source_frames {
	PM_VECTOR(struct pm_source_frame) all;
};

/*
 * Appends a frame for each inlined call at an address in a unit, innermost first, and one for the
 * function, which has no name. `function` is left NULL in all. False means no memory.
 */
bool pm_source_index_find(struct pm_source_index *index, Dwarf_Off unit_entry, uint64_t address,
			  bool with_lines, struct pm_source_frames *frames);

void pm_source_index_free(struct pm_source_index *index);
