/* A recording's header as `perf report --header-only` shows it. */
#pragma once

#include "stream/reader.h"

/* Appends lines that start with '#'. `full` adds the long features, as -I does. */
struct pm_error *pm_header_text(struct pm_reader *reader, bool full, struct pm_buffer *out);

/* Appends one JSON object, which always has the long features. */
struct pm_error *pm_header_json(struct pm_reader *reader, struct pm_buffer *out);
