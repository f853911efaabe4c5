/* Goes through the blocks of a step again, with hardly a branch of its own to mispredict. */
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

/* The set of exits that would be taken, given the next bit. */
PM_INLINE unsigned pm_pt_route_taken_exits(const struct pm_pt_route *route)
{
	unsigned always = ~(1U << PM_PT_EXIT_NONE | 1U << PM_PT_EXIT_CONDITION);

	return always | route->bits >> 31 << PM_PT_EXIT_CONDITION;
}

/* Whether the block ends in a branch that was taken. */
PM_INLINE bool pm_pt_route_branches(const struct pm_pt_route *route)
{
	return pm_pt_route_taken_exits(route) >> route->block->exit & 1;
}

/* Moves to the next block. After the step's last, the route means nothing. */
PM_INLINE void pm_pt_route_advance(struct pm_pt_route *route)
{
	const struct pm_pt_block *block = route->block;
	bool calls = block->exit == PM_PT_EXIT_CALL, way = pm_pt_route_branches(route);

	route->bits <<= block->exit >= PM_PT_EXIT_CONDITION;
	/* Few steps go on after a return. */
	if (PM_UNLIKELY(block->exit == PM_PT_EXIT_RETURN)) {
		route->block = pm_pt_block_next(route->caller, false);
		route->ip = route->caller_ip + route->caller->distance[0];
		return;
	}
	route->caller = calls ? block : route->caller;
	route->caller_ip = calls ? route->ip : route->caller_ip;
	route->block = pm_pt_block_next(block, way);
	route->ip += block->distance[way];
}
