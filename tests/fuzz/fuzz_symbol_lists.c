/* The same text as a kallsyms file and as a perf map. */
#include "fuzz.h"
#include "symbols/demangle.h"
#include "symbols/kallsyms.h"
#include "symbols/perf_map.h"

/* Every range that holds anything must lead to a symbol at its first byte. */
static void check_table(struct pm_symbol_table *table)
{
	PM_AUTO(pm_buffer_free) struct pm_buffer room = {0};

	for (size_t i = 0; i < PM_MIN(table->ranges.all.count, 64); i++) {
		const struct pm_range *range = &table->ranges.all.items[i];
		const struct pm_range *found = pm_symbol_table_find(table, range->start);

		assert(range->end <= range->start || (found && found->start == range->start));
		assert(!found == !pm_ranges_find(&table->ranges, range->start));
		fuzz_use(strlen(pm_demangle(pm_symbol_name(table, range), &room)));
	}
}

/* From a landmark on, each symbol must start where the one before it ends. */
static void check_kallsyms(const struct pm_kallsyms *kallsyms)
{
	uint64_t address = 0;

	pm_kallsyms_address_of(kallsyms, "_text", &address);
	for (struct pm_kernel_symbol symbol;
	     (symbol = pm_kallsyms_find(kallsyms, address)).name.size; address = symbol.end) {
		assert(symbol.start == address && symbol.end > address);
		fuzz_use(symbol.name.data[symbol.name.size - 1]);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	PM_AUTO(pm_kallsyms_free) struct pm_kallsyms kallsyms = {0};
	PM_AUTO(pm_symbol_table_free) struct pm_symbol_table map = {0};
	bool are_parsed = pm_kallsyms_parse(&kallsyms, (struct pm_bytes){data, size}) &&
			  pm_perf_map_parse((struct pm_bytes){data, size}, &map);

	assert(are_parsed);
	check_kallsyms(&kallsyms);
	check_table(&map);
	fuzz_use(pm_kallsyms_has_module(&kallsyms, "[ext4]", 0));
	return 0;
}
