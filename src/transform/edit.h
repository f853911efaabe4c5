/*
 * A change to a recording on its way into the perf.data sink. Unlike a stage, an edit can change
 * the header and the layout of samples, and its work on records runs in the workers.
 */
#pragma once

#include "format/sample.h"
#include "pipeline/sink.h"

struct pm_edit;

/* What an edit is told of the record in hand. */
struct pm_edit_site {
	const struct pm_record *record;
	const struct pm_context *context; /* NULL unless tasks are needed */
	struct pm_arena *arena;		  /* for what the edited sample points to */
	unsigned worker;
};

/* All but `destroy` may be NULL. Those on records run in workers. */
struct pm_edit_ops {
	/* After the stages are made. `run` stays valid until the last of the calls below. */
	struct pm_error *(*begin)(struct pm_edit *edit, const struct pm_run *run);
	/* Once for each event. No record that stays may belong to one that is left out. */
	bool (*keeps_event)(struct pm_edit *edit, const struct pm_event *event);
	/* Changes the attr as earlier edits left it. Samples are encoded again to match. */
	void (*change_attr)(struct pm_edit *edit, const struct pm_event *event,
			    struct pm_attr *attr);
	bool (*keeps_feature)(struct pm_edit *edit, unsigned id);
	struct pm_error *(*change_feature)(struct pm_edit *edit, unsigned id,
					   struct pm_buffer *body);

	/* Whether records of a type stay. The trace of an AUXTRACE record goes with it. */
	bool (*keeps_type)(const struct pm_edit *edit, uint32_t type);
	/* For the samples of each event whose attr or layout an edit has changed, or see below. */
	struct pm_error *(*change_sample)(struct pm_edit *edit, const struct pm_edit_site *site,
					  struct pm_sample *sample);
	/* Changes `copy`, the bytes of a record that is not a sample, in place. */
	void (*change_record)(const struct pm_edit *edit, const struct pm_edit_site *site,
			      uint8_t *copy);

	/* After the last record of a run that went well. */
	void (*end)(struct pm_edit *edit);
	void (*destroy)(struct pm_edit *edit);
};

/* Embed it in the edit's own structure. */
struct pm_edit {
	const struct pm_edit_ops *ops;
	unsigned needs;
	bool changes_all_samples; /* even where the attr stays as it is */
};

/* Moves the sample's call chain to where it may be changed, with room for `count` words. */
static inline uint8_t *pm_edit_own_chain(const struct pm_edit_site *site, struct pm_sample *sample,
					 size_t count)
{
	uint8_t *words = pm_arena_alloc(site->arena, 8 * count);

	if (words && sample->callchain.count)
		memcpy(words, sample->callchain.data, 8 * sample->callchain.count);
	sample->callchain.data = words;
	return words;
}
