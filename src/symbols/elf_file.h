/* An ELF file of any class and byte order, mapped into memory. It holds no descriptor. */
#pragma once

#include "base/error.h"
#include "base/vector.h"
#include "format/sideband.h"

/* A PT_LOAD segment. */
struct pm_segment {
	uint64_t address; /* at link time */
	uint64_t offset;
	uint64_t file_size, memory_size;
	bool is_executable;
};

/* Of the procedure linkage table. */
#define PM_STUB_SECTION_COUNT 4
extern const char *const pm_stub_sections[PM_STUB_SECTION_COUNT];

/* The fields never change, so any thread may read them. */
struct pm_elf {
	char *path;
	struct pm_bytes image; /* the whole file */
	struct pm_build_id build_id;
	uint16_t type;	  /* ET_EXEC, ET_DYN, ... */
	uint16_t machine; /* EM_X86_64, ... */
	bool is_64_bit;
	bool swap;
	bool lacks_code;		       /* as a debug file does */
	PM_VECTOR(struct pm_segment) segments; /* in the file's order */
	struct {
		uint64_t address, size;
	} stubs[PM_STUB_SECTION_COUNT];

	struct Elf *handle; /* libelf's, for one thread at a time */
	void *copy;	    /* the image, if it is not a mapped file */
};

/* The path must be a regular file. It may be compressed, as kernel modules are. */
struct pm_error *pm_elf_open(const char *path, struct pm_elf **ret);

/* Works on a copy of the bytes. */
struct pm_error *pm_elf_from_bytes(const char *name, struct pm_bytes bytes, struct pm_elf **ret);

void pm_elf_close(struct pm_elf *elf);
PM_DEFINE_AUTO(pm_elf, pm_elf_close)

/* The link-time address of a file offset. False outside every segment. */
bool pm_elf_address_of(const struct pm_elf *elf, uint64_t offset, uint64_t *address);

/* The bytes from a link-time address to the end of its segment, or nothing. */
struct pm_bytes pm_elf_bytes_at(const struct pm_elf *elf, uint64_t address);

bool pm_elf_is_in_plt(const struct pm_elf *elf, uint64_t address);

/* Looks for a build id in ELF notes, whose fields are padded to `alignment`. */
bool pm_notes_build_id(struct pm_bytes notes, bool swap, size_t alignment, struct pm_build_id *id);
