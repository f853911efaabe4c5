/* The things that a recording maps, each kept once, with perf's names and their build ids. */
#pragma once

#include "base/intern.h"
#include "format/header.h"
#include "system/address_space.h"

/* All zeros but for the header is empty. */
struct pm_objects {
	const struct pm_header *header;
	PM_VECTOR(struct pm_object *) list;
	struct pm_interner by_identity;
	/* The header's build ids by path, for the host and for guests; the values are indexes. */
	struct pm_interner file_ids[2];
	size_t file_ids_seen;
	size_t kernel_file_id;		     /* the index of the host's kernel plus one, or 0 */
	struct pm_object *newest_kernels[2]; /* the host's, and a guest's */
	struct pm_buffer scratch;
	struct pm_arena arena;
};

struct pm_error *pm_objects_for_user_map(struct pm_objects *objects, const struct pm_mmap *map,
					 bool guest, struct pm_object **ret);

/* Fills in a whole map. Its object stays NULL if the record names nothing known. */
struct pm_error *pm_objects_kernel_map(struct pm_objects *objects, const struct pm_mmap *record,
				       bool guest, struct pm_map *map);

struct pm_error *pm_objects_for_ksymbol(struct pm_objects *objects, struct pm_bytes name,
					struct pm_object **ret);

/* Whether it is a file named jit-PID.dump, which a runtime maps to tell perf of its code. */
bool pm_object_is_jit_dump(const struct pm_object *object);

void pm_objects_free(struct pm_objects *objects);

/* Where a map ends. One that would wrap around stops at the top. */
static inline uint64_t pm_map_end(uint64_t start, uint64_t length)
{
	return start + PM_MIN(length, UINT64_MAX - start);
}
