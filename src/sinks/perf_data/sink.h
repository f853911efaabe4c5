/* The sink that writes a recording back out as perf.data. It takes one run. */
#pragma once

#include "stream/writer.h"
#include "transform/edit.h"

struct pm_perf_data_options {
	enum pm_container container;
	int compression_level;
	/* The samples are not those that the SAMPLE_TIME feature describes: work it out again. */
	bool retime;
	bool lists_build_ids; /* BUILD_ID records go into the feature, and not into the data */
	/* If not NULL, the NULL-ended words that take the place of the recorded command line. */
	const char *const *command_line;
};

struct pm_perf_data_totals {
	uint64_t samples;
	uint64_t bytes;
};

/* The descriptor and its name stay the caller's. The file is whole when the run has ended. */
struct pm_error *pm_perf_data_sink_create(int fd, const char *name,
					  const struct pm_perf_data_options *options,
					  struct pm_sink **ret);

/* Edits apply in the order of these calls. It takes over the edit, even when it fails. */
struct pm_error *pm_perf_data_sink_add_edit(struct pm_sink *sink, struct pm_edit *edit);

struct pm_perf_data_totals pm_perf_data_sink_totals(const struct pm_sink *sink);
