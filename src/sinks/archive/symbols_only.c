#include "sinks/archive/symbols_only.h"

#include "base/cursor.h"
#include "symbols/elf_section.h"

/* The names of PLT entries come from their code and their slots. */
static bool helps_name_frames(const char *section)
{
	static const char *const prefixes[] = {".plt",	    ".iplt",   ".got",	  ".opd",
					       ".eh_frame", ".ARM.ex", ".interp", ".gopclntab"};

	for (size_t i = 0; i < PM_COUNT_OF(prefixes); i++)
		if (pm_bytes_start_with(pm_bytes_of(section), prefixes[i]))
			return true;
	return false;
}

void pm_elf_wipe_code(struct pm_elf *elf)
{
	size_t entry_size = elf->is_64_bit ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr);
	uint8_t *image = (uint8_t *)elf->image.data; /* a private copy */
	GElf_Ehdr file;

	if (!gelf_getehdr(elf->handle, &file) || file.e_shoff > elf->image.size)
		return;
	for (struct pm_elf_section section = {0}; pm_section_next(elf, &section);) {
		struct pm_bytes contents = pm_section_bytes(elf, &section);
		uint64_t entry = file.e_shoff + (uint64_t)elf_ndxscn(section.handle) * entry_size;

		if (section.header.sh_type != SHT_PROGBITS ||
		    !(section.header.sh_flags & SHF_ALLOC) || !contents.size ||
		    helps_name_frames(section.name) || entry + entry_size > elf->image.size)
			continue;
		memset((uint8_t *)contents.data, 0, contents.size);
		pm_store32(image + entry + offsetof(Elf64_Shdr, sh_type), SHT_NOBITS, elf->swap);
	}
}

static struct pm_bytes next_word(struct pm_cursor *line)
{
	while (line->at < line->end && (*line->at == ' ' || *line->at == '\t'))
		line->at++;
	const uint8_t *start = line->at;
	while (line->at < line->end && *line->at != ' ' && *line->at != '\t')
		line->at++;
	return (struct pm_bytes){start, line->at - start};
}

/* Readers relocate and bound the kernel by these. */
static bool is_landmark(struct pm_bytes name)
{
	static const char *const landmarks[] = {"_text", "_stext", "_etext", "_edata", "_end"};

	for (size_t i = 0; i < PM_COUNT_OF(landmarks); i++)
		if (pm_bytes_equal(name, pm_bytes_of(landmarks[i])))
			return true;
	return false;
}

void pm_kallsyms_select(struct pm_bytes kallsyms, const struct pm_interner *wanted,
			struct pm_buffer *out)
{
	struct pm_cursor lines = pm_cursor_over(kallsyms, false);
	struct pm_bytes open_address = {0}; /* of a kept symbol whose end has not come yet */

	while (pm_cursor_left(&lines)) {
		struct pm_bytes line = pm_cursor_line(&lines);
		struct pm_cursor words = pm_cursor_over(line, false);
		struct pm_bytes address = next_word(&words);

		next_word(&words); /* the type */
		struct pm_bytes name = next_word(&words);
		struct pm_bytes module = next_word(&words);
		bool is_wanted =
			pm_interner_find(wanted, module.size ? module : name) || is_landmark(name);
		bool is_end = open_address.size && !pm_bytes_equal(address, open_address);

		if (!is_wanted && !is_end)
			continue;
		open_address = is_wanted && !module.size ? address : (struct pm_bytes){0};
		pm_buffer_bytes(out, line);
		pm_buffer_char(out, '\n');
	}
}
