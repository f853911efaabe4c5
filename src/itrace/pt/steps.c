#include "itrace/pt/walker.h"

#define SHORT_TNT_BITS 6
/* Code takes at most this many steps between packets, unless it loops for ever. */
#define SILENT_STEP_LIMIT 4096
/* No real trace has more steps in a byte. It bounds the memory and the count of instructions. */
#define STEPS_PER_BYTE 16
#define STEP_LIMIT (2 * PM_MIB)
#define STEP_ALLOCATION_UNIT 4096

/* They are most of the decoder's memory, and chunks differ little, so they get nothing to spare. */
static bool reserve_steps(struct pm_pt_chunk *chunk, size_t count, size_t wanted)
{
	if (wanted <= chunk->steps.capacity)
		return true;
	if (!count)
		pm_vector_free(&chunk->steps);
	return pm_vector_reserve(&chunk->steps, PM_ROUND_UP(wanted, STEP_ALLOCATION_UNIT));
}

bool pm_pt_grow_steps(struct pm_pt_walker *walker)
{
	struct pm_pt_chunk *chunk = walker->chunk;
	size_t count = walker->place.step ? walker->place.step - chunk->steps.items : 0;
	size_t limit =
		PM_MIN(STEPS_PER_BYTE * chunk->last_psb + 16 * SILENT_STEP_LIMIT, STEP_LIMIT);
	size_t wanted = PM_MIN(count + chunk->last_psb + 1, limit);

	if (count >= limit) {
		pm_pt_fail(walker, PM_FAULT_ENDLESS_LOOP, walker->place.ip);
		walker->packets.at =
			PM_MAX(walker->packets.at, chunk->bytes.data + chunk->last_psb);
		return false;
	}
	if (!reserve_steps(chunk, count, wanted + 1)) {
		chunk->failed = true;
		walker->state = PM_PT_OFF;
		return false;
	}
	walker->place.step = chunk->steps.items + count;
	walker->steps_end = chunk->steps.items + wanted;
	return true;
}

static bool has_room(struct pm_pt_walker *walker)
{
	return walker->place.step < walker->steps_end || pm_pt_grow_steps(walker);
}

/* Without a branch of its own, which would often be mispredicted. */
PM_INLINE void take_path(struct pm_pt_place *place, uint64_t *returns,
			 const struct pm_pt_path *path, unsigned bits)
{
	uint64_t ip = place->ip, popped = returns[place->top % PM_PT_RETURN_LIMIT];
	unsigned pushes = path->effects & PM_PT_PATH_PUSHES;
	unsigned pops = (path->effects & PM_PT_PATH_POPS) / PM_PT_PATH_POPS;
	uint64_t onward = ip + path->end;
	uint64_t to = onward ^ ((onward ^ popped) & -(uint64_t)pops);

	returns[(place->top + 1) % PM_PT_RETURN_LIMIT] = ip + path->return_address;
	*place->step++ = (struct pm_pt_step){
		path->first, to, place->instructions, place->branches, bits, path->blocks, false,
	};
	place->top += pushes - pops;
	place->instructions += path->instructions;
	place->branches += path->branches;
	place->ip = to;
}

const struct pm_pt_block *pm_pt_require_block(struct pm_pt_walker *walker, uint64_t ip)
{
	const struct pm_pt_block *block = pm_pt_paths_block(walker->paths, ip);
	const struct pm_binary *missing = walker->paths->missing;

	if (block)
		return block;
	walker->state = PM_PT_OFF;
	/* A stay in missing code is one error, however many addresses the trace has there. */
	if (walker->blind_since == walker->place.instructions + 1 && walker->blind_to == missing)
		return NULL;
	walker->blind_since = walker->place.instructions + 1;
	walker->blind_to = missing;
	if (missing && !pm_vector_push(&walker->chunk->missing, missing))
		walker->chunk->failed = true;
	pm_pt_fail(walker, PM_FAULT_NO_CODE, ip);
	return NULL;
}

/* The trace does not fit the branch at the end of the block in hand. */
static void fail_at_branch(struct pm_pt_walker *walker)
{
	const struct pm_pt_block *block = pm_pt_require_block(walker, walker->place.ip);

	if (block)
		pm_pt_fail(walker, PM_FAULT_MISMATCH, walker->place.ip + block->last);
}

/* Gives the bits that are left, which are some only if the state has changed. */
static unsigned step_by_few_bits(struct pm_pt_walker *walker, unsigned bits)
{
	struct pm_pt_place *place = &walker->place;

	for (unsigned silent = 0; bits != PM_PT_NO_BITS && has_room(walker);) {
		const struct pm_pt_path *path = pm_pt_paths_find(walker->paths, place->ip, bits);

		if (!path) {
			fail_at_branch(walker);
			break;
		}
		if (path->effects & PM_PT_PATH_POPS &&
		    !walker->returns[place->top % PM_PT_RETURN_LIMIT]) {
			pm_pt_fail(walker, PM_FAULT_MISMATCH, place->ip);
			break;
		}
		if (path->bits_left == bits && ++silent > SILENT_STEP_LIMIT) {
			pm_pt_fail(walker, PM_FAULT_ENDLESS_LOOP, place->ip);
			break;
		}
		take_path(place, walker->returns, path, bits);
		bits = path->bits_left;
		if (path->effects & PM_PT_PATH_NEEDS_TARGET) {
			place->step[-1].to = 0;
			walker->state = PM_PT_DEFERRED;
			break;
		}
	}
	return bits;
}

void pm_pt_step_by_bits(struct pm_pt_walker *walker, uint64_t bits)
{
	while (bits != PM_PT_NO_BITS && walker->state == PM_PT_TRACING) {
		unsigned count = 63 - __builtin_clzll(bits);
		unsigned later = count > SHORT_TNT_BITS ? count - SHORT_TNT_BITS : 0;
		uint64_t left = step_by_few_bits(walker, bits >> later);

		bits = left << later | (bits & (PM_BIT(later) - 1));
	}
	walker->deferred_bits = bits;
}

/* Takes one block alone, or its first `count` instructions. */
static void take_block(struct pm_pt_walker *walker, const struct pm_pt_block *block, unsigned count,
		       uint64_t to)
{
	unsigned exit = count == block->count ? block->exit : PM_PT_EXIT_NONE;
	bool calls = exit == PM_PT_EXIT_CALL || exit == PM_PT_EXIT_INDIRECT_CALL;
	struct pm_pt_path path = {
		.first = block,
		.return_address = block->distance[0],
		.instructions = count,
		.blocks = count == block->count,
		.branches = exit != PM_PT_EXIT_NONE,
		.effects = (calls ? PM_PT_PATH_PUSHES : 0) |
			   (exit == PM_PT_EXIT_RETURN ? PM_PT_PATH_POPS : 0),
	};

	take_path(&walker->place, walker->returns, &path, PM_PT_NO_BITS);
	walker->place.ip = walker->place.step[-1].to = to;
}

/* The block in hand, if the walk can go on. */
static const struct pm_pt_block *next_block(struct pm_pt_walker *walker, unsigned *silent)
{
	if (++*silent <= SILENT_STEP_LIMIT)
		return has_room(walker) ? pm_pt_require_block(walker, walker->place.ip) : NULL;
	pm_pt_fail(walker, PM_FAULT_ENDLESS_LOOP, walker->place.ip);
	return NULL;
}

bool pm_pt_step_to(struct pm_pt_walker *walker, uint64_t ip)
{
	for (unsigned silent = 0; walker->place.ip != ip;) {
		const struct pm_pt_block *block = next_block(walker, &silent);
		uint64_t start = walker->place.ip, at = start;
		unsigned count = 0;

		if (!block)
			return false;
		while (count < block->count && at != ip)
			at += block->lengths[count++];
		if (count == block->count && block->exit > PM_PT_EXIT_CALL) {
			fail_at_branch(walker);
			return false;
		}
		take_block(walker, block, count,
			   count < block->count ? ip : start + block->distance[1]);
	}
	return true;
}

/* Where an address filter ends the trace, any branch can be the last. */
static bool leaves_filter(const struct pm_pt_block *block, uint64_t ip, uint64_t target)
{
	return block->exit != PM_PT_EXIT_NONE &&
	       (target == ip + block->distance[1] ||
		(block->exit == PM_PT_EXIT_CONDITION && target == ip + block->distance[0]));
}

bool pm_pt_step_through(struct pm_pt_walker *walker, uint64_t target, bool ends_trace)
{
	const struct pm_pt_block *block;
	uint64_t kernel_start = walker->setup->trace->kernel_start;

	for (unsigned silent = 0; (block = next_block(walker, &silent));) {
		uint64_t ip = walker->place.ip;

		if (block->exit > PM_PT_EXIT_CONDITION ||
		    (ends_trace && leaves_filter(block, ip, target))) {
			if (ip >= kernel_start && target && target < kernel_start)
				pm_pt_mark_estimate(walker);
			take_block(walker, block, block->count, target);
			walker->place.step[-1].ends_trace = ends_trace;
			return true;
		}
		if (block->exit == PM_PT_EXIT_CONDITION) {
			fail_at_branch(walker);
			break;
		}
		take_block(walker, block, block->count, ip + block->distance[1]);
	}
	return false;
}

/*
 * The next three try one packet with a copy of the place. They give false for anything unusual,
 * which the general code then does again.
 */
#define QUICK_STEP_LIMIT 16

PM_INLINE bool try_bits(struct pm_pt_paths *paths, struct pm_pt_place *place, uint64_t *returns,
			unsigned *bits)
{
	for (const struct pm_pt_step *end = place->step + QUICK_STEP_LIMIT; place->step < end;) {
		const struct pm_pt_path *path = pm_pt_paths_find(paths, place->ip, *bits);

		if (PM_UNLIKELY(!path || path->effects & PM_PT_PATH_NEEDS_TARGET ||
				(path->effects & PM_PT_PATH_POPS) >
					returns[place->top % PM_PT_RETURN_LIMIT]))
			return false;
		take_path(place, returns, path, *bits);
		*bits = path->bits_left;
		if (*bits == PM_PT_NO_BITS)
			return true;
	}
	return false;
}

PM_INLINE bool try_target(struct pm_pt_paths *paths, struct pm_pt_place *place, uint64_t *returns,
			  uint64_t target)
{
	for (const struct pm_pt_step *end = place->step + QUICK_STEP_LIMIT; place->step < end;) {
		const struct pm_pt_path *path = pm_pt_paths_find(paths, place->ip, PM_PT_NO_BITS);

		if (PM_UNLIKELY(!path))
			return false;
		take_path(place, returns, path, PM_PT_NO_BITS);
		if (path->effects & PM_PT_PATH_NEEDS_TARGET) {
			place->ip = place->step[-1].to = target;
			return true;
		}
	}
	return false;
}

/* Takes a short CYC. It leaves a change of task, and making room, to the general code. */
PM_INLINE bool try_cycles(struct pm_pt_walker *walker, const struct pm_pt_place *place,
			  const uint8_t **at)
{
	struct pm_pt_chunk *chunk = walker->chunk;
	const uint8_t *after = *at;
	unsigned cycles = pm_pt_take_short_cyc(&after);

	if (PM_LIKELY(walker->clock.has_cycle && walker->setup->needs_clock)) {
		uint64_t time = pm_pt_clock_after(&walker->clock, cycles);

		if (PM_UNLIKELY(time >= walker->next_stay_tsc ||
				chunk->timings.count == chunk->timings.capacity))
			return false;
		walker->clock.now = time;
		chunk->timings.items[chunk->timings.count++] =
			(struct pm_pt_timing){pm_pt_point_of(chunk, place), time};
	}
	walker->clock.cycles += cycles;
	*at = after;
	return true;
}

void pm_pt_step_quickly(struct pm_pt_walker *walker)
{
	const uint8_t *at = walker->packets.at, *start = at, *after_cycles = NULL;
	const uint8_t *end = walker->chunk->bytes.data + walker->chunk->last_psb;
	const struct pm_pt_step *steps_end = walker->steps_end;
	uint64_t kernel_start = walker->setup->trace->kernel_start, last_ip = walker->last_ip;
	struct pm_pt_paths *paths = walker->paths;
	struct pm_pt_place place = walker->place;
	unsigned bits = PM_PT_NO_BITS;

	while (end - at > (ptrdiff_t)sizeof(last_ip) && steps_end - place.step > QUICK_STEP_LIMIT) {
		unsigned header = *at;

		if (pm_pt_is_short_tnt(header)) {
			at++;
			bits = header >> 1;
			if (PM_UNLIKELY(!try_bits(paths, &place, walker->returns, &bits)))
				break;
			continue;
		}
		if (pm_pt_is_short_cyc(at)) {
			if (!try_cycles(walker, &place, &at))
				break;
			after_cycles = at;
			continue;
		}
		unsigned size = pm_pt_address_size(header >> 5);
		uint64_t target = pm_pt_address(last_ip, header >> 5, pm_pt_load(at + 1));

		if ((header & PM_PT_IP_HEADER_MASK) != PM_PT_TIP_HEADER || !size ||
		    (place.ip >= kernel_start && target < kernel_start) ||
		    !try_target(paths, &place, walker->returns, target))
			break;
		last_ip = target;
		at += 1 + size;
	}
	walker->packets.at = at;
	walker->place = place;
	walker->last_ip = last_ip;
	if (at != start)
		walker->clock.follows_cycles = at == after_cycles;
	if (bits != PM_PT_NO_BITS)
		pm_pt_step_by_bits(walker, bits);
}
