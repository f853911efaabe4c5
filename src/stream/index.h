/*
 * The index of a file: its records in pieces of a few kilobytes, each with the times that it spans.
 * Pieces are added in file order and taken in the order of their first times. A large index lies in
 * a temporary file, so memory holds only the pieces around the present time.
 */
#pragma once

#include "stream/batch.h"

/* A place in time order, where equal times keep file order. */
struct pm_moment {
	uint64_t time, position;
};

#define PM_LAST_MOMENT ((struct pm_moment){UINT64_MAX, UINT64_MAX})

PM_INLINE bool pm_moment_precedes(struct pm_moment a, struct pm_moment b)
{
	return a.time < b.time || (a.time == b.time && a.position < b.position);
}

/* Consecutive records, in any order. */
struct pm_piece {
	uint64_t position, size;
	uint64_t min_time, max_time;
};

/* No record of the piece comes before its start, and all come before its end. */
PM_INLINE struct pm_moment pm_piece_start(const struct pm_piece *piece)
{
	return (struct pm_moment){piece->min_time, piece->position};
}

PM_INLINE struct pm_moment pm_piece_end(const struct pm_piece *piece)
{
	return (struct pm_moment){piece->max_time, piece->position + piece->size};
}

struct pm_pieces {
	struct pm_piece *items;
	size_t count, capacity;
};

/* Appends the pieces of a batch that is `in_file`. */
struct pm_error *pm_pieces_add_batch(struct pm_pieces *pieces, const struct pm_batch *batch);

/* Starts as zeros but for the first member. */
struct pm_index {
	int spill_fd; /* -1 until it is needed */
	uint64_t spilled_count;
	struct pm_pieces unspilled;
	/* Pieces are stored and loaded by the page. Once sealed, the next page is the last. */
	PM_VECTOR(struct pm_index_page) pages;
	struct pm_pieces heap; /* of the loaded pages */
};

struct pm_error *pm_index_add(struct pm_index *index, const struct pm_pieces *pieces);

/* Ends the adding and starts the taking. */
struct pm_error *pm_index_seal(struct pm_index *index);

static inline bool pm_index_is_empty(const struct pm_index *index)
{
	return !index->heap.count;
}

/* No piece that is left starts before this. */
struct pm_moment pm_index_horizon(const struct pm_index *index);

/* Takes the piece that starts first or, if a great many wait, one that starts early. */
struct pm_error *pm_index_take(struct pm_index *index, struct pm_piece *ret);

struct pm_error *pm_index_put_back(struct pm_index *index, const struct pm_piece *piece);

void pm_index_free(struct pm_index *index);
