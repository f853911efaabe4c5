/* Framing: finds the records in a stretch of bytes, and the event and the time of each. */
#pragma once

#include "format/header.h"
#include "stream/batch.h"

#define PM_FRAMER_CACHE_SIZE 256

struct pm_framer {
	const struct pm_header *header;
	bool thorough; /* decode each sample, so that damage inside one is found here */
	/* What the hot loop needs of an event, by the low bits of its id. */
	struct pm_framer_entry {
		uint64_t id;
		const struct pm_event *event;
		uint64_t time_mask; /* 0 if the samples have no time */
		uint32_t least_size;
		uint32_t time_offset;
	} cache[PM_FRAMER_CACHE_SIZE];
};

enum pm_frame_result {
	PM_FRAME_WHOLE,
	PM_FRAME_INCOMPLETE,
	PM_FRAME_DAMAGED,
};

/* Call it again whenever the header's events change. */
void pm_framer_init(struct pm_framer *framer, const struct pm_header *header, bool thorough);

/* Frames the record that starts the bytes. For damage, *why is the cause. */
enum pm_frame_result pm_frame_one(struct pm_framer *framer, struct pm_bytes bytes,
				  uint64_t position, struct pm_record *record, const char **why);

/*
 * Appends the kernel's records and rounds to the batch, up to the first thing of another kind, and
 * gives the bytes that they take. Positions count from `position` on.
 */
struct pm_error *pm_frame_many(struct pm_framer *framer, struct pm_bytes bytes, uint64_t position,
			       struct pm_batch *batch, size_t *used);

/* Appends all records of bytes from a file that were found to be whole records before. */
struct pm_error *pm_frame_again(struct pm_framer *framer, struct pm_bytes bytes, uint64_t position,
				struct pm_batch *batch);

/* The bytes to look at beyond a place, to tell whether good records start there. */
#define PM_FRAME_LOOKAHEAD (2 * PM_RECORD_SIZE_LIMIT)

/*
 * The first offset below `limit` at which good records start, or `limit`. With `in_payload` the
 * bytes are probably a stack, a trace or features, in which short runs arise by chance, so it takes
 * more.
 */
size_t pm_frame_search(struct pm_framer *framer, struct pm_bytes bytes, size_t limit,
		       bool in_payload);

/* Where the first record probably starts, in bytes that begin at a multiple of 8 into one. */
size_t pm_frame_guess(struct pm_framer *framer, struct pm_bytes bytes);
