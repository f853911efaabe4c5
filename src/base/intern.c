#include "base/intern.h"

/* Strings with the same hash take the following keys. A miss leaves the first free one in *key. */
static struct pm_atom *look_up(const struct pm_interner *interner, struct pm_bytes bytes,
			       uint64_t *key)
{
	for (*key = pm_hash_bytes(0, bytes);; ++*key) {
		struct pm_atom *atom = pm_table_pointer(&interner->by_hash, *key);

		if (!atom || pm_bytes_equal(pm_atom_bytes(atom), bytes))
			return atom;
	}
}

struct pm_atom *pm_interner_find(const struct pm_interner *interner, struct pm_bytes bytes)
{
	uint64_t key;

	return look_up(interner, bytes, &key);
}

struct pm_atom *pm_intern(struct pm_interner *interner, struct pm_bytes bytes)
{
	uint64_t key;
	struct pm_atom *atom = look_up(interner, bytes, &key);

	if (atom)
		return atom;
	atom = pm_arena_alloc(&interner->arena, sizeof(*atom) + bytes.size + 1);
	union pm_table_value *slot = atom ? pm_table_add(&interner->by_hash, key) : NULL;
	if (!slot || !pm_vector_push(&interner->atoms, atom))
		return NULL;
	*atom = (struct pm_atom){.index = interner->atoms.count - 1, .size = bytes.size};
	if (bytes.size)
		memcpy(atom->text, bytes.data, bytes.size);
	atom->text[bytes.size] = '\0';
	slot->pointer = atom;
	return atom;
}

void pm_interner_free(struct pm_interner *interner)
{
	pm_vector_free(&interner->atoms);
	pm_table_free(&interner->by_hash);
	pm_arena_free(&interner->arena);
}
