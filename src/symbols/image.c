#include "symbols/image.h"

#include <stdatomic.h>

#include "base/locked.h"
#include "symbols/dwarf_file.h"
#include "symbols/elf_symbols.h"
#include "symbols/sources.h"

/* What is made once, under the lock, and then read without it. */
enum part {
	SYMBOLS,
	SOURCES,
	LINES,
	EH_FRAME,
	DEBUG_FRAME,
	PART_COUNT
};

enum part_state {
	UNREAD,
	READ,
	LACKED_MEMORY
};

struct pm_image {
	pthread_mutex_t lock; /* for the libelf handles, and the files */
	struct pm_search search;
	struct pm_elf *elf;
	struct pm_elf *debug, *debug_alt, *mini_debug;
	struct pm_dwarf_file dwarf, dwarf_alt;
	bool has_sought_debug, has_sought_alt, has_opened_dwarf;

	_Atomic enum part_state states[PART_COUNT];
	struct pm_image_symbols symbols;
	struct pm_sources sources;
	struct pm_call_frames eh_frame, debug_frame;
};

struct pm_image *pm_image_create(struct pm_elf *elf, const struct pm_search *search)
{
	struct pm_image *image = calloc(1, sizeof(*image));

	if (!image) {
		pm_elf_close(elf);
		return NULL;
	}
	pthread_mutex_init(&image->lock, NULL);
	image->search = *search;
	image->elf = elf;
	image->symbols.defined.shows_mangled = search->provenance->options->no_demangle;
	return image;
}

void pm_image_destroy(struct pm_image *image)
{
	if (!image)
		return;
	pm_call_frames_close(&image->eh_frame);
	pm_call_frames_close(&image->debug_frame);
	pm_sources_close(&image->sources);
	pm_dwarf_file_close(&image->dwarf);
	pm_dwarf_file_close(&image->dwarf_alt);
	pm_symbol_table_free(&image->symbols.defined);
	pm_symbol_table_free(&image->symbols.stubs);
	pm_elf_close(image->mini_debug);
	pm_elf_close(image->debug_alt);
	pm_elf_close(image->debug);
	pm_elf_close(image->elf);
	pthread_mutex_destroy(&image->lock);
	free(image);
}

const struct pm_elf *pm_image_elf(const struct pm_image *image)
{
	return image->elf;
}

/* Gives true the first time. */
static bool once(bool *has_happened)
{
	return !*has_happened && (*has_happened = true);
}

/* The separate debug file, or else the binary itself. */
static const struct pm_elf *debug_file(struct pm_image *image)
{
	if (once(&image->has_sought_debug))
		image->debug = pm_search_debug(&image->search, image->elf);
	return image->debug ?: image->elf;
}

static struct pm_bytes alt_link(struct pm_image *image)
{
	return pm_elf_section_bytes(debug_file(image), ".gnu_debugaltlink");
}

static const struct pm_elf *debug_alt_file(struct pm_image *image)
{
	if (once(&image->has_sought_alt))
		image->debug_alt =
			pm_search_debug_alt(&image->search, debug_file(image), alt_link(image));
	return image->debug_alt;
}

static bool add_defined_symbols(struct pm_image *image, struct pm_symbol_table *table)
{
	const struct pm_elf *elf = image->elf;

	if (!pm_elf_has_section(elf, ".symtab") && pm_elf_has_section(debug_file(image), ".symtab"))
		elf = debug_file(image);
	if (pm_elf_has_section(elf, ".symtab"))
		return pm_elf_add_symbols(elf, ".symtab", table);

	/* MiniDebugInfo is a compressed ELF file with the functions that are not exported. */
	struct pm_bytes packed = pm_elf_section_bytes(elf, ".gnu_debugdata");

	if (packed.size)
		pm_error_free(pm_elf_from_bytes(elf->path, packed, &image->mini_debug));
	return (!image->mini_debug || pm_elf_add_symbols(image->mini_debug, ".symtab", table)) &&
	       pm_elf_add_symbols(elf, ".dynsym", table);
}

static bool read_symbols(struct pm_image *image)
{
	struct pm_image_symbols *symbols = &image->symbols;

	return add_defined_symbols(image, &symbols->defined) &&
	       pm_symbol_table_finish(&symbols->defined) &&
	       pm_elf_add_plt_symbols(image->elf, &symbols->defined, &symbols->stubs) &&
	       pm_symbol_table_finish(&symbols->stubs);
}

static bool has_dwarf(struct pm_image *image)
{
	/* A module's DWARF means nothing before it is relocated. */
	if (once(&image->has_opened_dwarf) && image->elf->type != ET_REL)
		pm_dwarf_file_open(&image->dwarf, debug_file(image));
	return image->dwarf.dwarf;
}

static bool read_sources(struct pm_image *image)
{
	if (!has_dwarf(image))
		return true;
	/* Names need the shared file, for which libdw would take any at the link's path. */
	if (alt_link(image).size &&
	    !(debug_alt_file(image) &&
	      pm_dwarf_file_open_shared(&image->dwarf_alt, image->debug_alt)))
		return true;
	return pm_sources_open(&image->sources, &image->dwarf, &image->dwarf_alt, &image->lock);
}

static bool read_lines(struct pm_image *image)
{
	pm_dwarf_file_unpack_lines(&image->dwarf);
	pm_dwarf_file_unpack_lines(&image->dwarf_alt);
	return true;
}

static bool read_eh_frame(struct pm_image *image)
{
	return pm_call_frames_open_eh_frame(&image->eh_frame, image->elf);
}

static bool read_debug_frame(struct pm_image *image)
{
	const struct pm_elf *debug = debug_file(image);

	return !pm_dwarf_section(debug, "frame").size || !has_dwarf(image) ||
	       pm_call_frames_open_debug_frame(&image->debug_frame, debug,
					       pm_dwarf_section(debug, "frame"));
}

/* False means no memory. */
static bool load(struct pm_image *image, enum part part)
{
	static bool (*const readers[PART_COUNT])(struct pm_image * image) = {
		[SYMBOLS] = read_symbols,   [SOURCES] = read_sources,	      [LINES] = read_lines,
		[EH_FRAME] = read_eh_frame, [DEBUG_FRAME] = read_debug_frame,
	};

	if (image->states[part] == UNREAD) {
		PM_LOCKED(&image->lock);

		if (image->states[part] == UNREAD)
			image->states[part] = readers[part](image) ? READ : LACKED_MEMORY;
	}
	return image->states[part] == READ;
}

const struct pm_image_symbols *pm_image_symbols(struct pm_image *image)
{
	return load(image, SYMBOLS) ? &image->symbols : NULL;
}

bool pm_image_source(struct pm_image *image, uint64_t address, bool with_lines,
		     struct pm_source_frames *frames)
{
	return load(image, SOURCES) && (!with_lines || load(image, LINES)) &&
	       pm_sources_find(&image->sources, address, with_lines, frames);
}

bool pm_image_unwind_rule(struct pm_image *image, uint64_t address, union pm_unwind_rule_room *room)
{
	const struct pm_elf *elf = image->elf;
	const struct pm_architecture *architecture =
		pm_architecture_of_machine(elf->machine, elf->is_64_bit);

	room->rule = pm_no_unwind_rule;
	if (!architecture)
		return true;
	if (!load(image, EH_FRAME))
		return false;
	if (pm_unwind_rule_compile(&image->eh_frame, architecture, address, room))
		return true;
	/* Only GNU ld describes the stubs, and only on some machines. */
	if (pm_elf_is_in_plt(elf, address)) {
		pm_unwind_rule_at_entry(architecture, room);
		return true;
	}
	if (!load(image, DEBUG_FRAME))
		return false;
	pm_unwind_rule_compile(&image->debug_frame, architecture, address, room);
	return true;
}

void pm_image_files(struct pm_image *image, struct pm_binary_files *files)
{
	PM_LOCKED(&image->lock);

	if (image->search.object.kind == PM_OBJECT_VDSO)
		files->image = image->elf->image;
	else
		files->elf = image->elf->path;
	files->debug_alt = debug_alt_file(image) ? image->debug_alt->path : NULL;
	files->debug = image->debug ? image->debug->path : NULL;
}
