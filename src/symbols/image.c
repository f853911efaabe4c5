#include "symbols/image.h"

#include <stdatomic.h>

#include "base/locked.h"
#include "symbols/dwarf_file.h"
#include "symbols/elf_symbols.h"

/* Once it is open, it is read without the lock. */
struct lazy_frames {
	atomic_bool is_open;
	bool lacked_memory;
	struct pm_call_frames frames;
};

struct pm_image {
	pthread_mutex_t lock; /* for all below but `elf`'s fields; libelf and libdw need it */
	struct pm_search search;
	struct pm_elf *elf;
	struct pm_elf *debug, *debug_alt, *mini_debug;
	bool has_sought_debug, has_sought_alt, has_read_symbols, has_opened_dwarf, has_opened_alt;
	bool lacked_memory;
	atomic_bool lacks_sources; /* is known to; it is read without the lock */

	struct pm_image_symbols symbols;
	struct pm_dwarf_file dwarf, dwarf_alt;
	struct pm_source_index sources;

	struct lazy_frames eh_frame, debug_frame;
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
	pm_call_frames_close(&image->eh_frame.frames);
	pm_call_frames_close(&image->debug_frame.frames);
	pm_source_index_free(&image->sources);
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

const struct pm_image_symbols *pm_image_symbols(struct pm_image *image)
{
	PM_LOCKED(&image->lock);
	struct pm_image_symbols *symbols = &image->symbols;

	if (once(&image->has_read_symbols))
		image->lacked_memory =
			!add_defined_symbols(image, &symbols->defined) ||
			!pm_symbol_table_finish(&symbols->defined) ||
			!pm_elf_add_plt_symbols(image->elf, &symbols->defined, &symbols->stubs) ||
			!pm_symbol_table_finish(&symbols->stubs);
	return image->lacked_memory ? NULL : symbols;
}

static Dwarf *dwarf_of(struct pm_image *image)
{
	/* A module's DWARF means nothing before it is relocated. */
	if (once(&image->has_opened_dwarf) && image->elf->type != ET_REL)
		pm_dwarf_file_open(&image->dwarf, debug_file(image));
	return image->dwarf.dwarf;
}

/* Whether names can be read. libdw would take any file at the link's path for the shared one. */
static bool has_sources(struct pm_image *image)
{
	if (image->sources.dwarf || !dwarf_of(image))
		return image->sources.dwarf;
	if (alt_link(image).size) {
		if (!debug_alt_file(image) || !once(&image->has_opened_alt) ||
		    !pm_dwarf_file_open(&image->dwarf_alt, image->debug_alt))
			return false;
		dwarf_setalt(image->dwarf.dwarf, image->dwarf_alt.dwarf);
	}
	image->sources.dwarf = image->dwarf.dwarf;
	return true;
}

static bool add_bare_frame(struct pm_source_frames *frames)
{
	return pm_vector_push(&frames->all, (struct pm_source_frame){0});
}

bool pm_image_source(struct pm_image *image, uint64_t address, bool with_lines,
		     struct pm_source_frames *frames)
{
	if (image->lacks_sources)
		return add_bare_frame(frames);

	PM_LOCKED(&image->lock);

	if (!has_sources(image)) {
		image->lacks_sources = true;
		return add_bare_frame(frames);
	}
	if (with_lines) {
		pm_dwarf_file_unpack_lines(&image->dwarf);
		pm_dwarf_file_unpack_lines(&image->dwarf_alt);
	}
	return pm_source_index_find(&image->sources, address, with_lines, frames);
}

static bool open_debug_frame(struct pm_image *image)
{
	const struct pm_elf *debug = debug_file(image);

	return !pm_dwarf_debug_frame(debug).size || !dwarf_of(image) ||
	       pm_call_frames_open_debug_frame(&image->debug_frame.frames, debug,
					       pm_dwarf_debug_frame(debug));
}

/* False means no memory. */
static bool open_frames(struct pm_image *image, struct lazy_frames *lazy)
{
	if (!lazy->is_open) {
		PM_LOCKED(&image->lock);

		if (!lazy->is_open)
			lazy->lacked_memory =
				lazy == &image->eh_frame
					? !pm_call_frames_open_eh_frame(&lazy->frames, image->elf)
					: !open_debug_frame(image);
		lazy->is_open = true;
	}
	return !lazy->lacked_memory;
}

bool pm_image_unwind_rule(struct pm_image *image, uint64_t address, union pm_unwind_rule_room *room)
{
	const struct pm_elf *elf = image->elf;
	const struct pm_architecture *architecture =
		pm_architecture_of_machine(elf->machine, elf->is_64_bit);

	room->rule = pm_no_unwind_rule;
	if (!architecture)
		return true;
	if (!open_frames(image, &image->eh_frame))
		return false;
	if (pm_unwind_rule_compile(&image->eh_frame.frames, architecture, address, room))
		return true;
	/* Only GNU ld describes the stubs, and only on some machines. */
	if (pm_elf_is_in_plt(elf, address)) {
		pm_unwind_rule_at_entry(architecture, room);
		return true;
	}
	if (!open_frames(image, &image->debug_frame))
		return false;
	pm_unwind_rule_compile(&image->debug_frame.frames, architecture, address, room);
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
