/* The sink that writes a CTF 1.8 trace. */
#pragma once

#include "pipeline/sink.h"

struct pm_ctf_totals {
	uint64_t samples, non_samples;
	uint64_t input_bytes; /* of the records that were converted */
	uint64_t lost;	      /* by the recorder */
};

struct pm_ctf_options {
	const char *path;
	bool replace;		      /* an existing trace; other files are never replaced */
	bool all;		      /* add task, map and context switch events */
	bool time_of_day;	      /* give wall-clock times */
	bool ascii;		      /* escape every byte above 0x7e */
	struct pm_ctf_totals *totals; /* optional; complete once the sink has finished */
};

/* It takes one recording. */
struct pm_error *pm_ctf_sink_create(const struct pm_ctf_options *options, struct pm_sink **ret);
