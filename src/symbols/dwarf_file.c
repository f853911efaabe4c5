/*
 * Left to itself, libdw inflates every debug section with zlib as it opens a file, and does not
 * know zstd. So the sections are unpacked here, and those that are never read are hidden from it.
 */
#include "symbols/dwarf_file.h"

#include <stdio.h>

#include "symbols/unpack.h"

#define SECTION_NAME_LIMIT 32

static bool is_never_read(const char *name)
{
	static const char *const prefixes[] = {".debug_loc", ".debug_mac", ".debug_pub",
					       ".debug_types"};

	for (size_t i = 0; i < PM_COUNT_OF(prefixes); i++)
		if (pm_bytes_start_with(pm_bytes_of(name), prefixes[i]))
			return true;
	return false;
}

static bool unpack(const struct pm_packed_section *section)
{
	return pm_unpack_section(section->method, section->packed, section->room, section->size);
}

/* Points libelf at the unpacked contents. Line tables only get their room, as few want them. */
static bool replace_contents(struct pm_dwarf_file *file, const struct pm_elf *elf,
			     struct pm_elf_section *section)
{
	struct pm_cursor stored = pm_cursor_over(pm_section_bytes(elf, section), elf->swap);
	Elf_Data *data = elf_getdata(section->handle, NULL);
	bool can_wait = strcmp(section->name, ".debug_line") == 0 && !file->lines.room;
	GElf_Chdr header;

	if (!data || !gelf_getchdr(section->handle, &header))
		return false;
	pm_cursor_bytes(&stored, elf->is_64_bit ? sizeof(Elf64_Chdr) : sizeof(Elf32_Chdr));
	if (header.ch_size / PM_UNPACK_RATIO_LIMIT > pm_cursor_left(&stored) ||
	    header.ch_size > SIZE_MAX / 2)
		return false;

	PM_AUTO_FREE void *room = malloc(header.ch_size + 1);
	struct pm_packed_section packed = {header.ch_type, pm_cursor_rest(&stored), room,
					   header.ch_size};

	if (!room || !(can_wait || unpack(&packed)) || !pm_vector_push(&file->rooms, room))
		return false;
	if (can_wait)
		file->lines = packed;
	data->d_buf = PM_TAKE(room);
	data->d_size = header.ch_size;
	data->d_type = ELF_T_BYTE;
	return true;
}

bool pm_dwarf_file_open(struct pm_dwarf_file *file, const struct pm_elf *elf)
{
	struct pm_elf_section section = {0};

	while (pm_section_next(elf, &section)) {
		if (!(section.header.sh_flags & SHF_COMPRESSED) ||
		    !pm_bytes_start_with(pm_bytes_of(section.name), ".debug_"))
			continue;
		if (is_never_read(section.name) || !replace_contents(file, elf, &section))
			section.header.sh_type = SHT_NOBITS;
		section.header.sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
		gelf_update_shdr(section.handle, &section.header);
	}
	file->elf = elf;
	file->dwarf = dwarf_begin_elf(elf->handle, DWARF_C_READ, NULL);
	return file->dwarf;
}

bool pm_dwarf_file_open_shared(struct pm_dwarf_file *file, const struct pm_elf *elf)
{
	static const char never_asked_for[] = ".debug_frame";
	struct pm_elf_section note;

	/* libdw refuses a file of strings alone, so a section in our copy gets a name it knows. */
	if (!pm_elf_has_dwarf(elf) && pm_section_named(elf, ".note.gnu.build-id", &note))
		memcpy((char *)note.name, never_asked_for, sizeof(never_asked_for));
	return pm_dwarf_file_open(file, elf);
}

Dwarf *pm_dwarf_file_reopen(const struct pm_dwarf_file *file)
{
	return dwarf_begin_elf(file->elf->handle, DWARF_C_READ, NULL);
}

void pm_dwarf_file_close(struct pm_dwarf_file *file)
{
	dwarf_end(file->dwarf);
	pm_vector_each(room, &file->rooms)
		free(*room);
	pm_vector_free(&file->rooms);
	*file = (struct pm_dwarf_file){0};
}

void pm_dwarf_file_unpack_lines(struct pm_dwarf_file *file)
{
	/* libdw takes zeros for a table of no known version. */
	if (file->lines.room && !unpack(&file->lines))
		memset(file->lines.room, 0, file->lines.size);
	file->lines.room = NULL;
}

struct pm_bytes pm_dwarf_section(const struct pm_elf *elf, const char *name)
{
	struct pm_elf_section section;
	char plain[SECTION_NAME_LIMIT], old_packed[SECTION_NAME_LIMIT];

	snprintf(plain, sizeof(plain), ".debug_%s", name);
	snprintf(old_packed, sizeof(old_packed), ".zdebug_%s", name);
	if (!pm_section_named(elf, plain, &section) && !pm_section_named(elf, old_packed, &section))
		return (struct pm_bytes){0};

	const Elf_Data *data = elf_getdata(section.handle, NULL);

	return data && data->d_buf ? (struct pm_bytes){data->d_buf, data->d_size}
				   : (struct pm_bytes){0};
}
