/* libdw's view of an ELF file, with the compressed sections that are needed unpacked. */
#pragma once

#include <elfutils/libdw.h>

#include "symbols/elf_section.h"

/* A compressed section, and the room that libdw reads it from. */
struct pm_packed_section {
	uint32_t method;
	struct pm_bytes packed;
	void *room;
	size_t size;
};

/* All zeros is closed. */
struct pm_dwarf_file {
	const struct pm_elf *elf;
	Dwarf *dwarf;
	PM_VECTOR(void *) rooms;
	struct pm_packed_section lines; /* until they are unpacked */
};

/* Once for an ELF file, whose section headers it changes. False if there is no usable DWARF. */
bool pm_dwarf_file_open(struct pm_dwarf_file *file, const struct pm_elf *elf);
/* The same for the file in which dwz puts what several binaries share. */
bool pm_dwarf_file_open_shared(struct pm_dwarf_file *file, const struct pm_elf *elf);
void pm_dwarf_file_close(struct pm_dwarf_file *file);

/* It must come before libdw is asked for a line or a file name. */
void pm_dwarf_file_unpack_lines(struct pm_dwarf_file *file);

/* Another handle on a file that is open, for another thread. The caller ends it. May be NULL. */
Dwarf *pm_dwarf_file_reopen(const struct pm_dwarf_file *file);

/* The contents of .debug_NAME, or nothing. They are unpacked once the file has been opened here. */
struct pm_bytes pm_dwarf_section(const struct pm_elf *elf, const char *name);
