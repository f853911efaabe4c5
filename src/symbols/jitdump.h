/* The jit-PID.dump that a JIT compiler writes: which code was where, and from when. */
#pragma once

#include "base/intern.h"
#include "symbols/ranges.h"

struct pm_jit_line {
	uint32_t offset; /* in the code */
	uint32_t line;
	const char *file;
};

struct pm_jit_code {
	const char *name;
	uint64_t time; /* when it was put at its address */
	uint32_t size;
	size_t first_line, line_count;
};

/* All zeros is empty. Once it is parsed, any thread may read it. */
struct pm_jitdump {
	PM_VECTOR(struct pm_jit_code) codes;
	PM_VECTOR(struct pm_jit_line) lines;
	struct pm_ranges ranges; /* their items are indexes of codes */
	struct pm_interner strings;
	bool has_monotonic_times; /* else they are the CPU's ticks */
};

/* Reads up to the first incomplete record, since the writer may be running. False: no memory. */
bool pm_jitdump_parse(struct pm_bytes bytes, struct pm_jitdump *dump);

/* Wipes the compiled code from a private copy of a jitdump file. Any other file stays as it is. */
void pm_jitdump_wipe_code(struct pm_bytes bytes);

/* The code that was at the address at that time, or NULL. UINT64_MAX gives the last. */
const struct pm_range *pm_jitdump_find(const struct pm_jitdump *dump, uint64_t address,
				       uint64_t time);

/* The source line at an offset in the code, or NULL. */
const struct pm_jit_line *pm_jitdump_line(const struct pm_jitdump *dump,
					  const struct pm_jit_code *code, uint32_t offset);

void pm_jitdump_free(struct pm_jitdump *dump);
