/* A sink that finds out which binaries, and which of the kernel's symbols, a recording needs. */
#pragma once

#include "base/intern.h"
#include "pipeline/sink.h"
#include "symbols/binary.h"

/* All zeros is empty. */
struct pm_symbol_needs {
	PM_VECTOR(const struct pm_binary *) binaries; /* by path and build id */
	struct pm_interner kernel_names;	      /* functions, and modules as "[ext4]" */
};

/*
 * `needs` is filled when the run ends. With `keeps_trace`, a recording with a hardware trace needs
 * all that was mapped.
 */
struct pm_error *pm_symbol_needs_sink_create(struct pm_symbols *symbols, bool keeps_trace,
					     struct pm_symbol_needs *needs, struct pm_sink **ret);

void pm_symbol_needs_free(struct pm_symbol_needs *needs);
