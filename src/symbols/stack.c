/* A sample's raw stack. Functions that give a bool give false when memory runs out. */
#include <sys/mman.h>

#include "symbols/resolver_private.h"
#include "symbols/unwinder.h"

/* A map that reaches further than this above the stack pointer is more than the stack. */
#define STACK_SIZE_GUESS PM_MIB

struct walk {
	struct pm_resolver *resolver;
	const struct pm_sample *sample;
	const struct pm_context *context;
	const struct pm_architecture *architecture; /* of the user registers, or NULL */
	bool is_cut;
};

PM_INLINE bool has_room(const struct walk *walk)
{
	return walk->resolver->frames.count < walk->resolver->max_stack;
}

/* NULL means no memory. */
PM_INLINE struct pm_frame *add_frame(struct walk *walk, enum pm_cpumode cpumode, uint64_t address,
				     bool is_return)
{
	struct pm_resolver *resolver = walk->resolver;

	if (!pm_vector_reserve(&resolver->frames, resolver->frames.count + 1))
		return NULL;

	struct pm_frame *frame = &resolver->frames.items[resolver->frames.count++];

	*frame = (struct pm_frame){
		.site.is_return = is_return, .address = address, .cpumode = cpumode};
	return pm_resolver_place(resolver, walk->context, walk->sample->origin.time, frame) ? frame
											    : NULL;
}

/* NULL means no memory. */
PM_INLINE const struct pm_unwind_rule *rule_for(struct walk *walk, const struct pm_frame *frame)
{
	const struct pm_binary *binary = frame->site.binary;
	uint64_t offset = frame->site.offset - frame->site.is_return;

	if (!binary || !pm_binary_has_offsets(binary))
		return &pm_no_unwind_rule;

	struct pm_binary_cache *cache = pm_resolver_cache(walk->resolver, binary);

	if (!cache)
		return NULL;
	return pm_table_pointer(&cache->rules, offset)
		       ?: pm_resolver_add_rule(walk->resolver, cache, offset);
}

/* A function that has not saved the link register has no frame record to lead to its caller. */
static bool add_caller_in_link_register(struct walk *walk, uint64_t next_in_chain)
{
	const struct pm_architecture *architecture = walk->architecture;
	const struct pm_unwind_rule *rule = rule_for(walk, pm_vector_last(&walk->resolver->frames));
	uint64_t caller;

	if (!rule)
		return false;
	if (rule->architecture != architecture || rule->saves_return_address ||
	    rule->is_outermost ||
	    !pm_register_value(&walk->sample->user_registers,
			       walk->sample->event->attr.sample_regs_user,
			       architecture->register_bits[architecture->return_address], &caller))
		return true;
	caller &= architecture->code_mask;
	if (!caller || caller == next_in_chain)
		return true;

	struct pm_frame *frame = add_frame(walk, PM_CPUMODE_USER, caller, true);

	if (frame)
		frame->is_unwound = frame->site.is_certain = true;
	return frame;
}

static enum pm_cpumode cpumode_of_marker(uint64_t marker)
{
	switch (marker) {
	case PM_CHAIN_KERNEL:
		return PM_CPUMODE_KERNEL;
	case PM_CHAIN_USER:
	case PM_CHAIN_USER_DEFERRED:
		return PM_CPUMODE_USER;
	case PM_CHAIN_GUEST_KERNEL:
		return PM_CPUMODE_GUEST_KERNEL;
	case PM_CHAIN_GUEST_USER:
		return PM_CPUMODE_GUEST_USER;
	default:
		return PM_CPUMODE_HYPERVISOR;
	}
}

/* Takes no more than `user_limit` frames of user code. */
static bool add_chain(struct walk *walk, size_t user_limit)
{
	struct pm_words chain = walk->sample->callchain;
	bool has_link_register = walk->architecture && walk->architecture->has_frame_records &&
				 walk->architecture->has_link_register && user_limit > 1;
	enum pm_cpumode cpumode = PM_CPUMODE_UNKNOWN;
	bool is_return = false;

	for (size_t i = 0; i < chain.count && has_room(walk); i++) {
		uint64_t address = pm_word_at(chain, i);

		if (address >= PM_CHAIN_MARKER_FIRST) {
			cpumode = cpumode_of_marker(address);
			is_return = false;
			continue;
		}
		if (cpumode == PM_CPUMODE_USER && !user_limit--)
			break;
		if (!add_frame(walk, cpumode, address, is_return))
			return false;
		if (has_link_register && !is_return && cpumode == PM_CPUMODE_USER &&
		    has_room(walk) &&
		    !add_caller_in_link_register(
			    walk, i + 1 < chain.count ? pm_word_at(chain, i + 1) : 0))
			return false;
		is_return = true;
	}
	return true;
}

/* Each branch is a call that has not returned, and its source is the call instruction itself. */
static bool add_branch_calls(struct walk *walk)
{
	const struct pm_sample *sample = walk->sample;
	struct pm_resolver *resolver = walk->resolver;

	if (!add_chain(walk, 1))
		return false;
	if (has_room(walk) && (!resolver->frames.count ||
			       pm_vector_last(&resolver->frames)->cpumode != PM_CPUMODE_USER)) {
		bool is_in_user_code = (sample->misc & PM_MISC_CPUMODE) == PM_CPUMODE_USER;

		if (!add_frame(walk, PM_CPUMODE_USER,
			       is_in_user_code ? sample->ip : pm_branch_at(sample, 0).to, false))
			return false;
	}
	for (size_t i = 0; i < pm_branch_count(sample) && has_room(walk); i++)
		if (!add_frame(walk, PM_CPUMODE_USER, pm_branch_at(sample, i).from, false))
			return false;
	return true;
}

static void note_cut(struct walk *walk, const struct pm_unwinder *unwinder)
{
	struct pm_symbols_totals *totals = &walk->resolver->totals;
	uint64_t room = walk->sample->user_stack_room;

	/* A copy that did not fill its room stopped at a page that was not there. */
	walk->is_cut = true;
	if (unwinder->stack.size < room)
		return;

	/* The stack ends with its map at the latest. */
	const struct pm_map *map =
		pm_address_space_find(walk->context->user, unwinder->stack_start);
	uint64_t wanted = map ? map->end - unwinder->stack_start : UINT64_MAX;

	if (wanted > STACK_SIZE_GUESS || wanted <= room)
		wanted = 2 * PM_MIN(unwinder->wanted_end - unwinder->stack_start, STACK_SIZE_GUESS);
	totals->cut_stacks++;
	totals->cut_stack_room = PM_MAX(totals->cut_stack_room, room);
	totals->wanted_stack_room = PM_MAX(totals->wanted_stack_room, wanted);
}

/* Code without call-frame information may well keep no frame pointer either. */
static bool follow_frame_pointer(struct walk *walk, struct pm_unwinder *unwinder)
{
	if (!pm_unwinder_follow_frame_pointer(unwinder))
		return false;

	const struct pm_map *map = pm_address_space_find(walk->context->user, unwinder->pc);

	return map && map->prot & PROT_EXEC;
}

static bool add_unwound(struct walk *walk, struct pm_unwinder *unwinder)
{
	/* Only signal frames can lead in a circle, and they are far larger than this assumes. */
	size_t frames_left = unwinder->stack.size / unwinder->architecture->word_size + 2;

	for (; frames_left && has_room(walk); frames_left--) {
		struct pm_frame *frame =
			add_frame(walk, PM_CPUMODE_USER, unwinder->pc, unwinder->is_return);
		const struct pm_unwind_rule *rule = frame ? rule_for(walk, frame) : NULL;

		if (!rule)
			return false;
		frame->is_unwound = true;
		frame->site.is_return &= !rule->is_signal_frame;
		frame->site.is_certain = frame->site.is_return;
		if (rule->architecture == unwinder->architecture
			    ? pm_unwinder_follow_rule(unwinder, rule)
			    : follow_frame_pointer(walk, unwinder))
			continue;
		if (unwinder->wanted_end && !rule->is_outermost)
			note_cut(walk, unwinder);
		break;
	}
	return true;
}

static bool add_frames(struct walk *walk)
{
	const struct pm_sample *sample = walk->sample;
	struct pm_unwinder unwinder;

	if (sample->event->attr.branch_sample_type & PM_BRANCH_CALL_STACK &&
	    pm_branch_count(sample))
		return add_branch_calls(walk);
	if (sample->user_registers.values.count)
		walk->architecture = pm_architecture_of(
			walk->resolver->symbolizer->provenance->family,
			sample->event->attr.sample_regs_user, sample->user_registers.abi);
	if (!sample->user_stack.size || !sample->user_registers.values.count)
		return add_chain(walk, SIZE_MAX);
	if (walk->architecture && pm_unwinder_start(&unwinder, walk->architecture, sample))
		return add_chain(walk, 0) && add_unwound(walk, &unwinder);
	walk->resolver->totals.not_unwound += !walk->architecture;
	return add_chain(walk, SIZE_MAX);
}

struct pm_error *pm_resolver_stack(struct pm_resolver *resolver, const struct pm_sample *sample,
				   const struct pm_context *context, struct pm_stack *stack)
{
	struct walk walk = {.resolver = resolver, .sample = sample, .context = context};

	resolver->frames.count = 0;
	PM_TRY_ALLOC(add_frames(&walk));

	bool is_ip_only = !resolver->frames.count;

	PM_TRY_ALLOC(!is_ip_only ||
		     add_frame(&walk, sample->misc & PM_MISC_CPUMODE, sample->ip, false));
	PM_TRY_ALLOC(pm_resolver_count(resolver, &resolver->frames.items[0].site));
	*stack = (struct pm_stack){resolver->frames.items, resolver->frames.count, walk.is_cut,
				   is_ip_only};
	return NULL;
}
