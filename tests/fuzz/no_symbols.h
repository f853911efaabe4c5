/* Symbols for the targets that read whole recordings. */
#pragma once

#include <assert.h>

#include "symbols/symbols.h"

/* The symfs is a folder without a regular file, so the binaries that an input names stay closed. */
static inline struct pm_symbols *fuzz_no_symbols(void)
{
	struct pm_symbols *symbols = NULL;
	struct pm_error *error =
		pm_symbols_create(&(struct pm_symbols_options){.symfs = "/dev/pts"}, &symbols);

	assert(!error);
	return symbols;
}
