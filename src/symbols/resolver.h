/*
 * Samples to raw stacks, and, as a separate step, frames to names and lines. Each worker has its
 * own resolver, whose caches take no lock.
 */
#pragma once

#include "format/sample.h"
#include "symbols/binary.h"
#include "symbols/source.h"
#include "system/system.h"

/*
 * A place in a binary. It is the same in every process and outlives the run, so raw stacks can be
 * summed by site and symbolized at the end. JIT code that reuses an address has a site of its own.
 */
struct pm_site {
	const struct pm_binary *binary; /* NULL if nothing is mapped there */
	/* In a file or the vDSO, the file offset. Opaque for jitdump code. Else the address. */
	uint64_t offset;
	bool is_return;	 /* a return address, so the call is the instruction before it */
	bool is_certain; /* of a return address: unwinding has shown that it follows a call */
};

struct pm_frame {
	struct pm_site site;
	uint64_t address;	  /* at run time; a return address is not adjusted */
	const struct pm_map *map; /* or NULL; it lives as long as the batch */
	enum pm_cpumode cpumode;
	bool is_unwound; /* from the registers and stack memory */
};

/* What perf takes off the address and the symbol offset that it shows for a frame: 0 or 1. */
static inline unsigned pm_frame_shown_bias(const struct pm_frame *frame)
{
	return frame->is_unwound && frame->site.is_return;
}

struct pm_stack {
	const struct pm_frame *frames; /* leaf first, without markers; valid until the next stack */
	size_t count;
	bool is_cut; /* the recorded stack memory ended before the outermost frame */
	/* The sample gave no chain, so the one frame is its ip. */
	bool is_ip_only;
};

/*
 * A symbolized site. Equal sites give the same pointer, which is valid as long as the pm_symbols.
 * All sites without a symbol in one binary share a location, as do all sites without a binary.
 * Names are not escaped.
 */
struct pm_location {
	const struct pm_binary *binary; /* or NULL */
	const char *name; /* demangled unless the options say otherwise; NULL without a symbol */
	const char *linkage_name;
	uint64_t offset; /* from the symbol's start to the site, not adjusted for a return */
	uint64_t symbol_size;
};

struct pm_resolver;

/* It must be destroyed before the symbolizer. */
struct pm_error *pm_resolver_create(struct pm_symbolizer *symbolizer, struct pm_resolver **ret);

/* Adds its counts to the totals. */
void pm_resolver_destroy(struct pm_resolver *resolver);
PM_DEFINE_AUTO(pm_resolver, pm_resolver_destroy)

/*
 * The sample's stack, from its call chain, LBR call stack or registers and stack memory, with at
 * least one frame and at most max_stack. The sample counts in the totals.
 */
struct pm_error *pm_resolver_stack(struct pm_resolver *resolver, const struct pm_sample *sample,
				   const struct pm_context *context, struct pm_stack *stack);

/* The frame of the sample's ip, for callers that want no stack. The sample counts in the totals. */
struct pm_error *pm_resolver_ip(struct pm_resolver *resolver, const struct pm_sample *sample,
				const struct pm_context *context, struct pm_frame *frame);

/*
 * The frame of any other address, such as a branch's end. With PM_CPUMODE_UNKNOWN, user maps are
 * tried and then the kernel's. `time` is the sample's, which tells JIT code apart.
 */
struct pm_error *pm_resolver_frame(struct pm_resolver *resolver, const struct pm_context *context,
				   enum pm_cpumode cpumode, uint64_t address, uint64_t time,
				   struct pm_frame *frame);

/* As pm_site_locate(), through the resolver's cache: for callers that have none of their own. */
const struct pm_location *pm_resolver_locate(struct pm_resolver *resolver,
					     const struct pm_site *site);

/* On any thread, during or after the run. NULL means no memory. */
const struct pm_location *pm_site_locate(const struct pm_site *site);

/*
 * Files, lines and inlined frames, on any thread; only the first call for a location takes a lock.
 * With no_inline there is one frame, with the innermost line. NULL means no memory.
 */
const struct pm_source *pm_location_source(const struct pm_location *location);

/* The same frames, but files and lines may be missing, which saves reading the line tables. */
const struct pm_source *pm_location_inlines(const struct pm_location *location);
