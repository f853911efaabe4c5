/* Addresses to sites, through the maps of a task. */
#include "symbols/resolver_private.h"

#define KERNEL_SIZE_LIMIT (64 * PM_MIB)

/* Leaves the frame as it is unless the process's jitdump file has code at its address. */
static bool place_in_jitdump(struct pm_resolver *resolver, const struct pm_context *context,
			     uint64_t time, struct pm_frame *frame)
{
	const struct pm_binary *binary =
		pm_binary_of_object(resolver->symbolizer, context->jit_dump, 0);

	if (!binary || !pm_binary_symbols(pm_loaded(binary)))
		return false;

	const struct pm_jitdump *dump = &pm_loaded(binary)->jitdump;
	bool has_same_clock =
		dump->has_monotonic_times && resolver->symbolizer->has_monotonic_times;
	const struct pm_range *code = pm_jitdump_find(dump, frame->address - frame->site.is_return,
						      has_same_clock ? time : UINT64_MAX);

	if (code) {
		frame->site.binary = binary;
		frame->site.offset =
			((uint64_t)code->item << PM_JIT_CODE_SHIFT) + frame->address - code->start;
	}
	return true;
}

/* The entry's size stays 0 if nothing is mapped at the address. */
static bool look_up_map(struct pm_resolver *resolver, const struct pm_context *context,
			const struct pm_address_space *space, uint64_t address,
			struct pm_cached_map *entry)
{
	const struct pm_map *map = pm_address_space_find(space, address);
	const struct pm_binary *binary = map ? pm_binary_of(resolver->symbolizer, map) : NULL;

	*entry = (struct pm_cached_map){0};
	if (!binary)
		return !map;
	*entry = (struct pm_cached_map){
		.maps_serial = context->maps_serial,
		.start = map->start,
		.size = map->end - map->start,
		.shift = pm_binary_has_offsets(binary) ? map->pgoff - map->start : 0,
		.space = space,
		.map = map,
		.binary = binary,
	};
	return true;
}

PM_INLINE bool place_in_space(struct pm_resolver *resolver, const struct pm_context *context,
			      const struct pm_address_space *space, struct pm_frame *frame)
{
	uint64_t address = frame->address;
	size_t slot =
		pm_hash_word((address >> 16) + (context->maps_serial << 40)) % PM_MAP_CACHE_SIZE;
	struct pm_cached_map *entry = &resolver->maps[slot];

	if (PM_UNLIKELY(entry->maps_serial != context->maps_serial || entry->space != space ||
			address - entry->start >= entry->size) &&
	    !look_up_map(resolver, context, space, address, entry))
		return false;
	frame->map = entry->map;
	frame->site.binary = entry->binary;
	frame->site.offset = address + entry->shift;
	return true;
}

static const struct pm_map *kernel_map(struct pm_resolver *resolver,
				       const struct pm_context *context)
{
	struct pm_cached_map *entry = &resolver->kernel;

	if (entry->maps_serial != context->maps_serial || entry->space != context->kernel) {
		const struct pm_map *map = pm_address_space_next(context->kernel, 0);

		while (map && map->object->kind != PM_OBJECT_KERNEL)
			map = pm_address_space_next(context->kernel, map->end);
		*entry = (struct pm_cached_map){
			.maps_serial = context->maps_serial, .space = context->kernel, .map = map};
	}
	return entry->map;
}

/* The kernel's map leaves out its start-up code, which idle stacks lead to, and often its data. */
static bool place_after_kernel(struct pm_resolver *resolver, const struct pm_context *context,
			       struct pm_frame *frame)
{
	const struct pm_map *map = kernel_map(resolver, context);
	struct pm_site site = frame->site;

	if (!map || frame->address - map->end > KERNEL_SIZE_LIMIT)
		return true;
	site.binary = pm_binary_of(resolver->symbolizer, map);

	const struct pm_location *location =
		site.binary ? pm_resolver_locate(resolver, &site) : NULL;

	if (location && location->name) {
		frame->site = site;
		frame->map = map;
	}
	return location;
}

static const struct pm_address_space *space_for(const struct pm_context *context,
						enum pm_cpumode cpumode)
{
	switch (cpumode) {
	case PM_CPUMODE_UNKNOWN:
		return context->user;
	case PM_CPUMODE_USER:
	case PM_CPUMODE_GUEST_USER:
		return context->guest == (cpumode == PM_CPUMODE_GUEST_USER) ? context->user : NULL;
	case PM_CPUMODE_KERNEL:
	case PM_CPUMODE_GUEST_KERNEL:
		return context->guest == (cpumode == PM_CPUMODE_GUEST_KERNEL) ? context->kernel
									      : NULL;
	default:
		return NULL;
	}
}

bool pm_resolver_place(struct pm_resolver *resolver, const struct pm_context *context,
		       uint64_t time, struct pm_frame *frame)
{
	if (!place_in_space(resolver, context, space_for(context, frame->cpumode), frame))
		return false;
	if (PM_UNLIKELY(!frame->map)) {
		if (frame->cpumode == PM_CPUMODE_UNKNOWN)
			return place_in_space(resolver, context, context->kernel, frame);
		return frame->cpumode != PM_CPUMODE_KERNEL || context->guest ||
		       place_after_kernel(resolver, context, frame);
	}
	if (PM_UNLIKELY(context->jit_dump) && frame->site.binary->kind == PM_OBJECT_JIT)
		return place_in_jitdump(resolver, context, time, frame);
	return true;
}

struct pm_error *pm_resolver_frame(struct pm_resolver *resolver, const struct pm_context *context,
				   enum pm_cpumode cpumode, uint64_t address, uint64_t time,
				   struct pm_frame *frame)
{
	*frame = (struct pm_frame){.address = address, .cpumode = cpumode};
	PM_TRY_ALLOC(pm_resolver_place(resolver, context, time, frame));
	return NULL;
}

struct pm_error *pm_resolver_ip(struct pm_resolver *resolver, const struct pm_sample *sample,
				const struct pm_context *context, struct pm_frame *frame)
{
	PM_TRY(pm_resolver_frame(resolver, context, sample->misc & PM_MISC_CPUMODE, sample->ip,
				 sample->origin.time, frame));
	PM_TRY_ALLOC(pm_resolver_count(resolver, &frame->site));
	return NULL;
}
