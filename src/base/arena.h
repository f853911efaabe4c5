/* Many small allocations that never move and are freed together. All zeros is empty. */
#pragma once

#include "base/bytes.h"

struct pm_arena {
	struct pm_arena_block *blocks; /* newest first */
	size_t used;		       /* bytes of the newest block */
};

/* Uninitialised memory aligned to 8 bytes, or NULL. */
void *pm_arena_alloc(struct pm_arena *arena, size_t size);

/* A copy with a NUL after it, or NULL. */
char *pm_arena_copy(struct pm_arena *arena, struct pm_bytes bytes);

/* Ends every allocation, but keeps the newest block for the next ones. */
void pm_arena_reset(struct pm_arena *arena);
void pm_arena_free(struct pm_arena *arena);
