/* A resolver's life, its caches and its counts. */
#include "base/locked.h"
#include "symbols/resolver_private.h"

/* Entries, of about 40 bytes each, in the caches of all resolvers together and at least in each. */
#define CACHE_BUDGET (256 * 1024)
#define LEAST_CACHE_BUDGET 4096
#define UNCHECKED_OFFSETS_LIMIT 32768 /* in one binary */

struct pm_error *pm_resolver_create(struct pm_symbolizer *symbolizer, struct pm_resolver **ret)
{
	struct pm_resolver *resolver = calloc(1, sizeof(*resolver));

	PM_TRY_ALLOC(resolver);
	symbolizer->resolver_count++;
	resolver->symbolizer = symbolizer;
	resolver->max_stack = symbolizer->symbols->options.max_stack ?: PM_MAX_STACK_LIMIT;
	*ret = resolver;
	return NULL;
}

static void hand_over_counts(struct pm_binary_cache *cache)
{
	struct pm_loaded_binary *binary = pm_loaded(cache->binary);
	bool can_check = binary->has_loaded_symbols;
	struct pm_table_entry *entry;
	uint64_t count = 0;

	for (size_t position = 0; (entry = pm_table_next(&cache->sample_counts, &position));)
		if (!can_check || !pm_binary_has_symbol(binary, entry->key))
			count += entry->value.number;
	pm_table_free(&cache->sample_counts);
	if (count) {
		PM_LOCKED(&binary->symbols->lock);

		*(can_check ? &binary->unnamed_samples : &binary->unchecked_samples) += count;
	}
}

/* The counts of a binary whose symbols may be about to come stay, unless they are too many. */
static void empty_caches(struct pm_resolver *resolver, size_t counts_kept)
{
	pm_vector_each(cache, &resolver->binaries) {
		if (!cache->binary)
			continue;
		if (cache->sample_counts.count > counts_kept ||
		    pm_loaded(cache->binary)->has_loaded_symbols)
			hand_over_counts(cache);
		pm_table_free(&cache->rules);
		for (size_t kind = 0; kind < PM_SITE_KINDS; kind++)
			pm_table_free(&cache->locations[kind]);
	}
	resolver->cached_count = 0;
}

static void hand_over_totals(struct pm_symbols *symbols, const struct pm_symbols_totals *part)
{
	struct pm_symbols_totals *totals = &symbols->totals;
	PM_LOCKED(&symbols->lock);

	totals->samples += part->samples;
	totals->cut_stacks += part->cut_stacks;
	totals->not_unwound += part->not_unwound;
	totals->cut_stack_room = PM_MAX(totals->cut_stack_room, part->cut_stack_room);
	totals->wanted_stack_room = PM_MAX(totals->wanted_stack_room, part->wanted_stack_room);
}

void pm_resolver_destroy(struct pm_resolver *resolver)
{
	if (!resolver)
		return;
	empty_caches(resolver, 0);
	hand_over_totals(resolver->symbolizer->symbols, &resolver->totals);
	resolver->symbolizer->resolver_count--;
	pm_vector_free(&resolver->binaries);
	pm_interner_free(&resolver->rules);
	pm_vector_free(&resolver->frames);
	free(resolver);
}

struct pm_binary_cache *pm_resolver_add_binary(struct pm_resolver *resolver,
					       const struct pm_binary *binary)
{
	while (resolver->binaries.count <= binary->index)
		if (!pm_vector_push(&resolver->binaries, (struct pm_binary_cache){0}))
			return NULL;
	resolver->binaries.items[binary->index].binary = binary;
	return &resolver->binaries.items[binary->index];
}

/* As pm_table_add(), but all caches start again when they are full. */
static union pm_table_value *add_entry(struct pm_resolver *resolver, struct pm_table *table,
				       uint64_t offset)
{
	if (++resolver->cached_count > LEAST_CACHE_BUDGET &&
	    resolver->cached_count > CACHE_BUDGET / resolver->symbolizer->resolver_count)
		empty_caches(resolver, UNCHECKED_OFFSETS_LIMIT);
	return pm_table_add(table, offset);
}

const struct pm_unwind_rule *pm_resolver_add_rule(struct pm_resolver *resolver,
						  struct pm_binary_cache *cache, uint64_t offset)
{
	union pm_unwind_rule_room room;

	if (!pm_binary_unwind_rule(cache->binary, offset, &room))
		return NULL;

	struct pm_atom *rule = pm_intern(
		&resolver->rules, (struct pm_bytes){room.bytes, pm_unwind_rule_size(&room.rule)});
	union pm_table_value *entry = rule ? add_entry(resolver, &cache->rules, offset) : NULL;

	return entry ? entry->pointer = rule->text : NULL;
}

bool pm_resolver_count(struct pm_resolver *resolver, const struct pm_site *site)
{
	resolver->totals.samples++;
	if (!site->binary)
		return true;

	struct pm_binary_cache *cache = pm_resolver_cache(resolver, site->binary);
	const struct pm_loaded_binary *binary = pm_loaded(site->binary);
	/* Where there are no symbols, one offset stands for all. */
	uint64_t offset = binary->has_loaded_symbols && !pm_has_any_symbols(&binary->loaded)
				  ? 0
				  : site->offset;

	if (!cache)
		return false;

	union pm_table_value *count = pm_table_find(&cache->sample_counts, offset)
					      ?: add_entry(resolver, &cache->sample_counts, offset);

	return count && ++count->number;
}

const struct pm_location *pm_resolver_locate(struct pm_resolver *resolver,
					     const struct pm_site *site)
{
	struct pm_binary_cache *cache =
		site->binary ? pm_resolver_cache(resolver, site->binary) : NULL;

	if (!cache)
		return pm_site_locate(site);

	struct pm_table *locations = &cache->locations[pm_site_kind(site)];
	union pm_table_value *entry = pm_table_find(locations, site->offset)
					      ?: add_entry(resolver, locations, site->offset);

	if (entry && !entry->pointer)
		entry->pointer = (void *)pm_site_locate(site);
	return entry ? entry->pointer : NULL;
}
