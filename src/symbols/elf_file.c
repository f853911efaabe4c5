#include "symbols/elf_file.h"

#include <pthread.h>

#include "symbols/elf_section.h"
#include "symbols/mapping.h"
#include "symbols/unpack.h"

const char *const pm_stub_sections[] = {".plt", ".plt.sec", ".plt.got", ".iplt"};

static void skip_padding(struct pm_cursor *cursor, struct pm_bytes notes, size_t alignment)
{
	size_t padding = -(notes.size - pm_cursor_left(cursor)) % alignment;

	pm_cursor_bytes(cursor, PM_MIN(padding, pm_cursor_left(cursor)));
}

bool pm_notes_build_id(struct pm_bytes notes, bool swap, size_t alignment, struct pm_build_id *id)
{
	struct pm_cursor cursor = pm_cursor_over(notes, swap);

	alignment = alignment == 8 ? 8 : 4;
	while (pm_cursor_left(&cursor)) {
		uint32_t name_size = pm_cursor_u32(&cursor);
		uint32_t value_size = pm_cursor_u32(&cursor);
		uint32_t type = pm_cursor_u32(&cursor);
		struct pm_bytes name = pm_cursor_text(&cursor, name_size);

		skip_padding(&cursor, notes, alignment);

		struct pm_bytes value = pm_cursor_bytes(&cursor, value_size);

		if (value.size && type == NT_GNU_BUILD_ID &&
		    pm_bytes_equal(name, pm_bytes_of("GNU"))) {
			/* Recordings hold only the start of a longer id. */
			*id = (struct pm_build_id){.size = PM_MIN(value.size, sizeof(id->bytes))};
			memcpy(id->bytes, value.data, id->size);
			return true;
		}
		skip_padding(&cursor, notes, alignment);
	}
	return false;
}

/* Up to `size` bytes of the file. */
static struct pm_bytes file_bytes(const struct pm_elf *elf, uint64_t offset, uint64_t size)
{
	if (offset >= elf->image.size)
		return (struct pm_bytes){0};
	return (struct pm_bytes){elf->image.data + offset, PM_MIN(size, elf->image.size - offset)};
}

static void note_stubs(struct pm_elf *elf, const struct pm_elf_section *section)
{
	for (size_t i = 0; i < PM_STUB_SECTION_COUNT; i++) {
		if (strcmp(section->name, pm_stub_sections[i]) == 0) {
			elf->stubs[i].address = section->header.sh_addr;
			elf->stubs[i].size = section->header.sh_size;
		}
	}
}

static void read_sections(struct pm_elf *elf)
{
	struct pm_elf_section section = {0};

	while (pm_section_next(elf, &section)) {
		if (section.header.sh_type == SHT_NOTE && !elf->build_id.size)
			pm_notes_build_id(pm_section_bytes(elf, &section), elf->swap,
					  section.header.sh_addralign, &elf->build_id);
		if (section.header.sh_type == SHT_NOBITS && strcmp(section.name, ".text") == 0)
			elf->lacks_code = true;
		if (section.header.sh_type != SHT_NOBITS)
			note_stubs(elf, &section);
	}
}

/*
 * A debug file keeps the segments' addresses but not their offsets. Linkers give each segment the
 * first free offset that agrees with its address modulo its alignment.
 */
static void restore_offset(const struct pm_elf *elf, GElf_Phdr *header)
{
	const struct pm_segment *last = elf->segments.count ? pm_vector_last(&elf->segments) : NULL;
	uint64_t free_offset = last ? last->offset + last->memory_size : 0;

	header->p_offset =
		free_offset + (header->p_vaddr - free_offset) % PM_MAX(header->p_align, 1);
	header->p_filesz = header->p_memsz;
}

static bool has_emptied_code_segment(const struct pm_elf *elf)
{
	GElf_Phdr header;

	for (int i = 0; gelf_getphdr(elf->handle, i, &header); i++)
		if (header.p_type == PT_LOAD && header.p_flags & PF_X &&
		    header.p_filesz < header.p_memsz)
			return true;
	return false;
}

static struct pm_error *read_segments(struct pm_elf *elf)
{
	bool needs_offsets = elf->lacks_code && has_emptied_code_segment(elf);
	GElf_Phdr header;

	for (int i = 0; gelf_getphdr(elf->handle, i, &header); i++) {
		if (header.p_type == PT_NOTE && !elf->build_id.size)
			pm_notes_build_id(file_bytes(elf, header.p_offset, header.p_filesz),
					  elf->swap, header.p_align, &elf->build_id);
		if (header.p_type != PT_LOAD)
			continue;
		if (needs_offsets)
			restore_offset(elf, &header);

		struct pm_segment segment = {
			.address = header.p_vaddr,
			.offset = header.p_offset,
			.file_size = header.p_filesz,
			.memory_size = header.p_memsz,
			.is_executable = header.p_flags & PF_X,
		};

		PM_TRY_ALLOC(pm_vector_push(&elf->segments, segment));
	}
	return NULL;
}

static void start_libelf(void)
{
	elf_version(EV_CURRENT);
}

static struct pm_error *read_headers(struct pm_elf *elf, const char *name)
{
	static pthread_once_t started = PTHREAD_ONCE_INIT;
	GElf_Ehdr header;

	pthread_once(&started, start_libelf);
	PM_TRY_ALLOC(elf->path = strdup(name));
	elf->handle = elf_memory((char *)elf->image.data, elf->image.size);
	if (!elf->handle || elf_kind(elf->handle) != ELF_K_ELF ||
	    !gelf_getehdr(elf->handle, &header))
		return pm_error_new(PM_ERROR_CORRUPT, "%s is not an ELF file", name);
	elf->type = header.e_type;
	elf->machine = header.e_machine;
	elf->is_64_bit = header.e_ident[EI_CLASS] == ELFCLASS64;
	elf->swap = (header.e_ident[EI_DATA] == ELFDATA2MSB) != PM_HOST_IS_BIG_ENDIAN;
	read_sections(elf);
	return read_segments(elf);
}

struct pm_error *pm_elf_from_bytes(const char *name, struct pm_bytes bytes, struct pm_elf **ret)
{
	PM_AUTO(pm_elf_closep) struct pm_elf *elf = calloc(1, sizeof(*elf));
	struct pm_buffer copy = {0};

	PM_TRY_ALLOC(elf);
	if (!pm_unpack_file(bytes, &copy))
		pm_buffer_bytes(&copy, bytes);
	elf->copy = copy.data;
	elf->image = pm_buffer_view(&copy);
	PM_TRY(pm_buffer_check(&copy));
	PM_TRY(read_headers(elf, name));
	*ret = PM_TAKE(elf);
	return NULL;
}

struct pm_error *pm_elf_open(const char *path, struct pm_elf **ret)
{
	PM_AUTO(pm_elf_closep) struct pm_elf *elf = calloc(1, sizeof(*elf));

	PM_TRY_ALLOC(elf);
	PM_TRY(pm_mapping_open(path, &elf->image));
	if (strstr(path, ".ko.") && !pm_bytes_start_with(elf->image, ELFMAG))
		return pm_elf_from_bytes(path, elf->image, ret);
	PM_TRY(read_headers(elf, path));
	*ret = PM_TAKE(elf);
	return NULL;
}

void pm_elf_close(struct pm_elf *elf)
{
	if (!elf)
		return;
	elf_end(elf->handle);
	if (elf->copy)
		free(elf->copy);
	else
		pm_mapping_close(&elf->image);
	pm_vector_free(&elf->segments);
	free(elf->path);
	free(elf);
}

bool pm_elf_address_of(const struct pm_elf *elf, uint64_t offset, uint64_t *address)
{
	const struct pm_segment *found = NULL;

	/* Segments may share a page, but no byte. Only .bss lies past a segment's bytes. */
	pm_vector_each(segment, &elf->segments) {
		uint64_t distance = offset - segment->offset;

		if (distance < segment->file_size || (!found && distance < segment->memory_size))
			found = segment;
	}
	if (found)
		*address = found->address + (offset - found->offset);
	return found;
}

static const struct pm_segment *segment_at(const struct pm_elf *elf, uint64_t address)
{
	pm_vector_each(segment, &elf->segments)
		if (address - segment->address < segment->file_size)
			return segment;
	return NULL;
}

struct pm_bytes pm_elf_bytes_at(const struct pm_elf *elf, uint64_t address)
{
	const struct pm_segment *segment = segment_at(elf, address);

	if (!segment || elf->lacks_code)
		return (struct pm_bytes){0};

	uint64_t distance = address - segment->address;

	return file_bytes(elf, segment->offset + distance, segment->file_size - distance);
}

bool pm_elf_is_in_plt(const struct pm_elf *elf, uint64_t address)
{
	for (size_t i = 0; i < PM_STUB_SECTION_COUNT; i++)
		if (address - elf->stubs[i].address < elf->stubs[i].size)
			return true;
	return false;
}
