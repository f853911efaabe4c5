/* One worker's sums for some batches, in its own numbering. merge.h turns them into a profile. */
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

struct pm_tally_stack {
	uint32_t trunk, leaf;
	uint64_t samples, period;
};

/* A number for each of a tally's lists. */
struct pm_tally_counts {
	uint32_t sites, threads, trunks, stacks;
};

/* What a batch was the first to show this tally. */
struct pm_tally_span {
	uint64_t batch; /* its place in the run */
	struct pm_tally_counts start, end;
};

#define PM_SITE_CACHE_ENTRIES 4096
#define PM_THREAD_CACHE_ENTRIES 1024

struct pm_tally {
	PM_VECTOR(const struct pm_tally_site *) sites;
	uint32_t *locations; /* by site, for the merge to fill in */
	struct pm_interner threads;
	struct pm_interner trunks; /* each a struct pm_trunk */
	PM_VECTOR(struct pm_tally_stack) stacks;
	PM_VECTOR(struct pm_tally_span) spans;
	uint64_t first_time, last_time;
	size_t size; /* roughly, in bytes */

	unsigned details;
	unsigned max_stack;
	int32_t input;
	struct pm_resolver *resolver;
	const struct pm_labeler *labeler;
	/* For each group of sites, which have one binary and kind: a table from offset to index. */
	struct pm_table site_groups;
	struct pm_table stack_numbers;
	struct pm_arena site_arena;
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

/* It borrows the resolver. */
struct pm_error *pm_tally_create(const struct pm_profile_options *options, int32_t input,
				 struct pm_resolver *resolver, struct pm_tally **ret);
void pm_tally_destroy(struct pm_tally *tally);

/* `number` is the batch's place in the run, and must rise from call to call. */
struct pm_error *pm_tally_add_batch(struct pm_tally *tally, const struct pm_batch *batch,
				    uint64_t number);

/* Frees what only adding needs, and makes room for the locations. */
struct pm_error *pm_tally_close(struct pm_tally *tally);
