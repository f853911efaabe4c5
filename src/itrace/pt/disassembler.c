#include "itrace/pt/disassembler.h"

#ifdef PM_ZYDIS_LIBRARY

#include <Zydis/Decoder.h>
#include <dlfcn.h>

#include "format/trace.h"

/* Zydis is loaded on demand, because linking it would slow the start of every command. */
struct pm_pt_disassembler {
	void *zydis;
	__typeof__(ZydisDecoderDecodeInstruction) *decode;
	ZydisDecoder decoders[PM_PT_MODE_GUEST];
};

static struct pm_error *load_zydis(struct pm_pt_disassembler *self)
{
	self->zydis = dlopen(PM_ZYDIS_LIBRARY, RTLD_NOW);
	if (!self->zydis)
		return pm_error_new(PM_ERROR_UNSUPPORTED, "decoding Intel PT needs Zydis: %s",
				    dlerror());
	__typeof__(ZydisDecoderInit) *init = dlsym(self->zydis, "ZydisDecoderInit");
	__typeof__(ZydisDecoderEnableMode) *enable = dlsym(self->zydis, "ZydisDecoderEnableMode");

	self->decode = dlsym(self->zydis, "ZydisDecoderDecodeInstruction");
	if (!init || !enable || !self->decode)
		return pm_error_new(PM_ERROR_UNSUPPORTED, "%s has no decoder", PM_ZYDIS_LIBRARY);
	init(&self->decoders[PM_PT_MODE_16], ZYDIS_MACHINE_MODE_LEGACY_16, ZYDIS_STACK_WIDTH_16);
	init(&self->decoders[PM_PT_MODE_32], ZYDIS_MACHINE_MODE_LEGACY_32, ZYDIS_STACK_WIDTH_32);
	init(&self->decoders[PM_PT_MODE_64], ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	for (size_t mode = 0; mode < PM_COUNT_OF(self->decoders); mode++)
		enable(&self->decoders[mode], ZYDIS_DECODER_MODE_MINIMAL, true);
	return NULL;
}

struct pm_error *pm_pt_disassembler_create(struct pm_pt_disassembler **ret)
{
	PM_TRY_ALLOC(*ret = calloc(1, sizeof(**ret)));
	return load_zydis(*ret);
}

void pm_pt_disassembler_destroy(struct pm_pt_disassembler *self)
{
	if (self && self->zydis)
		dlclose(self->zydis);
	free(self);
}

struct ending {
	enum pm_pt_exit exit;
	unsigned flow;
};

static struct ending classify_call(const ZydisDecodedInstruction *instruction)
{
	if (instruction->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR)
		return (struct ending){PM_PT_EXIT_INDIRECT, PM_FLOW_CALL};
	if (!instruction->raw.imm[0].is_relative)
		return (struct ending){PM_PT_EXIT_INDIRECT_CALL, PM_FLOW_CALL};
	/* A call of the next instruction only fetches its address, and no return matches it. */
	return (struct ending){instruction->raw.imm[0].value.s ? PM_PT_EXIT_CALL : PM_PT_EXIT_JUMP,
			       PM_FLOW_CALL};
}

static struct ending classify(const ZydisDecodedInstruction *instruction)
{
	bool is_far = instruction->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR;
	bool is_direct = instruction->raw.imm[0].is_relative;

	switch (instruction->mnemonic) {
	case ZYDIS_MNEMONIC_CALL:
		return classify_call(instruction);
	case ZYDIS_MNEMONIC_JMP:
		return (struct ending){is_direct ? PM_PT_EXIT_JUMP : PM_PT_EXIT_INDIRECT, 0};
	case ZYDIS_MNEMONIC_RET:
		return (struct ending){is_far ? PM_PT_EXIT_INDIRECT : PM_PT_EXIT_RETURN,
				       PM_FLOW_RETURN};
	case ZYDIS_MNEMONIC_INT:
	case ZYDIS_MNEMONIC_INT1:
	case ZYDIS_MNEMONIC_INT3:
	case ZYDIS_MNEMONIC_INTO:
		return (struct ending){PM_PT_EXIT_INDIRECT, PM_FLOW_CALL | PM_FLOW_INTERRUPT};
	case ZYDIS_MNEMONIC_IRET:
	case ZYDIS_MNEMONIC_IRETD:
	case ZYDIS_MNEMONIC_IRETQ:
	case ZYDIS_MNEMONIC_UIRET:
		return (struct ending){PM_PT_EXIT_INDIRECT, PM_FLOW_RETURN | PM_FLOW_INTERRUPT};
	case ZYDIS_MNEMONIC_SYSCALL:
	case ZYDIS_MNEMONIC_SYSENTER:
		return (struct ending){PM_PT_EXIT_INDIRECT, PM_FLOW_CALL | PM_FLOW_SYSCALL};
	case ZYDIS_MNEMONIC_SYSRET:
	case ZYDIS_MNEMONIC_SYSEXIT:
		return (struct ending){PM_PT_EXIT_INDIRECT, PM_FLOW_RETURN | PM_FLOW_SYSCALL};
	case ZYDIS_MNEMONIC_VMLAUNCH:
	case ZYDIS_MNEMONIC_VMRESUME:
		return (struct ending){PM_PT_EXIT_INDIRECT, PM_FLOW_CALL | PM_FLOW_VM_ENTRY};
	case ZYDIS_MNEMONIC_XBEGIN: /* an abort is traced as an asynchronous event */
		return (struct ending){PM_PT_EXIT_NONE, 0};
	default:
		if (is_direct && instruction->meta.category == ZYDIS_CATEGORY_COND_BR)
			return (struct ending){PM_PT_EXIT_CONDITION, PM_FLOW_CONDITIONAL};
		return (struct ending){PM_PT_EXIT_NONE, 0};
	}
}

void pm_pt_disassemble(const struct pm_pt_disassembler *self, struct pm_bytes bytes,
		       struct pm_pt_block *block, uint8_t *lengths)
{
	ZydisDecodedInstruction instruction;
	size_t size = 0;

	while (block->count < PM_PT_BLOCK_LIMIT && block->exit == PM_PT_EXIT_NONE &&
	       ZYAN_SUCCESS(self->decode(&self->decoders[block->mode], NULL, bytes.data + size,
					 bytes.size - size, &instruction))) {
		struct ending ending = classify(&instruction);

		lengths[block->count++] = instruction.length;
		block->last = size;
		size += instruction.length;
		block->distance[0] = block->distance[1] = size;
		block->exit = ending.exit;
		if (ending.exit == PM_PT_EXIT_NONE)
			continue;
		block->flow = PM_FLOW_BRANCH | ending.flow;
		if (ending.exit <= PM_PT_EXIT_CONDITION)
			block->distance[1] = (int32_t)(size + instruction.raw.imm[0].value.s);
	}
}

#else

struct pm_error *pm_pt_disassembler_create(struct pm_pt_disassembler **ret PM_UNUSED)
{
	return pm_error_new(PM_ERROR_UNSUPPORTED,
			    "decoding Intel PT needs Zydis, which this build lacks");
}

void pm_pt_disassembler_destroy(struct pm_pt_disassembler *self PM_UNUSED)
{
}

void pm_pt_disassemble(const struct pm_pt_disassembler *self PM_UNUSED,
		       struct pm_bytes bytes PM_UNUSED, struct pm_pt_block *block PM_UNUSED,
		       uint8_t *lengths PM_UNUSED)
{
}

#endif
