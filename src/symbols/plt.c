/* Names for the stubs of the procedure linkage table, which no symbol table has. */
#include <inttypes.h>

#include "base/table.h"
#include "symbols/elf_symbols.h"

struct plt {
	const struct pm_elf *elf;
	const struct pm_symbol_table *functions;
	struct pm_symbol_table *table;
	struct pm_table name_by_slot;	  /* by the address of an entry in the GOT */
	PM_VECTOR(const char *) in_order; /* the names in .rela.plt; NULL for those without */
	uint64_t got;			  /* what i386 stubs find in %ebx */
	struct pm_buffer text;
};

static bool is_x86(const struct pm_elf *elf)
{
	return elf->machine == EM_X86_64 || elf->machine == EM_386;
}

static bool read_relocation(Elf_Data *data, int index, GElf_Rela *relocation)
{
	GElf_Rel plain;

	if (data->d_type == ELF_T_RELA)
		return gelf_getrela(data, index, relocation);
	if (!gelf_getrel(data, index, &plain))
		return false;
	*relocation = (GElf_Rela){.r_offset = plain.r_offset, .r_info = plain.r_info};
	return true;
}

/* An indirect function has no symbol in its relocation, only its resolver's address. */
static const char *indirect_name(const struct plt *plt, const GElf_Rela *relocation)
{
	if (plt->elf->machine != EM_X86_64 || GELF_R_TYPE(relocation->r_info) != R_X86_64_IRELATIVE)
		return NULL;

	const struct pm_range *range = pm_symbol_table_find(plt->functions, relocation->r_addend);

	return range ? pm_symbol_name(plt->functions, range) : NULL;
}

/* Linkers put those that need no symbol first, and count them. A large library has a million. */
static size_t count_relative_relocations(const struct pm_elf *elf)
{
	struct pm_elf_section section;
	Elf_Data *data = pm_section_named(elf, ".dynamic", &section)
				 ? elf_getdata(section.handle, NULL)
				 : NULL;
	GElf_Dyn entry;

	for (int i = 0; gelf_getdyn(data, i, &entry); i++)
		if (entry.d_tag == DT_RELACOUNT)
			return PM_MIN(entry.d_un.d_val, INT32_MAX);
	return 0;
}

static bool read_relocations(struct plt *plt, const struct pm_elf_section *section)
{
	Elf_Data *data = elf_getdata(section->handle, NULL);
	struct pm_elf_section symbols = {0};
	bool is_for_plt = strstr(section->name, ".plt");
	GElf_Rela relocation;
	GElf_Sym symbol;

	if (!data || !pm_section_at(plt->elf, section->header.sh_link, &symbols))
		return true;

	Elf_Data *symbol_data = elf_getdata(symbols.handle, NULL);
	int first =
		strcmp(section->name, ".rela.dyn") == 0 ? count_relative_relocations(plt->elf) : 0;

	for (int i = first; read_relocation(data, i, &relocation); i++) {
		size_t index = GELF_R_SYM(relocation.r_info);
		const char *name = indirect_name(plt, &relocation);

		/* R_386_GLOB_DAT has the same number. */
		if (!name && !is_for_plt && GELF_R_TYPE(relocation.r_info) != R_X86_64_GLOB_DAT)
			continue;
		if (index && gelf_getsym(symbol_data, index, &symbol))
			name = elf_strptr(plt->elf->handle, symbols.header.sh_link, symbol.st_name);

		union pm_table_value *slot = pm_table_add(&plt->name_by_slot, relocation.r_offset);

		if (!slot || (is_for_plt && !pm_vector_push(&plt->in_order, name)))
			return false;
		slot->pointer = (void *)name;
	}
	return true;
}

static bool add_stub(struct plt *plt, const struct pm_elf_section *section, uint64_t offset,
		     uint64_t size, const char *name)
{
	uint64_t start = section->header.sh_addr + offset;

	plt->text.size = 0;
	if (name && *name)
		pm_buffer_text(&plt->text, name);
	else
		pm_buffer_printf(&plt->text, "offset_%#" PRIx64,
				 section->header.sh_offset + offset);
	pm_buffer_text(&plt->text, "@plt");
	name = pm_arena_copy(&plt->table->names, pm_buffer_view(&plt->text));
	return name && !plt->text.failed &&
	       pm_symbol_table_add(plt->table, start, start + size,
				   (struct pm_symbol){name, .binding = PM_BINDING_GLOBAL});
}

/* Linkers order x86 stubs as they like, so each is named by the GOT entry that it jumps through. */
static const union pm_table_value *x86_target(const struct plt *plt, struct pm_bytes stub,
					      uint64_t address)
{
	enum {
		JUMP = 0xff,
		VIA_DISPLACEMENT = 0x25,
		VIA_EBX = 0xa3,
		JUMP_SIZE = 6
	};

	for (size_t i = 0; i + JUMP_SIZE <= stub.size; i++) {
		uint8_t mode = stub.data[i + 1];

		if (stub.data[i] != JUMP || (mode != VIA_DISPLACEMENT && mode != VIA_EBX))
			continue;

		uint64_t slot = (int32_t)pm_load32(stub.data + i + 2, plt->elf->swap);

		if (plt->elf->machine == EM_X86_64)
			slot += address + i + JUMP_SIZE;
		else
			slot = (uint32_t)(slot + (mode == VIA_EBX ? plt->got : 0));
		return pm_table_find(&plt->name_by_slot, slot);
	}
	return NULL;
}

static bool add_x86_stubs(struct plt *plt, const struct pm_elf_section *section)
{
	struct pm_bytes code = pm_section_bytes(plt->elf, section);
	/* A bare jump and a two-byte no-op; every other kind of stub has 16 bytes. */
	bool is_short = code.size >= 8 && code.data[0] == 0xff && code.data[6] == 0x66;
	size_t size = is_short ? 8 : 16;

	for (size_t offset = 0; offset + size <= code.size; offset += size) {
		const union pm_table_value *target =
			x86_target(plt, (struct pm_bytes){code.data + offset, size},
				   section->header.sh_addr + offset);

		if (target && !add_stub(plt, section, offset, size, target->pointer))
			return false;
	}
	return true;
}

/* Elsewhere a header is followed by a stub for each relocation, in their order. */
static bool add_ordered_stubs(struct plt *plt, const struct pm_elf_section *section)
{
	bool is_arm = plt->elf->machine == EM_ARM;
	uint64_t size = is_arm ? 12 : plt->elf->machine == EM_S390 ? 32 : 16;
	uint64_t offset = is_arm ? 20 : 32;

	if (!(section->header.sh_flags & SHF_EXECINSTR) || strcmp(section->name, ".plt") != 0)
		return true;
	/* Stubs that authenticate pointers or are landing pads have two more instructions. */
	if (plt->elf->machine == EM_AARCH64 &&
	    section->header.sh_size == offset + 24 * (uint64_t)plt->in_order.count)
		size = 24;
	if (section->header.sh_size == size * plt->in_order.count)
		offset = 0; /* a static program has no header */
	for (size_t i = 0; i < plt->in_order.count && offset + size <= section->header.sh_size;
	     i++, offset += size)
		if (!add_stub(plt, section, offset, size, plt->in_order.items[i]))
			return false;
	return true;
}

static bool add_stubs(struct plt *plt)
{
	const struct pm_elf *elf = plt->elf;
	struct pm_elf_section section = {0};

	while (pm_section_next(elf, &section))
		if ((section.header.sh_type == SHT_RELA || section.header.sh_type == SHT_REL) &&
		    section.header.sh_flags & SHF_ALLOC &&
		    (is_x86(elf) || strstr(section.name, ".plt")) &&
		    !read_relocations(plt, &section))
			return false;
	if (pm_section_named(elf, ".got.plt", &section) || pm_section_named(elf, ".got", &section))
		plt->got = section.header.sh_addr;
	for (size_t i = 0; i < PM_STUB_SECTION_COUNT; i++) {
		if (!pm_section_named(elf, pm_stub_sections[i], &section))
			continue;

		/* What belongs to no stub, such as the header, has the section's name. */
		struct pm_symbol rest = {pm_stub_sections[i], .is_label = true};
		uint64_t start = section.header.sh_addr;

		if (!pm_symbol_table_add(plt->table, start, start + section.header.sh_size, rest) ||
		    !(is_x86(elf) ? add_x86_stubs : add_ordered_stubs)(plt, &section))
			return false;
	}
	return true;
}

bool pm_elf_add_plt_symbols(const struct pm_elf *elf, const struct pm_symbol_table *functions,
			    struct pm_symbol_table *table)
{
	struct plt plt = {.elf = elf, .functions = functions, .table = table};
	bool is_done = elf->type == ET_REL || add_stubs(&plt);

	pm_table_free(&plt.name_by_slot);
	pm_vector_free(&plt.in_order);
	pm_buffer_free(&plt.text);
	return is_done;
}
