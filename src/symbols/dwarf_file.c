/*
 * Left to itself, libdw inflates every debug section with zlib as it opens a file, and does not
 * know zstd. So the sections are unpacked here, and those that are never read are hidden from it.
 */
#include "symbols/dwarf_file.h"

#include "symbols/unpack.h"

static bool is_never_read(const char *name)
{
	static const char *const prefixes[] = {".debug_loc", ".debug_mac", ".debug_pub",
					       ".debug_aranges", ".debug_types"};

	for (size_t i = 0; i < PM_COUNT_OF(prefixes); i++)
		if (pm_bytes_start_with(pm_bytes_of(name), prefixes[i]))
			return true;
	return false;
}

static bool unpack(struct pm_dwarf_file *file, const struct pm_elf *elf,
		   struct pm_elf_section *section)
{
	struct pm_cursor stored = pm_cursor_over(pm_section_bytes(elf, section), elf->swap);
	Elf_Data *data = elf_getdata(section->handle, NULL);
	GElf_Chdr header;

	if (!data || !gelf_getchdr(section->handle, &header))
		return false;
	pm_cursor_bytes(&stored, elf->is_64_bit ? sizeof(Elf64_Chdr) : sizeof(Elf32_Chdr));
	if (header.ch_size / PM_UNPACK_RATIO_LIMIT > pm_cursor_left(&stored) ||
	    header.ch_size > SIZE_MAX / 2)
		return false;

	PM_AUTO_FREE void *bytes = malloc(header.ch_size + 1);

	if (!bytes ||
	    !pm_unpack_section(header.ch_type, pm_cursor_rest(&stored), bytes, header.ch_size) ||
	    !pm_vector_push(&file->unpacked, bytes))
		return false;
	data->d_buf = PM_TAKE(bytes);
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
		if (is_never_read(section.name) || !unpack(file, elf, &section))
			section.header.sh_type = SHT_NOBITS;
		section.header.sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
		gelf_update_shdr(section.handle, &section.header);
	}
	file->dwarf = dwarf_begin_elf(elf->handle, DWARF_C_READ, NULL);
	return file->dwarf;
}

void pm_dwarf_file_close(struct pm_dwarf_file *file)
{
	dwarf_end(file->dwarf);
	pm_vector_each(bytes, &file->unpacked)
		free(*bytes);
	pm_vector_free(&file->unpacked);
	file->dwarf = NULL;
}

/*
 * libdw misses the search table if its section follows .eh_frame, as with gold and mold, and then
 * reads every entry. It finds the table through the program headers if .eh_frame has no name.
 */
Dwarf_CFI *pm_dwarf_open_eh_frame(const struct pm_elf *elf)
{
	struct pm_elf_section entries, table;
	Dwarf_CFI *cfi = NULL;

	if (pm_section_named(elf, ".eh_frame", &entries) &&
	    pm_section_named(elf, ".eh_frame_hdr", &table) &&
	    elf_ndxscn(table.handle) > elf_ndxscn(entries.handle)) {
		GElf_Shdr nameless = entries.header;

		nameless.sh_name = 0;
		gelf_update_shdr(entries.handle, &nameless);
		cfi = dwarf_getcfi_elf(elf->handle);
		gelf_update_shdr(entries.handle, &entries.header);
	}
	return cfi ?: dwarf_getcfi_elf(elf->handle);
}
