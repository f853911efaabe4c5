/* The state of a walk, shared by its two halves: walk.c takes packets, steps.c follows the code. */
#pragma once

#include "itrace/pt/clock.h"
#include "itrace/pt/paths.h"

/* Twice what the processor remembers for compressing returns. */
#define PM_PT_RETURN_LIMIT 128

enum pm_pt_state {
	PM_PT_TRACING,
	PM_PT_OFF,	   /* or lost: the next TIP or TIP.PGE gives an address */
	PM_PT_OVERFLOWED,  /* a FUP may give it too */
	PM_PT_INTERRUPTED, /* a FUP has said where, and a TIP will say whereto */
	PM_PT_DEFERRED,	   /* the last step needs a TIP, which comes after the TNT bits in hand */
};

/* What changes with every step. The inner loop keeps a copy in registers. */
struct pm_pt_place {
	uint64_t ip;
	struct pm_pt_step *step; /* the next */
	uint32_t instructions, branches;
	unsigned top; /* of the returns; it wraps around */
};

struct pm_pt_walker {
	struct pm_pt_chunk *chunk;
	const struct pm_pt_setup *setup;
	struct pm_pt_paths *paths;
	struct pm_pt_packets packets;
	enum pm_pt_state state;
	struct pm_pt_place place;
	struct pm_pt_step *steps_end;
	uint64_t last_ip;
	uint64_t deferred_bits;
	uint64_t returns[PM_PT_RETURN_LIMIT];

	struct pm_pt_clock clock;
	size_t stay;
	uint64_t next_stay_tsc;

	/* What packets have announced for the next TIP or FUP. */
	enum pm_pt_mode next_mode;
	bool next_is_guest;
	bool fup_stands_alone;
	bool aborts;
	struct pm_pt_mark bound[4];
	size_t bound_count;

	bool in_transaction;
	uint32_t blind_since; /* 1 more than the count at the last want of code */
	const struct pm_binary *blind_to;
};

PM_INLINE struct pm_pt_point pm_pt_point_of(const struct pm_pt_chunk *chunk,
					    const struct pm_pt_place *place)
{
	return (struct pm_pt_point){place->step - chunk->steps.items, place->instructions};
}

/* Adds a mark before the next step. */
PM_INLINE void pm_pt_mark(struct pm_pt_walker *walker, struct pm_pt_mark mark)
{
	struct pm_pt_chunk *chunk = walker->chunk;

	mark.point = pm_pt_point_of(chunk, &walker->place);
	mark.timings = chunk->timings.count;
	if (!pm_vector_push(&chunk->marks, mark))
		chunk->failed = true;
}

/* Marks the time that the instructions since the last timing packet suggest. */
void pm_pt_mark_estimate(struct pm_pt_walker *walker);

/* Records an error. The walk goes on at the next address in the trace. */
void pm_pt_fail(struct pm_pt_walker *walker, enum pm_trace_fault fault, uint64_t ip);

/* Fails unless there is code at the address. */
const struct pm_pt_block *pm_pt_require_block(struct pm_pt_walker *walker, uint64_t ip);

/* Makes room for the step that holds the totals, and more. */
bool pm_pt_grow_steps(struct pm_pt_walker *walker);

/* Takes packets for as long as they are plain TNTs, TIPs and CYCs. */
void pm_pt_step_quickly(struct pm_pt_walker *walker);

/* Follows the bits of a TNT packet. */
void pm_pt_step_by_bits(struct pm_pt_walker *walker, uint64_t bits);

/* Follows the code up to an instruction, where the trace says that no branch comes between. */
bool pm_pt_step_to(struct pm_pt_walker *walker, uint64_t ip);

/* Follows the code through the branch that went to `target`, which is 0 if it is not known. */
bool pm_pt_step_through(struct pm_pt_walker *walker, uint64_t target, bool ends_trace);
