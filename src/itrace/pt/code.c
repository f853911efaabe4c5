#include "itrace/pt/code.h"

#include <Zydis/Decoder.h>
#include <dlfcn.h>

#include "format/trace.h"

/* Neighbours in the code are neighbours in the table, so only the pages in use are touched. */
#define BUCKET_COUNT ((size_t)1 << 19)
#define BYTES_PER_BUCKET 16

/* Zydis is loaded on demand, because linking it would slow the start of every command. */
struct pm_pt_code {
	void *zydis;
	__typeof__(ZydisDecoderDecodeInstruction) *decode;
	ZydisDecoder decoders[PM_PT_MODE_GUEST];
	struct pm_pt_block *_Atomic buckets[BUCKET_COUNT];
};

static struct pm_error *load_zydis(struct pm_pt_code *code)
{
	code->zydis = dlopen(PM_ZYDIS_LIBRARY, RTLD_NOW);
	if (!code->zydis)
		return pm_error_new(PM_ERROR_UNSUPPORTED, "decoding Intel PT needs Zydis: %s",
				    dlerror());
	__typeof__(ZydisDecoderInit) *init = dlsym(code->zydis, "ZydisDecoderInit");
	__typeof__(ZydisDecoderEnableMode) *enable = dlsym(code->zydis, "ZydisDecoderEnableMode");

	code->decode = dlsym(code->zydis, "ZydisDecoderDecodeInstruction");
	if (!init || !enable || !code->decode)
		return pm_error_new(PM_ERROR_UNSUPPORTED, "%s has no decoder", PM_ZYDIS_LIBRARY);
	init(&code->decoders[PM_PT_MODE_16], ZYDIS_MACHINE_MODE_LEGACY_16, ZYDIS_STACK_WIDTH_16);
	init(&code->decoders[PM_PT_MODE_32], ZYDIS_MACHINE_MODE_LEGACY_32, ZYDIS_STACK_WIDTH_32);
	init(&code->decoders[PM_PT_MODE_64], ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	for (size_t mode = 0; mode < PM_COUNT_OF(code->decoders); mode++)
		enable(&code->decoders[mode], ZYDIS_DECODER_MODE_MINIMAL, true);
	return NULL;
}

struct pm_error *pm_pt_code_create(struct pm_pt_code **ret)
{
	PM_TRY_ALLOC(*ret = calloc(1, sizeof(**ret)));
	return load_zydis(*ret);
}

void pm_pt_code_destroy(struct pm_pt_code *code)
{
	if (code && code->zydis)
		dlclose(code->zydis);
	free(code);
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

static void disassemble(const struct pm_pt_code *code, struct pm_bytes bytes,
			struct pm_pt_block *block, uint8_t *lengths)
{
	ZydisDecodedInstruction instruction;
	size_t size = 0;

	while (block->count < PM_PT_BLOCK_LIMIT && block->exit == PM_PT_EXIT_NONE &&
	       ZYAN_SUCCESS(code->decode(&code->decoders[block->mode], NULL, bytes.data + size,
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

static struct pm_pt_block *find(struct pm_pt_block *block, const uint8_t *bytes, unsigned mode)
{
	while (block && (block->bytes != bytes || block->mode != mode))
		block = block->same_bucket;
	return block;
}

bool pm_pt_code_block(struct pm_pt_code *code, struct pm_bytes bytes, enum pm_pt_mode mode,
		      struct pm_arena *arena, struct pm_pt_block **ret)
{
	struct pm_pt_block *_Atomic *bucket =
		&code->buckets[(uintptr_t)bytes.data / BYTES_PER_BUCKET % BUCKET_COUNT];
	struct pm_pt_block *first = atomic_load_explicit(bucket, memory_order_acquire);

	*ret = find(first, bytes.data, mode);
	if (*ret)
		return true;
	struct pm_pt_block found = {.bytes = bytes.data, .mode = mode, .same_bucket = first};
	uint8_t lengths[PM_PT_BLOCK_LIMIT];

	disassemble(code, bytes, &found, lengths);
	if (!found.count)
		return true;
	struct pm_pt_block *block = pm_arena_alloc(arena, sizeof(*block) + found.count);

	if (!block)
		return false;
	*block = found;
	memcpy(block->lengths, lengths, found.count);
	/* Two workers may add the same block. Either copy will do. */
	while (!atomic_compare_exchange_weak(bucket, &first, block))
		block->same_bucket = first;
	*ret = block;
	return true;
}
