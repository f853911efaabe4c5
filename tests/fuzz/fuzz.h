/* What the libFuzzer targets share. */
#pragma once

#include <assert.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/macros.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Keeps the compiler from leaving out a read whose value nothing needs. */
static inline void fuzz_use(uint64_t value)
{
	__asm__ volatile("" : : "g"(value));
}

/* A descriptor of a file in memory that holds the input, at offset 0. */
static inline int fuzz_file(const uint8_t *data, size_t size)
{
	int fd = memfd_create("input", MFD_CLOEXEC);
	ssize_t written = pwrite(fd, data, size, 0);

	assert(written == (ssize_t)size);
	return fd;
}
