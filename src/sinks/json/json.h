/* Samples as JSON. */
#pragma once

#include "base/output.h"
#include "pipeline/sink.h"
#include "symbols/symbols.h"

enum pm_json_dialect {
	PM_JSON_DOCUMENT, /* one object, in the schema of `perf data convert --to-json` */
	PM_JSON_LINES,	  /* an object for each sample, on a line of its own */
};

struct pm_json_totals {
	uint64_t samples;
	uint64_t bytes;
};

/* `path` must outlive the sink. */
struct pm_error *pm_json_sink_create(enum pm_json_dialect dialect, const char *path,
				     enum pm_existing existing, struct pm_symbols *symbols,
				     struct pm_sink **ret);

/* After the sink has finished. */
struct pm_json_totals pm_json_sink_totals(const struct pm_sink *sink);
