/* A file mapped into memory, for those of which only small parts are read. */
#pragma once

#include "base/file.h"

/* The path must be a regular file. Writes to the bytes stay private. */
struct pm_error *pm_mapping_open(const char *path, struct pm_bytes *mapping);
void pm_mapping_close(struct pm_bytes *mapping);
