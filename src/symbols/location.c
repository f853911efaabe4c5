/* Sites to symbols, and symbols to inlined frames and lines. */
#include "symbols/demangle.h"
#include "symbols/locked.h"
#include "symbols/private.h"

/* A location that has a symbol. */
struct named_location {
	struct pm_location location;
	uint64_t address;			    /* of the instruction, as the symbols have it */
	const struct pm_source *_Atomic sources[2]; /* by whether they have lines */
};

struct match {
	const char *name; /* NULL if there is no symbol */
	uint64_t start, end;
	uint64_t address;
	bool is_label;
};

static const struct pm_location unmapped;
static const struct pm_source no_source;

static const struct pm_jit_code *jit_code_at(const struct pm_loaded_binary *binary, uint64_t offset)
{
	uint64_t index = offset >> PM_JIT_CODE_SHIFT;

	return index < binary->jitdump.codes.count ? &binary->jitdump.codes.items[index] : NULL;
}

static struct match match_jit_code(const struct pm_loaded_binary *binary, uint64_t offset)
{
	const struct pm_jit_code *code = jit_code_at(binary, offset);
	uint64_t start = offset >> PM_JIT_CODE_SHIFT << PM_JIT_CODE_SHIFT;

	return code ? (struct match){code->name, start, start + code->size, offset, false}
		    : (struct match){0};
}

static struct match match_symbol(const struct pm_loaded_binary *binary, uint64_t offset)
{
	const struct pm_binary_symbols *symbols = &binary->loaded;
	const struct pm_symbol_table *table = symbols->stubs;
	uint64_t address = offset + symbols->shift;

	if (binary->is_jitdump)
		return match_jit_code(binary, offset);
	if (!symbols->table || (pm_binary_has_offsets(&binary->binary) &&
				!pm_elf_address_of(pm_image_elf(symbols->image), offset, &address)))
		return (struct match){0};

	const struct pm_range *range = table ? pm_symbol_table_find(table, address) : NULL;

	if (!range) {
		table = symbols->table;
		range = binary->binary.kind == PM_OBJECT_JIT
				? pm_ranges_find(&table->ranges, address)
				: pm_symbol_table_find(table, address);
	}
	if (!range)
		return (struct match){0};

	const struct pm_symbol *symbol = &table->symbols.items[range->item];

	return (struct match){symbol->name, range->start, range->end, address, symbol->is_label};
}

bool pm_binary_has_symbol(const struct pm_loaded_binary *binary, uint64_t offset)
{
	return match_symbol(binary, offset).name;
}

/*
 * Code runs on into a label. A kernel chain does not say which addresses were interrupted, maybe at
 * a function's start, but a call at a function's end is followed by padding named __pfx_NEXT.
 */
static bool may_resume_at(const struct pm_loaded_binary *binary, struct match next)
{
	enum pm_object_kind kind = binary->binary.kind;

	if (kind == PM_OBJECT_KERNEL || kind == PM_OBJECT_MODULE)
		return next.name && !pm_bytes_start_with(pm_bytes_of(next.name), "__pfx_");
	return next.is_label;
}

/*
 * A call that never returns can be a function's last instruction, so a return address belongs to
 * the byte before it. Where that has no symbol, as before a signal trampoline, it has its own.
 */
static struct match match_site(const struct pm_loaded_binary *binary, const struct pm_site *site,
			       uint64_t *offset)
{
	struct match match = {0};

	if (site->is_return)
		match = match_symbol(binary, site->offset - 1);
	*offset = match.address + 1 - match.start;
	if (site->is_return && site->is_certain)
		return match;
	if (!match.name || (match.address + 1 == match.end &&
			    may_resume_at(binary, match_symbol(binary, site->offset)))) {
		match = match_symbol(binary, site->offset);
		*offset = match.address - match.start;
	}
	return match;
}

static const char *shown_name(struct pm_loaded_binary *binary, const char *name)
{
	if (binary->symbols->options.no_demangle || name[0] != '_')
		return name;

	union pm_table_value *shown = pm_table_add(&binary->shown_names, (uintptr_t)name);

	if (shown && !shown->pointer)
		shown->pointer = (void *)pm_demangle(name, &binary->arena);
	return shown ? shown->pointer : NULL;
}

static struct pm_location *add_location(struct pm_loaded_binary *binary, const struct pm_site *site)
{
	uint64_t offset;
	struct match match = match_site(binary, site, &offset);

	if (!match.name)
		return &binary->unknown;

	const char *name = shown_name(binary, match.name);
	struct named_location *named = pm_arena_alloc(&binary->arena, sizeof(*named));
	union pm_table_value *slot =
		pm_table_add(&binary->locations[pm_site_kind(site)], site->offset);

	if (!name || !named || !slot)
		return NULL;
	*named = (struct named_location){
		.location = {&binary->binary, name, match.name, offset, match.end - match.start},
		.address = match.address,
	};
	return slot->pointer = &named->location;
}

const struct pm_location *pm_site_locate(const struct pm_site *site)
{
	if (!site->binary)
		return &unmapped;

	struct pm_loaded_binary *binary = pm_loaded(site->binary);
	const struct pm_binary_symbols *symbols = pm_binary_symbols(binary);

	if (!symbols || !symbols->table)
		return symbols ? &binary->unknown : NULL;

	PM_LOCKED(&binary->lock);

	return pm_table_pointer(&binary->locations[pm_site_kind(site)], site->offset)
		       ?: add_location(binary, site);
}

static bool read_frames(struct pm_loaded_binary *binary, uint64_t address, bool with_lines,
			struct pm_source_frames *frames)
{
	struct pm_source_frame frame = {0};

	if (binary->loaded.image && (with_lines || !binary->symbols->options.no_inline))
		return pm_image_source(binary->loaded.image, address, with_lines, frames);
	if (binary->is_jitdump) {
		const struct pm_jit_line *line =
			pm_jitdump_line(&binary->jitdump, jit_code_at(binary, address), address);

		if (line)
			frame = (struct pm_source_frame){.file = line->file, .line = line->line};
	}
	return pm_vector_push(&frames->all, frame);
}

static const struct pm_source *keep_source(struct pm_loaded_binary *binary,
					   const struct pm_location *location,
					   const struct pm_source_frames *frames)
{
	size_t count = binary->symbols->options.no_inline ? 1 : frames->all.count;
	struct pm_source *source =
		pm_arena_alloc(&binary->arena, sizeof(*source) + count * sizeof(source->frames[0]));

	if (!source)
		return NULL;
	source->count = count;
	for (size_t i = 0; i < count; i++) {
		struct pm_source_frame *frame = &source->frames[i];

		*frame = frames->all.items[i];
		if (i == count - 1)
			frame->linkage_name = location->linkage_name;
		frame->function = shown_name(binary, frame->linkage_name);
		if (!frame->function)
			return NULL;
	}
	return source;
}

static const struct pm_source *source_of(const struct pm_location *location, bool with_lines)
{
	if (!location->name)
		return &no_source;

	struct named_location *named = PM_CONTAINER_OF(location, struct named_location, location);
	const struct pm_source *source = named->sources[with_lines];

	if (source)
		return source;

	struct pm_loaded_binary *binary = pm_loaded(location->binary);
	struct pm_source_frames frames = {0};

	if (read_frames(binary, named->address, with_lines, &frames)) {
		PM_LOCKED(&binary->lock);

		if (!named->sources[with_lines])
			named->sources[with_lines] = keep_source(binary, location, &frames);
	}
	pm_vector_free(&frames.all);
	return named->sources[with_lines];
}

const struct pm_source *pm_location_source(const struct pm_location *location)
{
	return source_of(location, true);
}

const struct pm_source *pm_location_inlines(const struct pm_location *location)
{
	return source_of(location, false);
}
