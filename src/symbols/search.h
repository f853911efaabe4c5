/* Where the files of a recorded object are looked for, and which of them may be used. */
#pragma once

#include "symbols/architecture.h"
#include "symbols/elf_file.h"
#include "symbols/symbols.h"

/* What a recording says of where it comes from. It lives as long as the pm_symbols. */
struct pm_provenance {
	const struct pm_symbols_options *options;
	const char *directory; /* the recording, if it is one with symfs/ or kcore_dir/; or NULL */
	const char *release;   /* the kernel's; "" if it is not stated */
	struct pm_build_id kernel_id; /* if the header has it */
	enum pm_family family;
	bool is_from_this_host;	   /* as far as it says */
	bool is_from_this_release; /* it says so */
	bool is_archive;	   /* the directory has a symfs/ */
};

struct pm_search {
	const struct pm_provenance *provenance;
	struct pm_object object; /* a copy that outlives the run */
	uint64_t start;		 /* of the map that it was first seen in */
	bool has_mismatch;	 /* a file was passed over for being another build */
};

/* Each of these gives NULL if it finds nothing, and the caller owns what it gives. */

/* The object's own file, which may lack code if there is nothing better. */
struct pm_elf *pm_search_elf(struct pm_search *search);

/* A file with the DWARF, or else the symbol table, that `elf` lacks. */
struct pm_elf *pm_search_debug(struct pm_search *search, const struct pm_elf *elf);

/* The file that dwz moved shared parts of `debug` to. `link` is its .gnu_debugaltlink. */
struct pm_elf *pm_search_debug_alt(struct pm_search *search, const struct pm_elf *debug,
				   struct pm_bytes link);

struct pm_elf *pm_search_kcore(const struct pm_search *search);

/* The path of a perf map or a jitdump file. */
char *pm_search_jit_file(const struct pm_search *search);

struct pm_paths {
	PM_VECTOR(char *) all;
};

void pm_paths_free(struct pm_paths *paths);

/* Lists of the kernel's symbols that come before any ELF file, and those that come after. */
void pm_search_own_kallsyms(const struct pm_search *search, struct pm_paths *paths);
void pm_search_host_kallsyms(const struct pm_search *search, struct pm_paths *paths);
