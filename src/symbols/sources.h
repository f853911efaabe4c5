/*
 * An image's inlined calls and lines, for any number of threads. A libdw handle serves one, so a
 * unit belongs to the reader that first had it, and readers are added while all are busy.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "symbols/source_index.h"
#include "symbols/unit_index.h"

#define PM_SOURCE_READER_LIMIT 32

struct pm_source_reader {
	pthread_mutex_t lock;
	atomic_uint users; /* that hold the lock or wait for it */
	struct pm_source_index index;
	Dwarf *shared; /* its handle on the file that dwz made, or NULL */
	PM_CACHE_PADDING;
};

/* All zeros has no sources. */
struct pm_sources {
	const struct pm_dwarf_file *file, *shared_file;
	pthread_mutex_t *elf_lock;
	struct pm_unit_index units;
	struct pm_source_reader *_Atomic *owners; /* by unit */

	/* Under the lock. */
	struct pm_source_reader *readers[PM_SOURCE_READER_LIMIT];
	size_t reader_count, reader_limit;
};

/*
 * The files are open, but for a `shared_file` that is not needed. The caller holds `elf_lock`,
 * which guards their libelf handles. False means no memory.
 */
bool pm_sources_open(struct pm_sources *sources, const struct pm_dwarf_file *file,
		     const struct pm_dwarf_file *shared_file, pthread_mutex_t *elf_lock);
void pm_sources_close(struct pm_sources *sources);

/* As pm_source_index_find(), but for any address. The caller does not hold the lock. */
bool pm_sources_find(struct pm_sources *sources, uint64_t address, bool with_lines,
		     struct pm_source_frames *frames);
