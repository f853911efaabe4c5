#include "symbols/symbol_table.h"

#include "symbols/demangle.h"

bool pm_symbol_table_finish(struct pm_symbol_table *table)
{
	if (!pm_ranges_sort(&table->ranges))
		return false;

	struct pm_range *ranges = table->ranges.all.items;

	/* Of unsized aliases this leaves the last, as perf does. */
	for (size_t i = 1; i < table->ranges.all.count; i++)
		if (table->symbols.items[ranges[i - 1].item].is_unsized)
			ranges[i - 1].end = PM_MIN(ranges[i - 1].end, ranges[i].start);
	pm_ranges_link(&table->ranges);
	return true;
}

/* Higher for fewer underscores at the start, and then for a longer name. */
static uint64_t rank_of_name(const struct pm_symbol_table *table, const char *name)
{
	PM_AUTO(pm_buffer_free) struct pm_buffer room = {0};

	if (!table->shows_mangled)
		name = pm_demangle(name, &room);
	return (uint64_t)(UINT32_MAX - strspn(name, "_")) << 32 | (uint32_t)strlen(name);
}

static bool is_better_alias(const struct pm_symbol_table *table, size_t index, size_t other_index)
{
	const struct pm_symbol *symbol = &table->symbols.items[index];
	const struct pm_symbol *other = &table->symbols.items[other_index];

	if (symbol->is_label != other->is_label)
		return other->is_label;
	if (symbol->binding != other->binding)
		return symbol->binding > other->binding;
	return rank_of_name(table, symbol->name) > rank_of_name(table, other->name);
}

struct search {
	const struct pm_symbol_table *table;
	const struct pm_range *best;
};

static void consider(void *context, const struct pm_range *range)
{
	struct search *search = context;
	const struct pm_range *best = search->best;

	if (!best || range->start > best->start ||
	    is_better_alias(search->table, range->item, best->item))
		search->best = range;
}

const struct pm_range *pm_symbol_table_find(const struct pm_symbol_table *table, uint64_t address)
{
	struct search search = {.table = table};

	pm_ranges_visit(&table->ranges, address, consider, &search);
	return search.best;
}

bool pm_symbol_table_address_of(const struct pm_symbol_table *table, const char *name,
				uint64_t *address)
{
	pm_vector_each(range, &table->ranges.all) {
		if (strcmp(pm_symbol_name(table, range), name) == 0) {
			*address = range->start;
			return true;
		}
	}
	return false;
}

void pm_symbol_table_free(struct pm_symbol_table *table)
{
	pm_vector_free(&table->symbols);
	pm_ranges_free(&table->ranges);
	pm_arena_free(&table->names);
}
