/* Sites to symbols, and symbols to inlined frames and lines. */
#include "base/locked.h"
#include "symbols/demangle.h"
#include "symbols/private.h"

/* A location that has a symbol. */
struct named_location {
	struct pm_location location;
	struct pm_site site;
	uint64_t address;			    /* of the instruction, as the symbols have it */
	const struct pm_source *_Atomic sources[2]; /* by whether they have lines */
};

struct match {
	const char *name; /* NULL if there is no symbol */
	uint64_t start, end;
	uint64_t address;
	bool is_label;
	uint32_t name_size; /* if no NUL ends the name */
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

	return code ? (struct match){code->name, start, start + code->size, .address = offset}
		    : (struct match){0};
}

static struct match match_in_kallsyms(const struct pm_kallsyms *kallsyms, uint64_t address)
{
	struct pm_kernel_symbol symbol = pm_kallsyms_find(kallsyms, address);

	if (!symbol.name.size)
		return (struct match){0};
	return (struct match){(const char *)symbol.name.data, symbol.start, symbol.end, address,
			      .name_size = symbol.name.size};
}

static struct pm_bytes name_of(struct match match)
{
	return match.name_size ? (struct pm_bytes){(const uint8_t *)match.name, match.name_size}
			       : pm_bytes_of(match.name);
}

static struct match match_symbol(const struct pm_loaded_binary *binary, uint64_t offset)
{
	const struct pm_binary_symbols *symbols = &binary->loaded;
	const struct pm_symbol_table *table = symbols->stubs;
	uint64_t address = offset + symbols->shift;

	if (binary->is_jitdump)
		return match_jit_code(binary, offset);
	if (symbols->kallsyms)
		return match_in_kallsyms(symbols->kallsyms, address);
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

	return (struct match){symbol->name, range->start, range->end, address,
			      .is_label = symbol->is_label};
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
		return next.name && !pm_bytes_start_with(name_of(next), "__pfx_");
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

/* Tables go by the low bits of a hash. */
static struct pm_stripe *stripe_for(struct pm_symbols *symbols, uint64_t key)
{
	return &symbols->stripes[(pm_hash_word(key) >> 32) % PM_STRIPE_COUNT];
}

static const char *known_name(struct pm_stripe *stripe, const char *name)
{
	PM_LOCKED(&stripe->lock);

	return pm_table_pointer(&stripe->shown_names, (uintptr_t)name);
}

static const char *keep_name(struct pm_stripe *stripe, const char *name, struct pm_bytes shown)
{
	PM_LOCKED(&stripe->lock);
	union pm_table_value *kept = pm_table_add(&stripe->shown_names, (uintptr_t)name);

	if (kept && !kept->pointer)
		kept->pointer = pm_arena_copy(&stripe->arena, shown);
	return kept ? kept->pointer : NULL;
}

/* NULL means no memory. */
static const char *shown_name(struct pm_symbols *symbols, const char *name)
{
	if (symbols->options.no_demangle || !pm_is_mangled(name))
		return name;

	struct pm_stripe *stripe = stripe_for(symbols, (uintptr_t)name);
	PM_AUTO(pm_buffer_free) struct pm_buffer room = {0};
	const char *shown = known_name(stripe, name);

	if (shown)
		return shown;
	shown = pm_demangle(name, &room);
	return room.failed ? NULL : keep_name(stripe, name, pm_bytes_of(shown));
}

static bool is_same_site(const struct pm_site *a, const struct pm_site *b)
{
	return a->binary == b->binary && a->offset == b->offset &&
	       pm_site_kind(a) == pm_site_kind(b);
}

/* Gives the site's one location, which is a copy of this one if it had none. */
static const struct pm_location *share_location(struct pm_symbols *symbols,
						const struct named_location *fresh)
{
	const struct pm_site *site = &fresh->site;
	uint64_t key = pm_hash_combine(pm_hash_word(site->offset),
				       site->binary->index * PM_SITE_KINDS + pm_site_kind(site));
	struct pm_stripe *stripe = stripe_for(symbols, key);
	PM_LOCKED(&stripe->lock);

	for (union pm_table_value *slot; (slot = pm_table_add(&stripe->locations, key)); key++) {
		struct named_location *named = slot->pointer;

		if (!named) {
			named = slot->pointer = pm_arena_alloc(&stripe->arena, sizeof(*named));
			if (!named)
				break;
			memcpy(named, fresh, sizeof(*named));
		}
		if (is_same_site(&named->site, site))
			return &named->location;
	}
	return NULL;
}

const struct pm_location *pm_site_locate(const struct pm_site *site)
{
	if (!site->binary)
		return &unmapped;

	struct pm_loaded_binary *binary = pm_loaded(site->binary);
	uint64_t offset;

	if (!pm_binary_symbols(binary))
		return NULL;

	struct match match = match_site(binary, site, &offset);

	if (!match.name)
		return &binary->unknown;
	if (match.name_size)
		match.name = keep_name(stripe_for(binary->symbols, (uintptr_t)match.name),
				       match.name, name_of(match));
	if (!match.name)
		return NULL;

	struct named_location fresh = {
		.location = {site->binary, shown_name(binary->symbols, match.name), match.name,
			     offset, match.end - match.start},
		.site = *site,
		.address = match.address,
	};

	return fresh.location.name ? share_location(binary->symbols, &fresh) : NULL;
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

static bool name_frames(struct pm_symbols *symbols, const struct pm_location *location,
			struct pm_source_frames *frames)
{
	if (symbols->options.no_inline)
		frames->all.count = 1;
	pm_vector_last(&frames->all)->linkage_name = location->linkage_name;
	pm_vector_each(frame, &frames->all) {
		frame->function = shown_name(symbols, frame->linkage_name);
		if (!frame->function)
			return false;
	}
	return true;
}

/* Another thread may have been quicker. */
static void keep_source(struct pm_symbols *symbols, const struct pm_source *_Atomic *kept,
			const struct pm_source_frames *frames)
{
	struct pm_stripe *stripe = stripe_for(symbols, (uintptr_t)kept);
	size_t size = frames->all.count * sizeof(*frames->all.items);
	PM_LOCKED(&stripe->lock);
	struct pm_source *source =
		*kept ? NULL : pm_arena_alloc(&stripe->arena, sizeof(*source) + size);

	if (!source)
		return;
	source->count = frames->all.count;
	memcpy(source->frames, frames->all.items, size);
	*kept = source;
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

	if (read_frames(binary, named->address, with_lines, &frames) &&
	    name_frames(binary->symbols, location, &frames))
		keep_source(binary->symbols, &named->sources[with_lines], &frames);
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
