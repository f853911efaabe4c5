/*
 * Up to a batch of one queue's decoded samples, while they wait for their turn. A branch takes a
 * sixth of the memory that it will in a batch, and the merge looks only at the runs.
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
	uint32_t records_before, bytes_before; /* in the piece, once they are written out */
	uint32_t branches_before;
	uint32_t encoded; /* where the piece has the record, or a model for the branches */
	uint16_t size;	  /* of each record */
	uint16_t flow;	  /* unless they are branches */
};

/* A piece that is being written. All zeros can be freed. */
struct pm_piece_draft {
	PM_VECTOR(struct pm_sample_run) runs; /* the last holds only the totals */
	PM_VECTOR(struct pm_listed_branch) branches;
	struct pm_buffer encoded;
};

/* It is one allocation, of just the size that it needs. */
struct pm_piece {
	struct pm_piece *next; /* for its owner's list */
	unsigned references;   /* not for the workers */
	size_t memory;
	const struct pm_listed_branch *branches;
	const uint8_t *encoded;
	size_t run_count; /* one more holds the totals */
	struct pm_sample_run runs[];
};

/* A copy with one reference, or NULL. The draft must have a record. */
struct pm_piece *pm_piece_create(const struct pm_piece_draft *draft);
void pm_piece_release(struct pm_piece *piece);

/* Releases the piece and all that follow it. */
void pm_piece_release_list(struct pm_piece *first);

/* Some records of a piece that follow each other. All zeros is empty. */
struct pm_sample_span {
	struct pm_piece *piece;
	const struct pm_sample_run *first_run, *last_run;
	uint32_t first, end; /* counts of records */
};

struct pm_trace;

/* Takes no reference. */
struct pm_sample_span pm_sample_span_of(struct pm_piece *piece);

/* The bytes of its records. It must have some. */
size_t pm_sample_span_size(const struct pm_sample_span *span);

/* Splits off the first record, and those up to a time that start within `room` bytes. */
struct pm_sample_span pm_sample_span_split(struct pm_sample_span *span, uint64_t latest,
					   size_t room);

/* Writes out the records, and nothing past them. */
void pm_sample_span_expand(const struct pm_sample_span *span, const struct pm_trace *trace,
			   struct pm_record *records, uint8_t *bytes);
