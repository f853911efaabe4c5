/* The compression found in and around ELF files. Each function gives false for bad data. */
#pragma once

#include "base/buffer.h"

/* Nothing unpacks to more than this many times its size. zlib cannot, and real data does not. */
#define PM_UNPACK_RATIO_LIMIT 2048

/* Appends the contents of an xz, gzip or zstd file, as kernel modules and MiniDebugInfo are. */
bool pm_unpack_file(struct pm_bytes packed, struct pm_buffer *out);

/* A compressed section's payload, which must give exactly `size` bytes. */
bool pm_unpack_section(uint32_t ch_type, struct pm_bytes packed, void *out, size_t size);
