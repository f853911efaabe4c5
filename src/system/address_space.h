/* What is mapped where, as of one instant. Nothing here changes, so any thread may read it. */
#pragma once

#include "format/sideband.h"

enum pm_object_kind {
	PM_OBJECT_FILE,
	PM_OBJECT_VDSO,
	PM_OBJECT_JIT,	     /* executable memory without a file, named /tmp/perf-PID.map */
	PM_OBJECT_ANONYMOUS, /* other memory without a file */
	PM_OBJECT_KERNEL,
	PM_OBJECT_MODULE,
	PM_OBJECT_KSYMBOL, /* a BPF program or a trampoline: one symbol, named as the object */
};

/* A thing that is mapped, such as a library. It lives as long as the system. */
struct pm_object {
	uint32_t index; /* counts from 0 */
	enum pm_object_kind kind;
	const char *path;	/* perf's long name: "/usr/lib/libc.so.6", "[kernel.kallsyms]" */
	const char *short_name; /* "libc.so.6", "[ext4]" */
	/* From the map record, or from the header's ids as they were when it was first mapped. */
	struct pm_build_id build_id;
	uint32_t major, minor;
	uint64_t inode, generation;
	int32_t pid; /* the first process that mapped it */
	bool guest;  /* the path is one inside a virtual machine */
	/* For the kernel: a symbol, such as "_text", and its address at run time; 0 if hidden. */
	const char *anchor_name;
	uint64_t anchor_address;
	/* For the symbols layer: what it found for this object, so that a look-up takes no lock. */
	void *_Atomic binary;
};

struct pm_map {
	uint64_t start, end;
	uint64_t pgoff; /* the file offset of `start`; for the kernel, its address in the image */
	uint32_t prot, flags;
	struct pm_object *object;
};

/* NULL is an empty address space. */
struct pm_address_space;

const struct pm_map *pm_address_space_find(const struct pm_address_space *space, uint64_t address);

/* The first map that ends after the address, or NULL. It walks the maps in order. */
const struct pm_map *pm_address_space_next(const struct pm_address_space *space, uint64_t address);
