/* Reads all that surrounds the records of a recording, and finds where they are. */
#pragma once

#include "format/header.h"
#include "stream/source.h"

/*
 * Fills the header and the parts' ranges. For a recording that was killed or cut, `missing` gets a
 * description of what it lacks. With `salvage`, a damaged feature is skipped with a warning.
 */
struct pm_error *pm_container_load(struct pm_source *source, bool salvage, struct pm_header *header,
				   struct pm_buffer *missing);
