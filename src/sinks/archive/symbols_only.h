/* Cuts binaries and the kernel's list of symbols down to what naming frames takes. */
#pragma once

#include "base/buffer.h"
#include "base/intern.h"
#include "symbols/elf_file.h"

/*
 * Wipes all from the image in memory but its headers, notes, symbols, debug information and unwind
 * rules, and marks the wiped sections as absent, as in a debug file. Offsets stay.
 */
struct pm_error *pm_elf_wipe_code(struct pm_elf *elf);

/*
 * Appends the lines of a kallsyms file whose symbol, or whose module in brackets, is in `wanted`,
 * and those that say where these symbols and the kernel end.
 */
void pm_kallsyms_select(struct pm_bytes kallsyms, const struct pm_interner *wanted,
			struct pm_buffer *out);
