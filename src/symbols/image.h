/*
 * One build of an ELF file and all that is read from it and its debug files, each part on first
 * use. Binaries at different paths share it. Any thread may call; addresses are link-time ones.
 */
#pragma once

#include "symbols/binary.h"
#include "symbols/search.h"
#include "symbols/source_index.h"
#include "symbols/symbol_table.h"
#include "symbols/unwind_rule.h"

struct pm_image;

/* Takes over `elf`, even when it gives NULL for lack of memory. */
struct pm_image *pm_image_create(struct pm_elf *elf, const struct pm_search *search);
void pm_image_destroy(struct pm_image *image);

const struct pm_elf *pm_image_elf(const struct pm_image *image);

struct pm_image_symbols {
	struct pm_symbol_table defined;
	struct pm_symbol_table stubs;
};

/* Each of these gives NULL or false when memory runs out. */
const struct pm_image_symbols *pm_image_symbols(struct pm_image *image);
bool pm_image_unwind_rule(struct pm_image *image, uint64_t address,
			  union pm_unwind_rule_room *room);

/* As pm_sources_find(). */
bool pm_image_source(struct pm_image *image, uint64_t address, bool with_lines,
		     struct pm_source_frames *frames);

/* Sets those that are ELF files. */
void pm_image_files(struct pm_image *image, struct pm_binary_files *files);
