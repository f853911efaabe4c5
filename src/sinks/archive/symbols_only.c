#include "sinks/archive/symbols_only.h"

#include "base/user_text.h"
#include "symbols/elf_section.h"
#include "symbols/text_fields.h"

struct span {
	uint64_t offset, size;
};

struct spans {
	PM_VECTOR(struct span) kept;
};

static void free_spans(struct spans *spans)
{
	pm_vector_free(&spans->kept);
}

static struct pm_error *keep(struct spans *spans, uint64_t offset, uint64_t size)
{
	PM_TRY_ALLOC(pm_vector_push(&spans->kept, (struct span){offset, size}));
	return NULL;
}

static int compare_spans(const void *a, const void *b)
{
	const struct span *first = a, *second = b;

	return PM_COMPARE(first->offset, second->offset);
}

static void wipe_the_rest(struct spans *spans, uint8_t *image, size_t size)
{
	size_t at = 0;

	pm_vector_sort(&spans->kept, compare_spans);
	pm_vector_each(span, &spans->kept) {
		size_t start = PM_MIN(span->offset, size);
		size_t end = start + PM_MIN(span->size, size - start);

		if (start > at)
			memset(image + at, 0, start - at);
		at = PM_MAX(at, end);
	}
	memset(image + at, 0, size - at);
}

/* The names of PLT entries come from their code and their slots. */
static bool helps_name_frames(const struct pm_elf_section *section)
{
	static const char *const prefixes[] = {".plt",	    ".iplt",   ".got",	    ".opd",
					       ".eh_frame", ".ARM.ex", ".interp",   ".gopclntab",
					       ".debug",    ".zdebug", ".gnu_debug"};

	for (size_t i = 0; i < PM_COUNT_OF(prefixes); i++)
		if (pm_bytes_start_with(pm_bytes_of(section->name), prefixes[i]))
			return true;
	/* The other types are tables: symbols, their names, relocations, notes. */
	return section->header.sh_type != SHT_PROGBITS;
}

/* A section that is not kept becomes one without contents, as in a debug file. */
static struct pm_error *keep_sections(struct pm_elf *elf, const GElf_Ehdr *file,
				      struct spans *spans)
{
	size_t entry_size = elf->is_64_bit ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr);

	if (!file->e_shoff || file->e_shoff > elf->image.size)
		return NULL;
	PM_TRY(keep(spans, file->e_shoff, entry_size));
	for (struct pm_elf_section section = {0}; pm_section_next(elf, &section);) {
		uint64_t entry = file->e_shoff + (uint64_t)elf_ndxscn(section.handle) * entry_size;

		PM_TRY(keep(spans, entry, entry_size));
		if (!pm_section_bytes(elf, &section).size || section.header.sh_type == SHT_NOBITS)
			continue;
		if (helps_name_frames(&section))
			PM_TRY(keep(spans, section.header.sh_offset, section.header.sh_size));
		else if (entry + entry_size <= elf->image.size)
			pm_store32((uint8_t *)elf->image.data + entry +
					   offsetof(Elf64_Shdr, sh_type),
				   SHT_NOBITS, elf->swap);
	}
	return NULL;
}

struct pm_error *pm_elf_wipe_code(struct pm_elf *elf)
{
	PM_AUTO(free_spans) struct spans spans = {0};
	GElf_Ehdr file = {0};
	GElf_Phdr segment;

	gelf_getehdr(elf->handle, &file);
	PM_TRY(keep(&spans, 0, elf->is_64_bit ? sizeof(Elf64_Ehdr) : sizeof(Elf32_Ehdr)));
	PM_TRY(keep(&spans, file.e_phoff, (uint64_t)file.e_phnum * file.e_phentsize));
	/* The notes of a core dump hold registers and arguments. */
	for (int i = 0; elf->type != ET_CORE && gelf_getphdr(elf->handle, i, &segment); i++)
		if (segment.p_type == PT_NOTE)
			PM_TRY(keep(&spans, segment.p_offset, segment.p_filesz));
	if (elf->type != ET_CORE)
		PM_TRY(keep_sections(elf, &file, &spans));
	wipe_the_rest(&spans, (uint8_t *)elf->image.data, elf->image.size); /* a private copy */
	return NULL;
}

static struct pm_bytes next_word(struct pm_cursor *line)
{
	pm_text_skip_blanks(line);
	const uint8_t *start = line->at;
	while (line->at < line->end && !pm_is_blank(*line->at))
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
	struct pm_cursor lines = pm_user_text_lines(kallsyms);
	struct pm_bytes open_address = {0}; /* of a kept symbol whose end has not come yet */

	while (pm_cursor_left(&lines)) {
		struct pm_bytes line = pm_user_text_line(&lines);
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
