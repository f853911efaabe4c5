/* Finds a function's entry in .eh_frame or .debug_frame. Once it is open, any thread may search. */
#pragma once

#include "base/cursor.h"
#include "symbols/elf_file.h"
#include "symbols/ranges.h"

/* All zeros is empty. */
struct pm_call_frames {
	const struct pm_elf *elf;
	struct pm_bytes entries;
	uint64_t address; /* of the entries */
	bool is_eh_frame;
	/* The linker's table of starts and entries, as 32-bit distances from `table_base`. */
	struct pm_bytes table;
	uint64_t table_base;
	struct pm_ranges index; /* without that table; its items are offsets of entries */
};

/* These two use the file's libelf handle, and give false when memory runs out. */
bool pm_call_frames_open_eh_frame(struct pm_call_frames *frames, const struct pm_elf *elf);
bool pm_call_frames_open_debug_frame(struct pm_call_frames *frames, const struct pm_elf *elf,
				     struct pm_bytes entries);

void pm_call_frames_close(struct pm_call_frames *frames);

/* A function's entry (an FDE), with the part that it shares with others (a CIE). */
struct pm_call_frame {
	const struct pm_call_frames *frames;
	uint64_t start, size; /* of the code */
	struct pm_cursor shared_instructions, instructions;
	uint64_t code_factor, data_factor;
	uint64_t return_register;
	uint8_t address_encoding;
	bool is_signal_frame;
};

/* False if no entry covers the link-time address, or if that entry is damaged. */
bool pm_call_frames_find(const struct pm_call_frames *frames, uint64_t address,
			 struct pm_call_frame *frame);

/* Reads an address in the frame's instructions. */
uint64_t pm_call_frame_address(const struct pm_call_frame *frame, struct pm_cursor *instructions);
