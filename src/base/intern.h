/* Keeps one copy of each distinct byte string, such as a name or a stack. All zeros is empty. */
#pragma once

#include "base/arena.h"
#include "base/table.h"
#include "base/vector.h"

/* Never moves, so equal strings are equal pointers and other threads may read it. */
struct pm_atom {
	uint32_t index; /* counts from 0 in order of first appearance */
	uint32_t size;
	union pm_table_value value; /* the owner's to use; starts as zero */
	char text[];		    /* aligned to 8, with a NUL after it */
};

struct pm_interner {
	PM_VECTOR(struct pm_atom *) atoms; /* by index */
	struct pm_table by_hash;
	struct pm_arena arena;
};

/* The atom for these bytes, added if it is new. NULL means no memory. */
struct pm_atom *pm_intern(struct pm_interner *interner, struct pm_bytes bytes);

/* The atom for these bytes, or NULL. */
struct pm_atom *pm_interner_find(const struct pm_interner *interner, struct pm_bytes bytes);

void pm_interner_free(struct pm_interner *interner);

static inline struct pm_bytes pm_atom_bytes(const struct pm_atom *atom)
{
	return (struct pm_bytes){(const uint8_t *)atom->text, atom->size};
}
