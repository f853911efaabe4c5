#include "symbols/perf_map.h"

#include "base/user_text.h"
#include "symbols/text_fields.h"

bool pm_perf_map_parse(struct pm_bytes text, struct pm_symbol_table *table)
{
	for (struct pm_cursor lines = pm_user_text_lines(text); pm_cursor_left(&lines);) {
		struct pm_cursor line = pm_cursor_over(pm_user_text_line(&lines), false);
		uint64_t start, size;

		if (!pm_text_hex(&line, &start) || !pm_text_hex(&line, &size))
			continue;

		struct pm_bytes name = pm_text_rest(&line);

		if (!name.size)
			continue;

		struct pm_symbol symbol = {.name = pm_arena_copy(&table->names, name)};

		if (!symbol.name ||
		    !pm_symbol_table_add(table, start, start + PM_MAX(size, 1), symbol))
			return false;
	}
	return pm_symbol_table_finish(table);
}
