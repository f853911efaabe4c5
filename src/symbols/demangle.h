/* C++ and Rust names as people write them, without parameter lists or hashes. */
#pragma once

#include "base/macros.h"

/* The demangler's use of the stack grows with the name, and its output can grow exponentially. */
#define PM_MANGLED_LIMIT 4096
#define PM_DEMANGLED_LIMIT (64 * PM_KIB)

struct pm_demangled {
	char text[PM_DEMANGLED_LIMIT + PM_MANGLED_LIMIT + 1];
};

static inline bool pm_is_mangled(const char *name)
{
	return name[0] == '_' && (name[1] == 'Z' || name[1] == 'R');
}

/* Gives the text in `room`, or else the name itself. */
const char *pm_demangle(const char *name, struct pm_demangled *room);
