#include "symbols/call_frames.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "symbols/dwarf_numbers.h"
#include "symbols/elf_section.h"

#define ENCODING_FORMAT 0x0f
#define TABLE_VERSION 1
#define TABLE_ENCODING (DW_EH_PE_datarel | DW_EH_PE_sdata4) /* that of every linker */
#define TABLE_ROW_SIZE 8

/* An encoding that is not known counts as an overrun, here and below. */
static uint64_t read_number(const struct pm_elf *elf, struct pm_cursor *cursor, uint8_t encoding)
{
	bool is_signed = encoding & DW_EH_PE_signed;
	size_t size = 0;

	switch (encoding & ENCODING_FORMAT & ~DW_EH_PE_signed) {
	case DW_EH_PE_absptr:
		size = elf->is_64_bit ? 8 : 4;
		break;
	case DW_EH_PE_uleb128:
		return pm_cursor_leb128(cursor, is_signed);
	case DW_EH_PE_udata2 ... DW_EH_PE_udata8:
		size = (size_t)2 << ((encoding & ENCODING_FORMAT & ~DW_EH_PE_signed) -
				     DW_EH_PE_udata2);
		break;
	default:
		cursor->overrun = true;
		return 0;
	}
	return is_signed ? pm_cursor_signed(cursor, size) : pm_cursor_integer(cursor, size);
}

/* `place` is the link-time address of the cursor. */
static uint64_t read_address(const struct pm_elf *elf, struct pm_cursor *cursor, uint8_t encoding,
			     uint64_t place)
{
	unsigned base = encoding & ~ENCODING_FORMAT;
	uint64_t address = read_number(elf, cursor, encoding) + (base ? place : 0);

	cursor->overrun |= base && base != DW_EH_PE_pcrel;
	return elf->is_64_bit ? address : (uint32_t)address;
}

uint64_t pm_call_frame_address(const struct pm_call_frame *frame, struct pm_cursor *instructions)
{
	const struct pm_call_frames *frames = frame->frames;

	return read_address(frames->elf, instructions, frame->address_encoding,
			    frames->address + (instructions->at - frames->entries.data));
}

/* Gives the offset of the next entry, or 0 at the end or at damage. */
static uint64_t read_entry(const struct pm_call_frames *frames, uint64_t offset,
			   Dwarf_CFI_Entry *entry)
{
	Elf_Data data = {.d_buf = (void *)frames->entries.data, .d_size = frames->entries.size};
	Dwarf_Off next;

	if (offset >= data.d_size || dwarf_next_cfi(frames->elf->image.data, &data,
						    frames->is_eh_frame, offset, &next, entry))
		return 0;
	return next;
}

static struct pm_cursor cursor_between(const struct pm_elf *elf, const uint8_t *start,
				       const uint8_t *end)
{
	return pm_cursor_over((struct pm_bytes){start, start < end ? end - start : 0}, elf->swap);
}

/* Each letter of the augmentation string can have a value. */
static bool read_augmentation(const Dwarf_CIE *shared, struct pm_call_frame *frame)
{
	const struct pm_elf *elf = frame->frames->elf;
	struct pm_cursor values = pm_cursor_over(
		(struct pm_bytes){shared->augmentation_data, shared->augmentation_data_size},
		elf->swap);

	for (const char *letter = shared->augmentation; *letter; letter++) {
		if (*letter == 'S')
			frame->is_signal_frame = true;
		else if (*letter == 'R')
			frame->address_encoding = pm_cursor_u8(&values);
		else if (*letter == 'L')
			pm_cursor_u8(&values);
		else if (*letter == 'P')
			read_number(elf, &values, pm_cursor_u8(&values));
	}
	return !values.overrun;
}

static bool read_frame(const struct pm_call_frames *frames, const Dwarf_CFI_Entry *entry,
		       struct pm_call_frame *frame)
{
	const struct pm_elf *elf = frames->elf;
	Dwarf_CFI_Entry shared;

	if (dwarf_cfi_cie_p(entry) || !read_entry(frames, entry->fde.CIE_pointer, &shared) ||
	    !dwarf_cfi_cie_p(&shared))
		return false;
	*frame = (struct pm_call_frame){
		.frames = frames,
		.shared_instructions = cursor_between(elf, shared.cie.initial_instructions,
						      shared.cie.initial_instructions_end),
		.instructions = cursor_between(elf, entry->fde.start, entry->fde.end),
		.code_factor = shared.cie.code_alignment_factor,
		.data_factor = shared.cie.data_alignment_factor,
		.return_register = shared.cie.return_address_register,
	};
	if (!read_augmentation(&shared.cie, frame))
		return false;
	frame->start = pm_call_frame_address(frame, &frame->instructions);
	frame->size = read_number(elf, &frame->instructions, frame->address_encoding);
	if (shared.cie.augmentation[0] == 'z')
		pm_cursor_bytes(&frame->instructions, pm_cursor_uleb128(&frame->instructions));
	return !frame->instructions.overrun;
}

static bool build_index(struct pm_call_frames *frames)
{
	Dwarf_CFI_Entry entry;
	struct pm_call_frame frame;

	for (uint64_t at = 0, next; (next = read_entry(frames, at, &entry)) > at; at = next) {
		/* Code that the linker dropped is left at address 0. */
		if (read_frame(frames, &entry, &frame) && frame.start &&
		    !pm_ranges_add(&frames->index, frame.start, frame.start + frame.size, at))
			return false;
	}
	return pm_ranges_finish(&frames->index);
}

static struct pm_bytes find_header(const struct pm_elf *elf, uint64_t *address)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(elf->handle, i, &segment); i++) {
		if (segment.p_type == PT_GNU_EH_FRAME) {
			*address = segment.p_vaddr;
			return pm_elf_bytes_at(elf, segment.p_vaddr);
		}
	}
	return (struct pm_bytes){0};
}

/* .eh_frame_hdr says where the entries are, even in a file without sections. */
static void read_header(struct pm_call_frames *frames)
{
	const struct pm_elf *elf = frames->elf;
	struct pm_cursor header = pm_cursor_over(find_header(elf, &frames->table_base), elf->swap);
	uint8_t version = pm_cursor_u8(&header);
	uint8_t address_encoding = pm_cursor_u8(&header);
	uint8_t count_encoding = pm_cursor_u8(&header);
	uint8_t table_encoding = pm_cursor_u8(&header);
	uint64_t address = read_address(elf, &header, address_encoding, frames->table_base + 4);

	if (version != TABLE_VERSION || header.overrun)
		return;
	frames->address = address;
	frames->entries = pm_elf_bytes_at(elf, address);
	if (table_encoding == TABLE_ENCODING)
		frames->table = pm_cursor_array(&header, read_number(elf, &header, count_encoding),
						TABLE_ROW_SIZE);
}

bool pm_call_frames_open_eh_frame(struct pm_call_frames *frames, const struct pm_elf *elf)
{
	struct pm_elf_section section;

	*frames = (struct pm_call_frames){.elf = elf, .is_eh_frame = true};
	read_header(frames);
	if (pm_section_named(elf, ".eh_frame", &section)) {
		frames->address = section.header.sh_addr;
		frames->entries = pm_section_bytes(elf, &section);
	}
	return frames->table.size || build_index(frames);
}

bool pm_call_frames_open_debug_frame(struct pm_call_frames *frames, const struct pm_elf *elf,
				     struct pm_bytes entries)
{
	*frames = (struct pm_call_frames){.elf = elf, .entries = entries};
	return build_index(frames);
}

void pm_call_frames_close(struct pm_call_frames *frames)
{
	pm_ranges_free(&frames->index);
}

PM_INLINE uint64_t table_address(const struct pm_call_frames *frames, size_t row, size_t column)
{
	const uint8_t *cell = frames->table.data + row * TABLE_ROW_SIZE + column * sizeof(int32_t);

	return frames->table_base + (int32_t)pm_load32(cell, frames->elf->swap);
}

/* The offset of the one entry that can cover the address. It may be out of bounds. */
static uint64_t find_offset(const struct pm_call_frames *frames, uint64_t address)
{
	size_t row = 0;

	if (!frames->table.size) {
		const struct pm_range *range = pm_ranges_find(&frames->index, address);

		return range ? range->item : UINT64_MAX;
	}
	for (size_t count = frames->table.size / TABLE_ROW_SIZE; count > 1; count -= count / 2)
		row += table_address(frames, row + count / 2, 0) <= address ? count / 2 : 0;
	return table_address(frames, row, 1) - frames->address;
}

bool pm_call_frames_find(const struct pm_call_frames *frames, uint64_t address,
			 struct pm_call_frame *frame)
{
	Dwarf_CFI_Entry entry;

	return read_entry(frames, find_offset(frames, address), &entry) &&
	       read_frame(frames, &entry, frame) && address - frame->start < frame->size;
}
