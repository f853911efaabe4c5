/* Where the data of a memory access came from: the bits of union perf_mem_data_src, in words. */
#include "sinks/script/printer.h"

/* Each part's lowest bit and its width. */
#define OPERATION 0, 5
#define LEVELS 5, 14
#define SNOOP 19, 5
#define LOCK 24, 2
#define TLB 26, 7
#define LEVEL_NUMBER 33, 4
#define REMOTE 37, 1
#define SNOOP_EXTENDED 38, 2
#define BLOCKED 40, 3
#define HOPS 43, 3

/* The lowest bit of most parts, and the next two of LEVELS and TLB. */
#define NOT_AVAILABLE 1
#define HIT 2
#define MISS 4

#define LEVEL_NUMBER_NOT_AVAILABLE 15

static unsigned part(uint64_t source, unsigned shift, unsigned width)
{
	return source >> shift & (PM_BIT(width) - 1);
}

/* Names each set bit that has a name. False if there was none. */
static bool print_alternatives(struct pm_buffer *out, unsigned bits, const char *const *names)
{
	bool printed = false;

	for (; bits; bits >>= 1, names++) {
		if (bits & 1 && *names) {
			pm_buffer_text(out, printed ? " or " : "");
			pm_buffer_text(out, *names);
			printed = true;
		}
	}
	return printed;
}

static const char *operation_name(unsigned bits)
{
	static const char *const names[] = {"N/A", "LOAD", "STORE", "PFETCH", "EXEC"};

	return bits ? names[__builtin_ctz(bits)] : "No";
}

static void print_numbered_level(struct pm_buffer *out, uint64_t source)
{
	static const char *const hops[8] = {"", "core, same node ", "node, same socket ",
					    "socket, same board ", "board "};
	static const char *const names[] = {
		NULL,  "L1",	   "L2",  "L3",	 "L4",	      "L2 MHB",	 "Memory-side Cache",
		"L0",  "Uncached", "CXL", "I/O", "Any cache", "LFB/MAB", "RAM",
		"PMEM"};
	const char *distance = hops[part(source, HOPS)];

	pm_buffer_text(out, part(source, REMOTE) ? "Remote " : "");
	pm_buffer_text(out, distance ? distance : "");
	pm_buffer_text(out, names[part(source, LEVEL_NUMBER)]);
}

static void print_level(struct pm_buffer *out, uint64_t source)
{
	static const char *const names[] = {"L1",
					    "LFB/MAB",
					    "L2",
					    "L3",
					    "Local RAM",
					    "Remote RAM (1 hop)",
					    "Remote RAM (2 hops)",
					    "Remote Cache (1 hop)",
					    "Remote Cache (2 hops)",
					    "I/O",
					    "Uncached"};
	unsigned levels = part(source, LEVELS);
	unsigned number = part(source, LEVEL_NUMBER);

	if (number && number != LEVEL_NUMBER_NOT_AVAILABLE) {
		print_numbered_level(out, source);
	} else if (!print_alternatives(out, levels >> 3, names)) {
		pm_buffer_text(out, "N/A");
		return;
	}
	pm_buffer_text(out, levels & HIT ? " hit" : levels & MISS ? " miss" : " N/A");
}

static void print_snoop(struct pm_buffer *out, uint64_t source)
{
	static const char *const names[] = {"N/A", "None", "Hit", "Miss", "HitM", "Fwd", "Peer"};

	if (!print_alternatives(out, part(source, SNOOP) | part(source, SNOOP_EXTENDED) << 5,
				names))
		pm_buffer_text(out, "N/A");
}

static void print_tlb(struct pm_buffer *out, unsigned bits)
{
	static const char *const names[] = {"N/A", NULL, NULL, "L1", "L2", "Walker", "Fault"};

	if (!print_alternatives(out, bits, names))
		pm_buffer_text(out, "N/A");
	pm_buffer_text(out, bits & HIT ? " hit" : "");
	pm_buffer_text(out, bits & MISS ? " miss" : "");
}

static void print_blocked(struct pm_buffer *out, unsigned bits)
{
	static const char *const names[] = {" N/A", " Data", " Addr", " Data Addr"};

	pm_buffer_text(out, names[bits & NOT_AVAILABLE ? 0 : bits >> 1]);
}

void pm_print_data_source(struct pm_buffer *out, uint64_t source, unsigned *width)
{
	unsigned lock = part(source, LOCK);
	size_t start = out->size;

	pm_print_address_column(out, source);
	pm_buffer_text(out, " |OP ");
	pm_buffer_text(out, operation_name(part(source, OPERATION)));
	pm_buffer_text(out, "|LVL ");
	print_level(out, source);
	pm_buffer_text(out, "|SNP ");
	print_snoop(out, source);
	pm_buffer_text(out, "|TLB ");
	print_tlb(out, part(source, TLB));
	pm_buffer_text(out, "|LCK ");
	pm_buffer_text(out, lock & NOT_AVAILABLE ? "N/A" : lock ? "Yes" : "No");
	pm_buffer_text(out, "|BLK ");
	print_blocked(out, part(source, BLOCKED));
	*width = PM_MAX(*width, out->size - start);
	pm_print_padding(out, start, *width);
}
