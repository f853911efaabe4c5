/* A jitdump file, and the search for each piece of code in it. */
#include "fuzz.h"
#include "symbols/jitdump.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	PM_AUTO(pm_jitdump_free) struct pm_jitdump dump = {0};
	bool is_parsed = pm_jitdump_parse((struct pm_bytes){data, size}, &dump);

	assert(is_parsed);
	pm_vector_each(range, &dump.ranges.all) {
		const struct pm_jit_code *code = &dump.codes.items[range->item];
		const struct pm_range *found = pm_jitdump_find(&dump, range->start, code->time);
		const struct pm_jit_line *line = pm_jitdump_line(&dump, code, code->size);

		assert(range->end <= range->start || (found && found->item >= range->item));
		fuzz_use(strlen(code->name) + (line ? strlen(line->file) : 0));
	}
	return 0;
}
