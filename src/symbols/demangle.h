/* C++ and Rust names as people write them, without parameter lists or hashes. */
#pragma once

#include "base/arena.h"

/* Gives `name` itself if it is not mangled, else a string in the arena. NULL means no memory. */
const char *pm_demangle(const char *name, struct pm_arena *arena);
