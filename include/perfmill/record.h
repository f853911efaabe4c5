/* What a recording holds. All that a reader hands out is valid until its next record. */
#pragma once

#include <perfmill/event.h>

/* A time that was not recorded. Absent ids and CPUs are -1. */
#define PERFMILL_NO_TIME UINT64_MAX

struct perfmill_record {
	uint32_t type;	 /* PERF_RECORD_* of <linux/perf_event.h>; from 64 on, perf's own */
	uint16_t misc;	 /* PERF_RECORD_MISC_* */
	bool is_swapped; /* `bytes` are not in the host's byte order */
	uint64_t time;	 /* in nanoseconds, or PERFMILL_NO_TIME */
	const struct perfmill_event *event; /* NULL for perf's own types */
	struct perfmill_bytes bytes;	    /* header included; may be unaligned */
};

struct perfmill_sample {
	size_t size;
	const struct perfmill_event *event;
	uint64_t ip;
	int32_t pid;
	int32_t tid;
	uint64_t time; /* in nanoseconds, or PERFMILL_NO_TIME */
	uint64_t addr;
	uint64_t period;
	int32_t cpu;
	uint32_t misc;		   /* PERF_RECORD_MISC_*, which has the CPU's mode */
	const uint64_t *callchain; /* leaf first, with the PERF_CONTEXT_* markers */
	size_t callchain_count;
	struct perfmill_bytes raw; /* a tracepoint's data: see perfmill_event_field() */
	const char *comm;	   /* the task's name with PERFMILL_READ_TASKS, else NULL */
};

struct perfmill_branch {
	uint64_t from;
	uint64_t to;
	uint64_t flags; /* the bits of struct perf_branch_entry, as on a little-endian machine */
};

struct perfmill_counter {
	const struct perfmill_event *event; /* NULL if the recording does not list it */
	uint64_t value;			    /* the running total */
};

/* A sample's rarer fields. Absent ones are 0 or empty. */
struct perfmill_sample_details {
	uint64_t weight;
	uint64_t data_src;
	uint64_t transaction;
	uint64_t phys_addr;
	uint64_t cgroup;
	uint64_t data_page_size;
	uint64_t code_page_size;
	uint64_t time_enabled;
	uint64_t time_running;
	const struct perfmill_counter *counters;
	size_t counter_count;
	const struct perfmill_branch *branches; /* newest first */
	size_t branch_count;
	const uint64_t *user_registers; /* one for each bit of the attr's sample_regs_user */
	size_t user_register_count;
	const uint64_t *interrupt_registers; /* one for each bit of sample_regs_intr */
	size_t interrupt_register_count;
	struct perfmill_bytes user_stack;
	struct perfmill_bytes aux;
};

/* Strings are NULL where they are unknown. */
struct perfmill_frame {
	uint64_t address; /* at run time */
	const char *function;
	uint64_t function_offset; /* from the start of the symbol that holds the address */
	const char *binary;	  /* "/usr/lib/libc.so.6", "[kernel.kallsyms]" */
	const char *file;	  /* this and the line need PERFMILL_SYMBOLS_LINES */
	uint32_t line;
	bool is_inlined; /* in the next frame, which has the same address */
	bool is_kernel;
};

struct perfmill_stack {
	const struct perfmill_frame *const *frames; /* leaf first */
	size_t count;				    /* at least 1 */
	bool is_cut; /* the recorded stack memory ended before the outermost frame */
};

enum perfmill_task_change {
	PERFMILL_TASK_FORK,
	PERFMILL_TASK_RENAME,
	PERFMILL_TASK_EXEC,
	PERFMILL_TASK_EXIT,
};

/* A FORK, COMM or EXIT record. */
struct perfmill_task {
	size_t size;
	uint64_t time;
	enum perfmill_task_change change;
	int32_t pid;
	int32_t tid;
	int32_t parent_pid; /* -1 for a rename or an exec */
	int32_t parent_tid;
	struct perfmill_bytes comm; /* the new name after a rename or an exec */
};

/* An MMAP or MMAP2 record. The kernel's maps have the pid -1. */
struct perfmill_map {
	size_t size;
	uint64_t time;
	int32_t pid;
	int32_t tid;
	uint64_t start;
	uint64_t length;
	uint64_t file_offset;
	uint32_t prot;	/* PROT_* */
	uint32_t flags; /* MAP_* */
	struct perfmill_bytes path;
	struct perfmill_bytes build_id; /* empty unless the record has one */
};

/* Each of these three gives NULL for a record of another type. */
PERFMILL_API struct perfmill_error *perfmill_record_sample(const struct perfmill_record *record,
							   const struct perfmill_sample **ret);
PERFMILL_API const struct perfmill_task *perfmill_record_task(const struct perfmill_record *record);
PERFMILL_API const struct perfmill_map *perfmill_record_map(const struct perfmill_record *record);

/* These two take the sample that a reader handed out, not a copy of it. */
PERFMILL_API struct perfmill_error *
perfmill_sample_get_details(const struct perfmill_sample *sample,
			    const struct perfmill_sample_details **ret);

/*
 * The symbolized stack, from the call chain, the branch stack or by unwinding; just the ip if the
 * sample has none of those. The reader needs PERFMILL_READ_STACKS.
 */
PERFMILL_API struct perfmill_error *perfmill_sample_stack(const struct perfmill_sample *sample,
							  const struct perfmill_stack **ret);
