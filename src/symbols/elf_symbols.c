#include "symbols/elf_symbols.h"

/* Where a section is at run time. */
struct placement {
	uint64_t base; /* what the values of its symbols are relative to */
	uint64_t end;  /* 0 if it is not in memory */
	bool has_labels;
};

/* The kernel packs a module's lasting code sections, in the file's order. */
static struct placement place_in_module(const struct pm_elf_section *section, uint64_t *code_size)
{
	if (!(section->header.sh_flags & SHF_EXECINSTR) || strncmp(section->name, ".init", 5) == 0)
		return (struct placement){0};

	uint64_t alignment = PM_MAX(section->header.sh_addralign, 1);
	uint64_t base = PM_ROUND_UP(*code_size, alignment);

	*code_size = base + section->header.sh_size;
	return (struct placement){.base = base, .end = *code_size, .has_labels = true};
}

static void place_sections(const struct pm_elf *elf, struct placement *placements, size_t count)
{
	struct pm_elf_section section;
	uint64_t code_size = 0;

	for (size_t i = 1; i < count && pm_section_at(elf, i, &section); i++) {
		/* The values of thread-local symbols are no addresses. */
		if ((section.header.sh_flags & (SHF_ALLOC | SHF_TLS)) != SHF_ALLOC)
			continue;
		if (elf->type == ET_REL) {
			placements[i] = place_in_module(&section, &code_size);
			continue;
		}
		placements[i].end = section.header.sh_addr + section.header.sh_size;
		placements[i].has_labels =
			strstr(section.name, "text") || strstr(section.name, "data");
	}
}

static bool is_wanted(const GElf_Sym *symbol, const char *name, const struct placement *placement)
{
	unsigned visibility = GELF_ST_VISIBILITY(symbol->st_other);

	switch (GELF_ST_TYPE(symbol->st_info)) {
	case STT_FUNC:
	case STT_GNU_IFUNC:
	case STT_OBJECT:
		return true;
	case STT_NOTYPE:
		/* Arm's and RISC-V's "$x" and "$d" only tell code from data. */
		return placement->has_labels && visibility != STV_HIDDEN &&
		       visibility != STV_INTERNAL && name[0] != '$';
	default:
		return false;
	}
}

static bool add_symbol(const struct pm_elf *elf, const GElf_Sym *symbol, const char *name,
		       const struct placement *placement, struct pm_symbol_table *table)
{
	unsigned binding = GELF_ST_BIND(symbol->st_info);
	uint64_t start = placement->base + symbol->st_value;

	if (elf->machine == EM_ARM && GELF_ST_TYPE(symbol->st_info) == STT_FUNC)
		start &= ~UINT64_C(1); /* the mark of Thumb code */
	return pm_symbol_table_add(table, start,
				   symbol->st_size ? start + symbol->st_size : placement->end,
				   (struct pm_symbol){
					   .name = name,
					   .binding = binding == STB_WEAK     ? PM_BINDING_WEAK
						      : binding == STB_GLOBAL ? PM_BINDING_GLOBAL
									      : PM_BINDING_LOCAL,
					   .is_label = GELF_ST_TYPE(symbol->st_info) == STT_NOTYPE,
					   .is_unsized = !symbol->st_size,
				   });
}

bool pm_elf_add_symbols(const struct pm_elf *elf, const char *section_name,
			struct pm_symbol_table *table)
{
	struct pm_elf_section symbols, strings;
	size_t section_count;

	if (!pm_section_named(elf, section_name, &symbols) ||
	    !pm_section_at(elf, symbols.header.sh_link, &strings) ||
	    elf_getshdrnum(elf->handle, &section_count))
		return true;

	struct pm_bytes names = pm_section_bytes(elf, &strings);

	/* With this check, names need not be read, or even paged in, until they are shown. */
	if (!names.size || names.data[names.size - 1])
		return true;
	section_count = PM_MIN(section_count, SHN_LORESERVE);

	PM_AUTO_FREE struct placement *placements = calloc(section_count, sizeof(*placements));
	Elf_Data *data = elf_getdata(symbols.handle, NULL);
	GElf_Sym symbol;

	if (!placements ||
	    !pm_symbol_table_reserve(
		    table,
		    data ? data->d_size / gelf_fsize(elf->handle, ELF_T_SYM, 1, EV_CURRENT) : 0))
		return false;
	place_sections(elf, placements, section_count);
	for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
		if (!symbol.st_name || symbol.st_name >= names.size ||
		    symbol.st_shndx >= section_count)
			continue;

		const struct placement *placement = &placements[symbol.st_shndx];
		const char *name = (const char *)names.data + symbol.st_name;

		if (placement->end && is_wanted(&symbol, name, placement) &&
		    !add_symbol(elf, &symbol, name, placement, table))
			return false;
	}
	return true;
}
