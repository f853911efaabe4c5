/* Where code comes from in its source. */
#pragma once

#include "base/macros.h"

/* The function that an address is in, or one inlined there. */
struct pm_source_frame {
	const char *function;	  /* demangled unless the options say otherwise; never NULL */
	const char *linkage_name; /* as in the binary */
	const char *file;	  /* NULL if unknown */
	unsigned line;		  /* of the address, or of the call to the frame before; or 0 */
};

/* Innermost first. The last frame is the location's symbol, and the others are inlined in it. */
struct pm_source {
	size_t count; /* 0 only if the location has no symbol */
	struct pm_source_frame frames[];
};
