/*
 * What stands behind a mapped object: its file, if one with the right build id is found, and its
 * symbols. Everything loads on first use, and any thread may call anything here.
 */
#pragma once

#include "symbols/elf_file.h"
#include "symbols/symbols.h"

/*
 * Lives as long as the pm_symbols, so beyond its run. Objects of several runs that have the same
 * path and build id have the same binary. There is one even if no file is found.
 */
struct pm_binary {
	uint32_t index; /* counts from 0, in an order that depends on the threads */
	enum pm_object_kind kind;
	const char *path; /* as the object's; code from a jitdump file is named as other JIT code */
	const char *short_name;
	struct pm_build_id build_id;
};

/* It takes a lock only the first time for an object. NULL means no memory. */
const struct pm_binary *pm_binary_of(struct pm_symbolizer *symbolizer, const struct pm_map *map);

/* The ELF file with its code, or NULL. */
const struct pm_elf *pm_binary_elf(const struct pm_binary *binary);

/*
 * The code from an address in the map up to the end of the map or segment, or nothing if it is not
 * found. It is valid as long as the binary. Kernel code comes from kcore_dir or else vmlinux.
 */
struct pm_bytes pm_binary_code(const struct pm_binary *binary, const struct pm_map *map,
			       uint64_t address);

/* Where a binary's symbols, lines and unwind rules come from. NULL stands for none. */
struct pm_binary_files {
	const char *elf;
	const char *debug;     /* a separate debug file */
	const char *debug_alt; /* the file that dwz made it share with others */
	const char *kallsyms;
	const char *jit;       /* a perf map or a jitdump file */
	const char *jit_place; /* the path that the recorded process gave it */
	/* The vDSO, which may be this process's own, without a file. */
	struct pm_bytes image;
};

/*
 * Finds them if that has not happened. Under a symfs they are looked for at: the binary's path
 * ("/[vdso]" for the image), jit_place, /.build-id/XX/REST/elf and /debug, the usual places for
 * debug files such as /usr/lib/debug/.build-id/XX/REST.debug, and /proc/kallsyms.
 */
struct pm_binary_files pm_binary_files(const struct pm_binary *binary);
