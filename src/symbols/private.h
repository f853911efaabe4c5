/* What the files of this layer share. Locks are taken in the order binary, image, session. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "symbols/image.h"
#include "symbols/jitdump.h"
#include "symbols/kallsyms.h"
#include "symbols/resolver.h"

#define PM_SITE_KINDS 3

PM_INLINE unsigned pm_site_kind(const struct pm_site *site)
{
	return site->is_return << site->is_certain;
}

/* A list of kernel symbols, read once for the kernel and its modules. */
struct pm_kallsyms_file {
	struct pm_kallsyms list;
	const char *path;
	struct pm_bytes mapping;
	struct pm_buffer copy; /* of a file that cannot be mapped, such as the kernel's own */
};

#define PM_STRIPE_COUNT 64

/* A part of what the threads have looked up, chosen by hash so that two seldom want the same. */
struct pm_stripe {
	pthread_mutex_t lock;	     /* no other is taken while it is held */
	struct pm_table locations;   /* by the hash of the site, or the next free key */
	struct pm_table shown_names; /* by the address of a linkage name, or of one in kallsyms */
	struct pm_arena arena;
	PM_CACHE_PADDING;
};

struct pm_symbols {
	struct pm_symbols_options options;
	pthread_mutex_t lock;
	/* By what identifies them; each atom's value points to one. */
	struct pm_interner binaries, images, provenances;
	struct pm_symbols_totals totals;

	pthread_mutex_t kallsyms_lock;
	struct pm_interner kallsyms_files;

	struct pm_stripe stripes[PM_STRIPE_COUNT];
};

struct pm_symbolizer {
	struct pm_symbols *symbols;
	const struct pm_provenance *provenance;
	bool has_monotonic_times;
	atomic_uint resolver_count; /* they share a budget */
};

/* A binary's symbols. They never change once they are loaded. */
struct pm_binary_symbols {
	/* At most one of these two is set. */
	const struct pm_symbol_table *table;
	const struct pm_kallsyms *kallsyms;
	const struct pm_symbol_table *stubs; /* or NULL */
	struct pm_image *image;		     /* if they are its */
	const char *list_path;		     /* if they are from a kallsyms or JIT file */
	uint64_t shift; /* where sites are addresses: the table's address less the site's */
};

PM_INLINE bool pm_has_any_symbols(const struct pm_binary_symbols *symbols)
{
	return symbols->table || symbols->kallsyms;
}

struct pm_loaded_binary {
	struct pm_binary binary;
	struct pm_symbols *symbols;
	bool is_jitdump;

	/* What a flag covers can be read without the lock once the flag is set. */
	atomic_bool has_sought_image, has_sought_kcore, has_placed_vmlinux, has_loaded_symbols;
	atomic_bool lacked_memory;

	pthread_mutex_t lock; /* for this group */
	struct pm_search search;
	struct pm_image *image;
	struct pm_elf *kcore;
	uint64_t vmlinux_shift;
	struct pm_binary_symbols loaded;
	struct pm_symbol_table own_table;
	struct pm_jitdump jitdump;
	struct pm_arena arena;

	struct pm_location unknown;
	/*
	 * Under the session's lock: samples whose first frame has no symbol, and those counted
	 * before symbols were loaded.
	 */
	uint64_t unnamed_samples, unchecked_samples;
};

static inline struct pm_loaded_binary *pm_loaded(const struct pm_binary *binary)
{
	return PM_CONTAINER_OF(binary, struct pm_loaded_binary, binary);
}

/* binary.c */

/* `start` is that of a map of the object. NULL means no memory. */
const struct pm_binary *pm_binary_of_object(struct pm_symbolizer *symbolizer,
					    struct pm_object *object, uint64_t start);
void pm_binary_destroy(struct pm_loaded_binary *binary);

/* The caller of these holds no lock of the binary. The image may be NULL. */
struct pm_image *pm_binary_image(struct pm_loaded_binary *binary);
bool pm_binary_unwind_rule(const struct pm_binary *binary, uint64_t offset,
			   union pm_unwind_rule_room *room);

/* Whether sites in it are file offsets. */
PM_INLINE bool pm_binary_has_offsets(const struct pm_binary *binary)
{
	return binary->kind == PM_OBJECT_FILE || binary->kind == PM_OBJECT_VDSO;
}

/* binary_symbols.c */

/* The caller holds no lock of the binary. NULL means no memory. */
const struct pm_binary_symbols *pm_binary_symbols(struct pm_loaded_binary *binary);

/* The address of the kernel's anchor among the symbols, less the recorded one; or else 0. */
uint64_t pm_kernel_shift(const struct pm_object *kernel, const struct pm_binary_symbols *symbols);

/* The offset of a site in a jitdump holds the index of the code above the distance into it. */
#define PM_JIT_CODE_SHIFT 32

/* location.c */

/* The binary's symbols must be loaded. It takes no lock. */
bool pm_binary_has_symbol(const struct pm_loaded_binary *binary, uint64_t offset);

/* symbols.c */

/* The session's image of the same build, or else a new one. Takes over `elf`. NULL: no memory. */
struct pm_image *pm_symbols_share_image(struct pm_symbols *symbols, struct pm_elf *elf,
					const struct pm_search *search);

/* It is empty if the file cannot be read. NULL means no memory. */
const struct pm_kallsyms_file *pm_symbols_kallsyms(struct pm_symbols *symbols, const char *path);
