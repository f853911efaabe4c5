/*
 * The source of binaries and symbols. One serves every recording of a session, so a file is loaded
 * once however many recordings use it. The layers, from the longest life to the shortest:
 *
 *   pm_symbols     a session: options, binaries, locations and totals   (this file)
 *   pm_symbolizer  a recording: ties its objects to binaries            (this file, binary.h)
 *   pm_resolver    a worker: stacks and locations through its own caches (resolver.h)
 */
#pragma once

#include "stream/reader.h"
#include "system/address_space.h"

#define PM_MAX_STACK_LIMIT 65536

/* All zeros gives the defaults. The strings must outlive the pm_symbols. */
struct pm_symbols_options {
	const char *symfs;
	const char *kallsyms;
	const char *vmlinux;
	const char *build_id_cache; /* NULL: none. See pm_build_id_cache_default(). */
	bool debuginfod;	    /* ask the servers in DEBUGINFOD_URLS for what is missing */
	bool no_inline;
	bool no_demangle;
	unsigned max_stack; /* frames of a raw stack; 0: all */
};

struct pm_symbols;

struct pm_error *pm_symbols_create(const struct pm_symbols_options *options,
				   struct pm_symbols **ret);
void pm_symbols_destroy(struct pm_symbols *symbols);
PM_DEFINE_AUTO(pm_symbols, pm_symbols_destroy)

const struct pm_symbols_options *pm_symbols_options(const struct pm_symbols *symbols);

struct pm_symbolizer;

/*
 * For one run, on the thread that reads; afterwards any thread may use it. A run may have several.
 * If the recording is a directory, its symfs/ and kcore_dir/ are searched too.
 */
struct pm_error *pm_symbolizer_create(struct pm_symbols *symbols, struct pm_reader *reader,
				      struct pm_symbolizer **ret);
void pm_symbolizer_destroy(struct pm_symbolizer *symbolizer);
PM_DEFINE_AUTO(pm_symbolizer, pm_symbolizer_destroy)

struct pm_binary;

struct pm_missing_binary {
	const struct pm_binary *binary;
	uint64_t samples;  /* whose first frame is in it and has no symbol */
	bool is_stripped;  /* its file was found */
	bool has_mismatch; /* a file was there, with another build id */
};

/* What resolvers saw, once they are destroyed. */
struct pm_symbols_totals {
	uint64_t samples;
	uint64_t cut_stacks;
	uint64_t cut_stack_room;    /* the largest N in `dwarf,N` that cut one */
	uint64_t wanted_stack_room; /* an estimate of the N that would have held them */
	uint64_t not_unwound;	    /* stacks of an architecture that has no unwinder */
	/* Binaries whose symbols were wanted and not found, most samples first. */
	PM_VECTOR(struct pm_missing_binary) missing;
};

/* The caller frees totals->missing. */
struct pm_error *pm_symbols_totals(struct pm_symbols *symbols, struct pm_symbols_totals *totals);
