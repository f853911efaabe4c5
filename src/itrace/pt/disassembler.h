/* From x86 code to blocks, with Zydis. */
#pragma once

#include "itrace/pt/code.h"

struct pm_pt_disassembler;

/* *ret may be set even when it fails. */
struct pm_error *pm_pt_disassembler_create(struct pm_pt_disassembler **ret);
void pm_pt_disassembler_destroy(struct pm_pt_disassembler *self);

/* Fills in a block that has only its mode. Its count stays 0 if the bytes are no instruction. */
void pm_pt_disassemble(const struct pm_pt_disassembler *self, struct pm_bytes bytes,
		       struct pm_pt_block *block, uint8_t *lengths);
