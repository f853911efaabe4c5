/* Fields with a notation of their own: branch kinds, decoded events, BPF output and registers. */
#include "format/trace.h"
#include "sinks/script/printer.h"

#define FLOW_WIDTH 21
#define SYNTHESIZED_WIDTH 34
#define BPF_BYTES_PER_LINE 8
#define REGISTER_NAME_WIDTH 5

static const char *flow_name(unsigned flow)
{
	switch (flow ^ PM_FLOW_BRANCH) {
	case 0:
		return "jmp";
	case PM_FLOW_CALL:
		return "call";
	case PM_FLOW_RETURN:
		return "return";
	case PM_FLOW_CONDITIONAL:
		return "jcc";
	case PM_FLOW_CALL | PM_FLOW_INTERRUPT:
		return "int";
	case PM_FLOW_RETURN | PM_FLOW_INTERRUPT:
		return "iret";
	case PM_FLOW_CALL | PM_FLOW_SYSCALL:
		return "syscall";
	case PM_FLOW_RETURN | PM_FLOW_SYSCALL:
		return "sysret";
	case PM_FLOW_ASYNC:
		return "async";
	case PM_FLOW_CALL | PM_FLOW_ASYNC | PM_FLOW_INTERRUPT:
		return "hw int";
	case PM_FLOW_TX_ABORT:
		return "tx abrt";
	case PM_FLOW_CALL | PM_FLOW_VM_ENTRY:
		return "vmentry";
	case PM_FLOW_CALL | PM_FLOW_VM_EXIT:
		return "vmexit";
	default:
		return "";
	}
}

void pm_print_flow(struct pm_buffer *out, unsigned flow)
{
	pm_buffer_text(out, "  ");
	size_t start = out->size;
	if (flow & (PM_FLOW_TRACE_BEGIN | PM_FLOW_TRACE_END))
		pm_buffer_text(out, flow & PM_FLOW_TRACE_BEGIN ? "tr strt " : "tr end  ");
	pm_buffer_text(
		out, flow_name(flow & ~(PM_FLOW_TRACE_BEGIN | PM_FLOW_TRACE_END | PM_FLOW_IN_TX)));
	if (flow & PM_FLOW_IN_TX) {
		pm_print_padding(out, start, FLOW_WIDTH - strlen("(x)"));
		pm_buffer_text(out, "(x)");
	}
	pm_print_padding(out, start, FLOW_WIDTH + 1);
}

static bool is_printable(uint8_t byte)
{
	return byte >= ' ' && byte <= '~';
}

/* Whether the bytes are printable text, and zeros after it. */
static bool is_padded_text(struct pm_bytes bytes)
{
	size_t i = 0;

	while (i < bytes.size && is_printable(bytes.data[i]))
		i++;
	while (i < bytes.size && !bytes.data[i])
		i++;
	return i == bytes.size;
}

static void print_ptwrite(struct pm_buffer *out, struct pm_synthesized value)
{
	uint8_t bytes[sizeof(value.payload)];

	pm_store64(bytes, value.payload, PM_HOST_IS_BIG_ENDIAN);
	pm_print_number(out, " IP: ", value.head & 1);
	pm_buffer_text(out, " payload: ");
	pm_print_marked_hex(out, value.payload);
	pm_buffer_char(out, ' ');
	if (is_padded_text((struct pm_bytes){bytes, sizeof(bytes)}))
		pm_buffer_bytes(out, pm_bytes_text(bytes, sizeof(bytes)));
}

static void print_clock_ratio(struct pm_buffer *out, struct pm_synthesized value)
{
	unsigned ratio = value.head & 0xff;
	unsigned highest = value.head >> 16 & 0xff;

	pm_buffer_text(out, " cbr: ");
	pm_buffer_decimal(out, ratio, 2, ' ');
	pm_buffer_text(out, " freq: ");
	pm_buffer_decimal(out, ((value.payload & UINT32_MAX) + 500) / 1000, 4, ' ');
	pm_buffer_text(out, " MHz");
	if (highest) {
		pm_buffer_text(out, " (");
		pm_buffer_decimal(out, (1000 * ratio / highest + 5) / 10, 3, ' ');
		pm_buffer_text(out, "%)");
	}
}

void pm_print_synthesized(struct pm_buffer *out, uint64_t kind, struct pm_bytes raw)
{
	struct pm_synthesized value = pm_synthesized_decode(raw);
	size_t start = out->size;

	switch (kind) {
	case PM_SYNTHESIZED_PTWRITE:
		print_ptwrite(out, value);
		break;
	case PM_SYNTHESIZED_MWAIT:
		pm_buffer_text(out, " hints: ");
		pm_print_marked_hex(out, value.payload & 0xff);
		pm_buffer_text(out, " extensions: ");
		pm_print_marked_hex(out, value.payload >> 32 & 3);
		break;
	case PM_SYNTHESIZED_PWRE:
		pm_print_number(out, " hw: ", value.payload >> 7 & 1);
		pm_print_number(out, " cstate: ", value.payload >> 12 & 15);
		pm_print_number(out, " sub-cstate: ", value.payload >> 8 & 15);
		break;
	case PM_SYNTHESIZED_EXSTOP:
		pm_print_number(out, " IP: ", value.head & 1);
		break;
	case PM_SYNTHESIZED_PWRX:
		pm_print_number(out, " deepest cstate: ", value.payload & 15);
		pm_print_number(out, " last cstate: ", value.payload >> 4 & 15);
		pm_buffer_text(out, " wake reason: ");
		pm_print_marked_hex(out, value.payload >> 8 & 15);
		break;
	case PM_SYNTHESIZED_CBR:
		print_clock_ratio(out, value);
		break;
	case PM_SYNTHESIZED_PSB:
		pm_buffer_text(out, " psb offs: ");
		pm_print_marked_hex(out, value.payload);
		break;
	default:
		return;
	}
	pm_buffer_char(out, ' ');
	pm_print_padding(out, start, SYNTHESIZED_WIDTH);
}

static void print_bpf_line(struct pm_buffer *out, size_t offset, struct pm_bytes bytes)
{
	pm_buffer_text(out, offset ? "                  " : "      BPF output: ");
	pm_buffer_hex(out, offset, 4, '0');
	pm_buffer_char(out, ':');
	size_t start = out->size;
	for (size_t i = 0; i < bytes.size; i++) {
		pm_buffer_char(out, ' ');
		pm_buffer_hex(out, bytes.data[i], 2, '0');
	}
	pm_print_padding(out, start, 3 * BPF_BYTES_PER_LINE + 2);
	start = out->size;
	for (size_t i = 0; i < bytes.size; i++)
		pm_buffer_char(out, is_printable(bytes.data[i]) ? bytes.data[i] : '.');
	pm_print_padding(out, start, BPF_BYTES_PER_LINE);
	pm_buffer_char(out, '\n');
}

void pm_print_bpf_output(struct pm_buffer *out, struct pm_bytes raw)
{
	pm_buffer_char(out, '\n');
	for (size_t offset = 0; offset < raw.size; offset += BPF_BYTES_PER_LINE)
		print_bpf_line(out, offset,
			       (struct pm_bytes){raw.data + offset,
						 PM_MIN(raw.size - offset, BPF_BYTES_PER_LINE)});
	if (raw.size && !raw.data[raw.size - 1] && is_padded_text(raw)) {
		pm_buffer_text(out, "      BPF string: \"");
		pm_buffer_bytes(out, pm_bytes_text(raw.data, raw.size));
		pm_buffer_text(out, "\"\n");
	}
}

void pm_print_page_size(struct pm_buffer *out, uint64_t size)
{
	const char *unit = "BKMG";

	if (!size) {
		pm_buffer_text(out, " N/A");
		return;
	}
	for (; size >= PM_KIB && unit[1]; unit++)
		size /= PM_KIB;
	pm_print_number(out, " ", size);
	pm_buffer_char(out, *unit);
}

const char *pm_register_names(struct pm_bytes architecture)
{
	static const char x86[] = "AX BX CX DX SI DI BP SP IP FLAGS CS SS DS ES FS GS "
				  "R8 R9 R10 R11 R12 R13 R14 R15 ? ? ? ? ? ? ? ? "
				  "XMM0 XMM0 XMM1 XMM1 XMM2 XMM2 XMM3 XMM3 XMM4 XMM4 XMM5 XMM5 "
				  "XMM6 XMM6 XMM7 XMM7 XMM8 XMM8 XMM9 XMM9 XMM10 XMM10 XMM11 XMM11 "
				  "XMM12 XMM12 XMM13 XMM13 XMM14 XMM14 XMM15 XMM15 ";
	static const char arm64[] = "x0 x1 x2 x3 x4 x5 x6 x7 x8 x9 x10 x11 x12 x13 x14 x15 x16 x17 "
				    "x18 x19 x20 x21 x22 x23 x24 x25 x26 x27 x28 x29 lr sp pc "
				    "? ? ? ? ? ? ? ? ? ? ? ? ? vg ";
	static const struct {
		const char *prefix, *names;
	} known[] = {
		{"x86", x86},
		{"i", x86}, /* i386 to i686 */
		{"aarch64", arm64},
		{"arm64", arm64},
		{"arm", "r0 r1 r2 r3 r4 r5 r6 r7 r8 r9 r10 fp ip sp lr pc "},
		{"s390",
		 "R0 R1 R2 R3 R4 R5 R6 R7 R8 R9 R10 R11 R12 R13 R14 R15 FP0 FP1 FP2 FP3 FP4 "
		 "FP5 FP6 FP7 FP8 FP9 FP10 FP11 FP12 FP13 FP14 FP15 MASK PC "},
		{"riscv", "pc ra sp gp tp t0 t1 t2 s0 s1 a0 a1 a2 a3 a4 a5 a6 a7 s2 s3 s4 s5 s6 s7 "
			  "s8 s9 s10 s11 t3 t4 t5 t6 "},
		{"ppc", "r0 r1 r2 r3 r4 r5 r6 r7 r8 r9 r10 r11 r12 r13 r14 r15 r16 r17 r18 r19 r20 "
			"r21 r22 r23 r24 r25 r26 r27 r28 r29 r30 r31 nip msr orig_r3 ctr link xer "
			"ccr softe trap dar dsisr sier mmcra "},
	};

	for (size_t i = 0; i < PM_COUNT_OF(known); i++)
		if (pm_bytes_start_with(architecture, known[i].prefix))
			return known[i].names;
	return "";
}

void pm_print_registers(struct pm_buffer *out, const char *names, uint64_t mask,
			const struct pm_registers *registers)
{
	if (!registers->abi)
		return;
	pm_print_number(out, " ABI:", registers->abi);
	pm_buffer_char(out, ' ');
	for (size_t index = 0; mask && index < registers->values.count; mask >>= 1) {
		struct pm_bytes name = {(const uint8_t *)names, 0};

		while (*names && *names++ != ' ')
			name.size++;
		if (!(mask & 1))
			continue;
		if (!name.size || name.data[0] == '?')
			name = pm_bytes_of("unknown");
		pm_buffer_fill(out, ' ',
			       REGISTER_NAME_WIDTH - PM_MIN(name.size, REGISTER_NAME_WIDTH));
		pm_buffer_bytes(out, name);
		pm_buffer_text(out, ":0x");
		pm_buffer_hex(out, pm_word_at(registers->values, index++), 0, ' ');
		pm_buffer_char(out, ' ');
	}
}
