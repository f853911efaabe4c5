/*
 * The traced code as a graph of blocks, each disassembled once. A block is known by where its bytes
 * are in memory, so every process that maps a binary shares them. Workers add to it without locks.
 */
#pragma once

#include <stdatomic.h>

#include "base/arena.h"
#include "base/error.h"

#define PM_PT_BLOCK_LIMIT 64 /* instructions */

enum pm_pt_mode {
	PM_PT_MODE_16,
	PM_PT_MODE_64,
	PM_PT_MODE_32,
	PM_PT_MODE_GUEST, /* whose code is never at hand */
};

/* How a block ends. The trace says nothing of the first three. */
enum pm_pt_exit {
	PM_PT_EXIT_NONE, /* it was only too long */
	PM_PT_EXIT_JUMP,
	PM_PT_EXIT_CALL,
	PM_PT_EXIT_CONDITION,
	PM_PT_EXIT_RETURN,
	PM_PT_EXIT_INDIRECT, /* far transfers too */
	PM_PT_EXIT_INDIRECT_CALL,
};

struct pm_pt_block {
	/* What follows it and what it branches to; NULL until a walk goes there. */
	struct pm_pt_block *_Atomic next[2];
	int32_t distance[2]; /* from its start to those two; the first is its size */
	uint16_t last;	     /* the offset of its last instruction */
	uint16_t flow;	     /* enum pm_flow, for that instruction */
	uint8_t count;
	uint8_t exit; /* enum pm_pt_exit */
	uint8_t mode;
	const uint8_t *bytes;
	struct pm_pt_block *same_bucket;
	uint8_t lengths[];
};

struct pm_pt_code;

struct pm_error *pm_pt_code_create(struct pm_pt_code **ret);
void pm_pt_code_destroy(struct pm_pt_code *code);

/*
 * The block that starts the bytes; *ret is NULL if they are no instruction. A new one goes into
 * the calling worker's arena. False means no memory.
 */
bool pm_pt_code_block(struct pm_pt_code *code, struct pm_bytes bytes, enum pm_pt_mode mode,
		      struct pm_arena *arena, struct pm_pt_block **ret);

PM_INLINE struct pm_pt_block *pm_pt_block_next(const struct pm_pt_block *block, bool taken)
{
	return atomic_load_explicit(&block->next[taken], memory_order_acquire);
}

/* The offset of the instruction with this index. */
PM_INLINE unsigned pm_pt_block_offset(const struct pm_pt_block *block, unsigned index)
{
	unsigned offset = 0;

	while (index--)
		offset += block->lengths[index];
	return offset;
}
