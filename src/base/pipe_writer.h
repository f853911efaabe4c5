/*
 * Writes to a pipe at a quarter of the cost of write(), for which the kernel allocates, charges and
 * fills small pages while it holds the pipe's lock. Long writes are copied to a huge page instead,
 * and that is spliced in. No byte of it is written twice, so a reader may keep the page for ever.
 */
#pragma once

#include "base/file.h"

/* Starts as zeros but for the first two members. */
struct pm_pipe_writer {
	int fd;
	const char *name; /* for messages */
	uint64_t written;
	void *reserve; /* addresses, among which each page in turn is mapped */
	uint8_t *free_start;
	size_t free_size;
	bool cannot_splice; /* it is no pipe, or there are no huge pages */
};

/* Any descriptor will do. All the bytes have been written when it returns. */
struct pm_error *pm_pipe_writer_put(struct pm_pipe_writer *writer, struct pm_bytes bytes);
void pm_pipe_writer_free(struct pm_pipe_writer *writer);
