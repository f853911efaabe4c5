/* Shared by capture.c (runs the program), ptsynth.c (encodes it) and perfdata.c (writes it). */
#pragma once

#include <err.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The imaginary machine: a 2.4 GHz core and TSC, driven by a 24 MHz crystal. */
enum {
	TSC_PER_US = 2400,
	TSC_PER_CTC = 100,
	BUS_RATIO = 24,
	MTC_PERIOD = 3, /* an MTC packet every 2^3 crystal ticks */
	MAX_CPUS = 2,
	AUX_WATERMARK = 32 << 10, /* what an unprivileged perf record uses */
};

struct options {
	bool per_cpu, timestamp, noretcomp, cyc, overflow;
	unsigned psb_period; /* a PSB every 2^(11 + psb_period) bytes */
	uint64_t repeat;
	uint64_t window; /* instructions stepped before the program runs freely for a while; 0: all
			  */
	char **program;
};

struct buf {
	uint8_t *data;
	size_t len, cap;
};

static inline void put(struct buf *b, const void *data, size_t len)
{
	if (!len)
		return;
	if (b->len + len > b->cap) {
		b->cap = 2 * (b->len + len);
		if (!(b->data = realloc(b->data, b->cap)))
			err(1, "realloc");
	}
	memcpy(b->data + b->len, data, len);
	b->len += len;
}

/* Appends the low len (at most 8) bytes of value, least significant first. */
static inline void put_le(struct buf *b, uint64_t value, size_t len)
{
	put(b, &value, len);
}

/* capture.c */

enum kind {
	PLAIN,
	COND,
	JUMP,
	JUMP_INDIRECT,
	CALL,
	CALL_INDIRECT,
	RET,
	SYSCALL,
	GAP /* no instruction: what starts here is not traced */
};

struct step {
	uint64_t ip : 48, len : 8, kind : 8;
};

struct mapping {
	size_t first_step; /* the mapping exists from this step on */
	uint64_t start, end, offset, inode;
	unsigned major, minor;
	char perms[5], path[1024];
};

struct run {
	struct step *steps; /* the last one is the system call that exits */
	struct mapping *maps;
	size_t nsteps, nmaps;
	char comm[16];
};

struct run capture(const struct options *opt);

/* The same, but the file keeps the run for the next time. */
struct run capture_once(const struct options *opt, const char *path);

/* perfdata.c. A "ring" is one of perf's buffers: one per CPU, or a single one per thread. */

struct stamp {
	unsigned ring;
	uint64_t tsc;
};

void perf_open(const char *path, const struct options *opt);
void perf_exec(struct stamp at, const char *comm);
void perf_mmap(struct stamp at, const struct mapping *map);
void perf_itrace_start(struct stamp at);
void perf_switch(struct stamp at, bool out, bool preempted);
void perf_aux(struct stamp at, struct buf *trace); /* takes the bytes out of trace */
void perf_exit(struct stamp at);
void perf_drain(uint64_t tsc);
void perf_close(const struct run *run);
