/* C++ and Rust names as people write them, without parameter lists or hashes. */
#pragma once

#include "base/buffer.h"

static inline bool pm_is_mangled(const char *name)
{
	return name[0] == '_' && (name[1] == 'Z' || name[1] == 'R');
}

/* Gives the name itself, or else text in `room`, which the caller checks for failure and frees. */
const char *pm_demangle(const char *name, struct pm_buffer *room);
