/* Goes through the blocks of a step again, with no branch of its own to mispredict. */
#pragma once

#include "itrace/pt/chunk.h"

struct pm_pt_route {
	const struct pm_pt_block *block, *caller; /* the second made the step's open call */
	uint64_t ip, caller_ip;			  /* where they start */
	uint32_t bits;				  /* the next is the highest */
};

/* `ip` is where the step starts, or anything if addresses do not matter. */
PM_INLINE struct pm_pt_route pm_pt_route_of(const struct pm_pt_step *step, uint64_t ip)
{
	return (struct pm_pt_route){step->first, step->first, ip, ip,
				    (uint32_t)step->bits << __builtin_clz(step->bits) << 1};
}

/* Whether the block ends in a branch that was taken. */
PM_INLINE bool pm_pt_route_branches(const struct pm_pt_route *route)
{
	unsigned exit = route->block->exit;

	return (exit != PM_PT_EXIT_NONE) & ((exit != PM_PT_EXIT_CONDITION) | route->bits >> 31);
}

/* Moves to the next block. After the step's last, the route means nothing. */
PM_INLINE void pm_pt_route_advance(struct pm_pt_route *route)
{
	const struct pm_pt_block *block = route->block;
	bool calls = block->exit == PM_PT_EXIT_CALL, returns = block->exit == PM_PT_EXIT_RETURN;
	bool way = pm_pt_route_branches(route) & !returns;
	const struct pm_pt_block *from = returns ? route->caller : block;
	uint64_t from_ip = returns ? route->caller_ip : route->ip;

	route->caller = calls ? block : route->caller;
	route->caller_ip = calls ? route->ip : route->caller_ip;
	route->bits <<= block->exit >= PM_PT_EXIT_CONDITION;
	route->block = pm_pt_block_next(from, way);
	route->ip = from_ip + from->distance[way];
}
