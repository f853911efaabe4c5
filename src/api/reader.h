/* The public reader's state. What it hands out is embedded, and so leads back to it. */
#pragma once

#include "api/boundary.h"
#include "pipeline/stages.h"
#include "symbols/resolver.h"

/* Room for a sample's words in the host's byte order. */
struct pm_api_words {
	PM_VECTOR(uint64_t) list;
};

struct perfmill_reader {
	/* The records of the batch that are still to come, and the one before them. */
	const struct pm_record *next, *end, *current;
	bool is_plain; /* records are in the host's byte order, and have no contexts */
	struct perfmill_sample sample;
	struct perfmill_record record;
	struct perfmill_task task;
	struct perfmill_map map;
	struct pm_build_id map_build_id;
	struct pm_api_words callchain;

	struct perfmill_sample_details details;
	PM_VECTOR(struct perfmill_counter) counters;
	PM_VECTOR(struct perfmill_branch) branches;
	struct pm_api_words user_registers, interrupt_registers;

	struct perfmill_stack stack;
	PM_VECTOR(struct perfmill_frame) frames;
	PM_VECTOR(const struct perfmill_frame *) frame_pointers;
	struct pm_api_symbols symbols;
	struct pm_symbolizer *symbolizer;
	struct pm_resolver *resolver;

	char *name;
	struct perfmill_callbacks callbacks;
	struct pm_reader *input;
	struct pm_plan plan;
	struct pm_stages stages;
	struct pm_batch batch;
	bool has_stages;
	bool has_failed;
};

/* NULL unless tasks were asked for. */
static inline const struct pm_context *pm_api_context(const struct perfmill_reader *reader)
{
	return reader->batch.contexts
		       ? reader->batch.contexts[reader->current - reader->batch.records.items]
		       : NULL;
}

/* Fetches a batch. At the end of the recording, `next` stays equal to `end`. */
struct pm_error *pm_api_refill(struct perfmill_reader *reader);
