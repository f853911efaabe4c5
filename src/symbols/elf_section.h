/* The sections of an ELF file. These use its libelf handle, so one thread at a time may call. */
#pragma once

#include <gelf.h>

#include "symbols/elf_file.h"

struct pm_elf_section {
	Elf_Scn *handle;
	GElf_Shdr header;
	const char *name; /* never NULL */
};

/* Steps through the sections. Start with all zeros. */
bool pm_section_next(const struct pm_elf *elf, struct pm_elf_section *section);

bool pm_section_at(const struct pm_elf *elf, size_t index, struct pm_elf_section *section);

/* Finds a section that has contents in this file. */
bool pm_section_named(const struct pm_elf *elf, const char *name, struct pm_elf_section *section);

/* As stored, or nothing if they do not lie in the file. */
struct pm_bytes pm_section_bytes(const struct pm_elf *elf, const struct pm_elf_section *section);

/* The same for the section with this name, if there is one. */
struct pm_bytes pm_elf_section_bytes(const struct pm_elf *elf, const char *name);

static inline bool pm_elf_has_section(const struct pm_elf *elf, const char *name)
{
	return pm_elf_section_bytes(elf, name).size;
}

static inline bool pm_elf_has_dwarf(const struct pm_elf *elf)
{
	return pm_elf_has_section(elf, ".debug_info") || pm_elf_has_section(elf, ".zdebug_info");
}
