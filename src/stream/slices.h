/*
 * Reads an indexed file in time order. A slice is the records between two moments: the pieces that
 * overlap it are read, and what lies inside is sorted. No slice needs another, so any thread can
 * prepare one.
 */
#pragma once

#include "stream/index.h"
#include "stream/reader.h"

struct pm_slices;

/* The index is sealed, and stays the caller's. */
struct pm_error *pm_slices_create(struct pm_reader *reader, struct pm_index *index,
				  unsigned threads, struct pm_slices **ret);
void pm_slices_destroy(struct pm_slices *slices);

/* As a stage's prepare(). */
void pm_slices_prepare(struct pm_slices *slices, size_t wanted, struct pm_batch *spare);

/* As a stage's next(). It ends early, with pieces left in the index, where too many overlap. */
struct pm_error *pm_slices_next(struct pm_slices *slices, struct pm_batch *batch);

/* After that: takes a piece from the index, and gives those of its records that no slice had. */
struct pm_error *pm_slices_next_piece(struct pm_slices *slices, struct pm_batch *batch);
