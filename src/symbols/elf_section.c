#include "symbols/elf_section.h"

static bool describe(const struct pm_elf *elf, Elf_Scn *handle, struct pm_elf_section *section)
{
	size_t names;

	section->handle = handle;
	if (!handle || !gelf_getshdr(handle, &section->header))
		return false;
	section->name = elf_getshdrstrndx(elf->handle, &names)
				? NULL
				: elf_strptr(elf->handle, names, section->header.sh_name);
	if (!section->name)
		section->name = "";
	return true;
}

bool pm_section_next(const struct pm_elf *elf, struct pm_elf_section *section)
{
	return describe(elf, elf_nextscn(elf->handle, section->handle), section);
}

bool pm_section_at(const struct pm_elf *elf, size_t index, struct pm_elf_section *section)
{
	return describe(elf, elf_getscn(elf->handle, index), section);
}

bool pm_section_named(const struct pm_elf *elf, const char *name, struct pm_elf_section *section)
{
	*section = (struct pm_elf_section){0};
	while (pm_section_next(elf, section))
		if (section->header.sh_type != SHT_NOBITS && strcmp(section->name, name) == 0)
			return true;
	return false;
}

struct pm_bytes pm_section_bytes(const struct pm_elf *elf, const struct pm_elf_section *section)
{
	struct pm_cursor file = pm_cursor_over(elf->image, elf->swap);

	if (section->header.sh_type == SHT_NOBITS)
		return (struct pm_bytes){0};
	pm_cursor_bytes(&file, section->header.sh_offset);
	return pm_cursor_bytes(&file, section->header.sh_size);
}

struct pm_bytes pm_elf_section_bytes(const struct pm_elf *elf, const char *name)
{
	struct pm_elf_section section;

	return pm_section_named(elf, name, &section) ? pm_section_bytes(elf, &section)
						     : (struct pm_bytes){0};
}
