#include "transform/hits.h"

#include "format/deferred_chain.h"

/* A large map takes an entry for each part of this size that is hit. */
#define REGION_BITS 16
#define WAYS 2
/* Stands for all of a process's maps. No map reaches it. */
#define WHOLE_SPACE UINT64_MAX

#define ADDRESS_FIELDS \
	(PM_SAMPLE_ADDR | PM_SAMPLE_CALLCHAIN | PM_SAMPLE_BRANCH_STACK | PM_SAMPLE_STACK_USER)

struct search {
	struct pm_hit_finder *finder;
	const struct pm_record *record;
	const struct pm_context *context;
	uint64_t owner;
};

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

static void remember(const struct search *search, uint64_t address, uint64_t start, uint64_t size)
{
	struct pm_known_range *ways = ways_for(search, address);

	memmove(ways + 1, ways, (WAYS - 1) * sizeof(*ways));
	ways[0] = (struct pm_known_range){search->owner, start, size};
}

static struct pm_error *look_up(const struct search *search, uint64_t address)
{
	const struct pm_map *map = pm_address_space_find(search->context->user, address);

	if (!map)
		map = pm_address_space_find(search->context->kernel, address);
	if (!map)
		return NULL;
	remember(search, address, map->start, map->end - map->start);
	return search->finder->on_hit(search->finder, map, search->record, search->context);
}

PM_INLINE struct pm_error *hit(const struct search *search, uint64_t address)
{
	return PM_LIKELY(find_known(search, address)) ? NULL : look_up(search, address);
}

/* The index of the first word from `index` on that is outside the range. */
PM_INLINE size_t skip_inside(struct pm_words words, bool swap, size_t index, uint64_t start,
			     uint64_t size)
{
	while (index < words.count && pm_load64(words.data + 8 * index, swap) - start < size)
		index++;
	return index;
}

static struct pm_error *hit_chain(const struct search *search, struct pm_words chain)
{
	for (size_t i = 0; i < chain.count;) {
		uint64_t address = pm_word_at(chain, i++);

		if (address >= PM_CHAIN_MARKER_FIRST)
			continue;
		const struct pm_known_range *known = find_known(search, address);
		/* Most frames are in the same map as the one before. */
		if (!known)
			PM_TRY(look_up(search, address));
		else if (chain.swap)
			i = skip_inside(chain, true, i, known->start, known->size);
		else
			i = skip_inside(chain, false, i, known->start, known->size);
	}
	return NULL;
}

static struct pm_error *hit_whole_process(const struct search *search)
{
	const struct pm_address_space *space = search->context->user;

	if (find_known(search, WHOLE_SPACE))
		return NULL;
	remember(search, WHOLE_SPACE, WHOLE_SPACE, 1);
	for (const struct pm_map *map = pm_address_space_next(space, 0); map;
	     map = pm_address_space_next(space, map->end))
		PM_TRY(hit(search, map->start));
	return NULL;
}

static struct pm_error *hit_fields(const struct search *search)
{
	struct pm_sample sample;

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
	struct search search = {finder, record, context,
				context->maps_serial << 24 ^ (uint32_t)context->pid};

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
