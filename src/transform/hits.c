#include "transform/hits.h"

#include "format/deferred_chain.h"

/* A large map takes an entry for each part of this size that is hit. */
#define REGION_BITS 16
#define WAYS 2
/* Stands for all of a process's maps. No map reaches it. */
#define WHOLE_SPACE UINT64_MAX

#define ADDRESS_FIELDS \
	(PM_SAMPLE_ADDR | PM_SAMPLE_CALLCHAIN | PM_SAMPLE_BRANCH_STACK | PM_SAMPLE_STACK_USER)
#define PLAIN_FIELDS ((uint64_t)PM_SAMPLE_USUAL_FIELDS & ~(uint64_t)PM_SAMPLE_ADDR)

struct search {
	struct pm_hit_finder *finder;
	const struct pm_record *record;
	const struct pm_context *context;
	uint64_t owner;
	struct pm_recent_hits *recent;
};

PM_INLINE size_t half_of(uint64_t address)
{
	return address >> 63;
}

PM_INLINE struct pm_known_range *ways_for(const struct search *search, uint64_t address)
{
	size_t set = pm_hash_word(search->owner + (address >> REGION_BITS));

	return &search->finder->known[set % (PM_HIT_CACHE_SIZE / WAYS) * WAYS];
}

PM_INLINE const struct pm_known_range *find_known(const struct search *search, uint64_t address)
{
	const struct pm_known_range *ways = ways_for(search, address);

	for (size_t i = 0; i < WAYS; i++)
		if (ways[i].owner == search->owner && address - ways[i].start < ways[i].size)
			return &ways[i];
	return NULL;
}

static void remember(const struct search *search, uint64_t address, struct pm_known_range range)
{
	struct pm_known_range *ways = ways_for(search, address);

	memmove(ways + 1, ways, (WAYS - 1) * sizeof(*ways));
	ways[0] = range;
}

/* Some recorders give the kernel's map all addresses. This leaves out those of user maps. */
static struct pm_known_range kernel_range(const struct search *search, const struct pm_map *map,
					  uint64_t address)
{
	const uint64_t starts[] = {0, address >> 63 << 63, address >> REGION_BITS << REGION_BITS};
	const struct pm_address_space *user = search->context->user;
	const struct pm_map *above = pm_address_space_next(user, address);
	uint64_t start = address, end = above ? PM_MIN(above->start, map->end) : map->end;

	for (size_t i = 0; i < PM_COUNT_OF(starts) && start == address; i++)
		if (pm_address_space_next(user, PM_MAX(starts[i], map->start)) == above)
			start = PM_MAX(starts[i], map->start);
	return (struct pm_known_range){search->owner, start, end - start};
}

static struct pm_error *look_up(const struct search *search, uint64_t address)
{
	const struct pm_map *map = pm_address_space_find(search->context->user, address);

	if (map)
		remember(search, address,
			 (struct pm_known_range){search->owner, map->start, map->end - map->start});
	else if ((map = pm_address_space_find(search->context->kernel, address)))
		remember(search, address, kernel_range(search, map, address));
	else
		return NULL;
	return search->finder->on_hit(search->finder, map, search->record, search->context);
}

PM_INLINE bool is_recent(const struct pm_recent_hits *recent, uint64_t address)
{
	size_t half = half_of(address);

	return address - recent->start[half] < recent->size[half];
}

PM_INLINE struct pm_error *hit(const struct search *search, uint64_t address)
{
	if (PM_LIKELY(is_recent(search->recent, address)))
		return NULL;
	const struct pm_known_range *known = find_known(search, address);

	if (!known)
		return look_up(search, address);
	search->recent->start[half_of(address)] = known->start;
	search->recent->size[half_of(address)] = known->size;
	return NULL;
}

PM_INLINE struct pm_error *hit_words(const struct search *search, struct pm_words chain, bool swap)
{
	for (size_t i = 0; i < chain.count; i++) {
		uint64_t address = pm_load64(chain.data + 8 * i, swap);
		/* One branch that is seldom taken: markers come at places that no CPU predicts. */
		bool is_settled = address >= PM_CHAIN_MARKER_FIRST;

		is_settled |= is_recent(search->recent, address);
		if (PM_UNLIKELY(!is_settled))
			PM_TRY(hit(search, address));
	}
	return NULL;
}

static struct pm_error *hit_chain(const struct search *search, struct pm_words chain)
{
	return chain.swap ? hit_words(search, chain, true) : hit_words(search, chain, false);
}

static struct pm_error *hit_whole_process(const struct search *search)
{
	const struct pm_address_space *space = search->context->user;

	if (find_known(search, WHOLE_SPACE))
		return NULL;
	remember(search, WHOLE_SPACE,
		 (struct pm_known_range){search->owner, WHOLE_SPACE, .size = 1});
	for (const struct pm_map *map = pm_address_space_next(space, 0); map;
	     map = pm_address_space_next(space, map->end))
		PM_TRY(hit(search, map->start));
	return NULL;
}

static struct pm_error *hit_fields(const struct search *search)
{
	uint64_t type = search->record->event->attr.sample_type;
	struct pm_sample sample;

	/* The usual sample needs no more decoding than this. */
	if (!(type & ~PLAIN_FIELDS)) {
		struct pm_cursor tail = pm_sample_tail(search->record);

		pm_sample_read_chain_and_raw(&tail, type, &sample);
		if (PM_LIKELY(!tail.overrun))
			return hit_chain(search, sample.callchain);
	}
	PM_TRY(pm_sample_decode(search->record, &sample));
	if (sample.addr)
		PM_TRY(hit(search, sample.addr));
	PM_TRY(hit_chain(search, sample.callchain));
	for (size_t i = 0; i < sample.branches.count; i += PM_BRANCH_WORDS) {
		PM_TRY(hit(search, pm_word_at(sample.branches, i)));
		PM_TRY(hit(search, pm_word_at(sample.branches, i + 1)));
	}
	return sample.user_stack.size ? hit_whole_process(search) : NULL;
}

struct pm_error *pm_hits_find(struct pm_hit_finder *finder, const struct pm_record *record,
			      const struct pm_context *context)
{
	uint64_t owner = context->maps_serial << 24 ^ (uint32_t)context->pid;
	struct search search = {finder, record, context, owner,
				&finder->recent[pm_hash_word(owner) % PM_HIT_RECENT_OWNERS]};

	if (PM_UNLIKELY(search.recent->owner != owner))
		*search.recent = (struct pm_recent_hits){.owner = owner};
	if (PM_UNLIKELY(record->type == PM_RECORD_CALLCHAIN_DEFERRED))
		return hit_chain(&search, pm_deferred_chain_decode(record));
	if (record->event->layout.ip)
		PM_TRY(hit(&search,
			   pm_load64(record->bytes + record->event->layout.ip, record->swap)));
	return pm_event_has(record->event, ADDRESS_FIELDS) ? hit_fields(&search) : NULL;
}

const struct pm_map *pm_map_made_by(const struct pm_record *record,
				    const struct pm_context *context)
{
	enum pm_cpumode mode = pm_record_cpumode(record);
	bool is_kernel = mode == PM_CPUMODE_KERNEL || mode == PM_CPUMODE_GUEST_KERNEL;
	uint64_t start = pm_mmap_decode(record).start;
	const struct pm_map *map =
		pm_address_space_find(is_kernel ? context->kernel : context->user, start);

	return map && map->start == start ? map : NULL;
}
