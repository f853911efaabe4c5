/*
 * One queue's decoded samples while they wait for their turn. A branch takes a sixth of the memory
 * that its record and that record's description will, and the merge looks only at the runs.
 */
#pragma once

#include "stream/batch.h"

/* The header and all the fixed fields that a sample can have. */
#define PM_SAMPLE_HEAD_LIMIT 80

struct pm_listed_branch {
	uint64_t from, to;
	uint16_t flow;
} __attribute__((packed));

/* One record of any kind, or the branches that a task took at one time. */
struct pm_sample_run {
	const struct pm_event *event; /* NULL for an error */
	uint64_t time;
	uint32_t records_before, bytes_before; /* in the list, once they are written out */
	uint32_t branches_before;
	uint32_t encoded; /* where the list has the record, or a model for the branches */
	uint16_t size;	  /* of each record */
	uint16_t flow;	  /* unless they are branches */
};

struct pm_sample_list {
	PM_VECTOR(struct pm_sample_run) runs; /* the last holds only the totals */
	PM_VECTOR(struct pm_listed_branch) branches;
	struct pm_buffer encoded;
	PM_VECTOR(uint32_t) pieces; /* their first runs; each fits in a batch */
	unsigned references;
	struct pm_sample_list *next_spare;
	PM_CACHE_PADDING;
};

/* Some records of a list that follow each other. All zeros is empty. */
struct pm_sample_span {
	struct pm_sample_list *list;
	const struct pm_sample_run *first_run, *last_run;
	uint32_t first, end; /* counts of records */
};

struct pm_trace;

/* An empty list with one reference, or NULL. These three are not for the workers. */
struct pm_sample_list *pm_sample_list_take(struct pm_trace *trace);
void pm_sample_list_release(struct pm_trace *trace, struct pm_sample_list *list);
void pm_sample_list_free_spares(struct pm_trace *trace);

size_t pm_sample_list_memory(const struct pm_sample_list *list);

/* Takes no reference. */
struct pm_sample_span pm_sample_list_piece(struct pm_sample_list *list, size_t index);

/* The bytes of its records. It must have some. */
size_t pm_sample_span_size(const struct pm_sample_span *span);

/* Splits off the first record, and those up to a time that start within `room` bytes. */
struct pm_sample_span pm_sample_span_split(struct pm_sample_span *span, uint64_t latest,
					   size_t room);

/* Writes out the records, and nothing past them. */
void pm_sample_span_expand(const struct pm_sample_span *span, const struct pm_trace *trace,
			   struct pm_record *records, uint8_t *bytes);
