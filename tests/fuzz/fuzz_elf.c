/* An ELF file: its notes, symbols, stubs, lines and unwind rules, run on itself as the stack. */
#include "fuzz.h"
#include "symbols/image.h"
#include "symbols/unwinder.h"

static void unwind(const struct pm_unwind_rule *rule, struct pm_bytes stack)
{
	struct pm_unwinder unwinder = {
		.architecture = rule->architecture, .known = UINT32_MAX, .stack = stack};

	if (!rule->architecture)
		return;
	pm_unwinder_follow_rule(&unwinder, rule);
	pm_unwinder_follow_frame_pointer(&unwinder);
}

static void visit(struct pm_image *image, const struct pm_symbol_table *table)
{
	const struct pm_elf *elf = pm_image_elf(image);

	for (size_t i = 0; i < PM_MIN(table->ranges.all.count, 32); i++) {
		const struct pm_range *range = &table->ranges.all.items[i];
		uint64_t address = range->start + (range->end - range->start) / 2;
		struct pm_bytes code = pm_elf_bytes_at(elf, address);
		struct pm_source_frames frames = {0};
		union pm_unwind_rule_room room;

		fuzz_use(strlen(pm_symbol_name(table, range)));
		fuzz_use(code.size ? code.data[code.size - 1] : 0);
		fuzz_use((uintptr_t)pm_symbol_table_find(table, address));
		if (pm_image_unwind_rule(image, address, &room))
			unwind(&room.rule, elf->image);
		fuzz_use(pm_image_source(image, address, true, &frames));
		assert(frames.all.count);
		pm_vector_free(&frames.all);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	/* With this symfs, no other file is found. */
	const struct pm_symbols_options options = {.symfs = "/dev/null"};
	const struct pm_provenance provenance = {.options = &options, .release = ""};
	const struct pm_search search = {.provenance = &provenance, .object.path = "/input"};
	struct pm_elf *elf = NULL;

	pm_error_free(pm_elf_from_bytes("input", (struct pm_bytes){data, size}, &elf));
	if (!elf)
		return 0;

	struct pm_image *image = pm_image_create(elf, &search);
	const struct pm_image_symbols *symbols = pm_image_symbols(image);

	visit(image, &symbols->defined);
	visit(image, &symbols->stubs);
	pm_image_destroy(image);
	return 0;
}
