/* Names the kernel functions that a tracepoint's format prints. */
#pragma once

#include "symbols/resolver.h"

/* Set the first two, and return the error after printing. */
struct pm_kernel_function_search {
	struct pm_resolver *resolver;
	const struct pm_context *context;
	struct pm_error *error;
};

/* Fits pm_trace_output.find_function, with such a search as its context. */
struct pm_bytes pm_find_kernel_function(void *context, uint64_t address, uint64_t *offset);
