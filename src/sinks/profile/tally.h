/* One worker's sums for one run, in its own numbering. merge.h turns them into a profile. */
#pragma once

#include "sinks/profile/profile.h"
#include "symbols/resolver.h"

/* A site, with what the worker knew when it first saw it. */
struct pm_tally_site {
	struct pm_frame frame; /* without its map, which went with the batch */
	struct pm_map map;
	bool is_in_executable;
};

/* The bytes of an atom in `threads`. The name follows, and perhaps a NUL and a label. */
struct pm_thread_key {
	int32_t pid, tid, cpu, input;
};

/*
 * The bytes of an atom in `trunks`: all of a stack but its leaf. Samples fall on many instructions
 * of a function that has few callers, so trunks are far fewer than stacks.
 */
struct pm_trunk {
	uint32_t event;
	uint32_t thread;
	uint32_t is_cut;
	uint32_t callers[];
};

struct pm_tally_stack {
	uint32_t trunk, leaf;
	uint64_t samples, period;
};

/* The key of a stack in a table. */
static inline uint64_t pm_stack_key(uint32_t trunk, uint32_t leaf)
{
	return (uint64_t)trunk << 32 | leaf;
}

/* The stacks that a batch was the first to show this worker. */
struct pm_tally_span {
	uint64_t batch; /* its place in the run */
	uint32_t first, end;
};

#define PM_SITE_CACHE_ENTRIES 8192
#define PM_THREAD_CACHE_ENTRIES 1024

struct pm_tally {
	PM_VECTOR(struct pm_tally_site) sites;
	struct pm_interner threads;
	struct pm_interner trunks;
	PM_VECTOR(struct pm_tally_stack) stacks;
	PM_VECTOR(struct pm_tally_span) spans;
	uint64_t first_time, last_time;

	unsigned details;
	unsigned max_stack;
	int32_t input;
	struct pm_resolver *resolver;
	const struct pm_labeler *labeler;
	/* For each group of sites, which have one binary and kind: a table from offset to index. */
	struct pm_table site_groups;
	struct pm_table stack_numbers;
	struct pm_buffer thread_key, trunk_keys;
	struct pm_cached_site_index {
		uint64_t offset;
		uint32_t group; /* never 0 */
		uint32_t index;
	} site_cache[PM_SITE_CACHE_ENTRIES];
	struct pm_cached_thread {
		uint64_t context; /* its serial plus one */
		int32_t cpu;
		uint32_t index;
	} thread_cache[PM_THREAD_CACHE_ENTRIES];
};

struct pm_error *pm_tally_create(const struct pm_profile_options *options, int32_t input,
				 struct pm_symbolizer *symbolizer, struct pm_tally **ret);
void pm_tally_destroy(struct pm_tally *tally);
PM_DEFINE_AUTO(pm_tally, pm_tally_destroy)

/* `number` is the batch's place in the run, and must rise from call to call. */
struct pm_error *pm_tally_add_batch(struct pm_tally *tally, const struct pm_batch *batch,
				    uint64_t number);

static inline uint32_t pm_trunk_caller_count(const struct pm_atom *trunk)
{
	return (trunk->size - sizeof(struct pm_trunk)) / sizeof(uint32_t);
}
