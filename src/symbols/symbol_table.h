/* Named address ranges, from any source. All zeros is empty. */
#pragma once

#include "base/arena.h"
#include "symbols/ranges.h"

enum pm_binding {
	PM_BINDING_WEAK,
	PM_BINDING_LOCAL,
	PM_BINDING_GLOBAL
};

struct pm_symbol {
	const char *name;
	uint8_t binding; /* enum pm_binding */
	bool is_label;	 /* neither a function nor an object */
	bool is_unsized; /* it ends where the next starts, if that is before the given end */
};

struct pm_symbol_table {
	PM_VECTOR(struct pm_symbol) symbols;
	struct pm_ranges ranges; /* their items are indexes of symbols */
	struct pm_arena names;	 /* for those that are stored nowhere else */
	bool shows_mangled;	 /* which decides between aliases */
};

/* Each of these three gives false when memory runs out. Growing step by step costs page faults. */
static inline bool pm_symbol_table_reserve(struct pm_symbol_table *table, size_t more)
{
	return pm_vector_reserve(&table->symbols, table->symbols.count + more) &&
	       pm_vector_reserve(&table->ranges.all, table->symbols.count + more);
}

/* The name must outlive the table. */
static inline bool pm_symbol_table_add(struct pm_symbol_table *table, uint64_t start, uint64_t end,
				       struct pm_symbol symbol)
{
	return pm_vector_push(&table->symbols, symbol) &&
	       pm_ranges_add(&table->ranges, start, end, table->symbols.count - 1);
}

/* Makes the table ready for searching, after which any thread may read it. */
bool pm_symbol_table_finish(struct pm_symbol_table *table);

/* The innermost symbol at the address, or NULL. Of aliases, it is the one that perf shows. */
const struct pm_range *pm_symbol_table_find(const struct pm_symbol_table *table, uint64_t address);

/* The start of the first symbol with this name. It reads the whole table. */
bool pm_symbol_table_address_of(const struct pm_symbol_table *table, const char *name,
				uint64_t *address);

static inline const char *pm_symbol_name(const struct pm_symbol_table *table,
					 const struct pm_range *range)
{
	return table->symbols.items[range->item].name;
}

void pm_symbol_table_free(struct pm_symbol_table *table);
