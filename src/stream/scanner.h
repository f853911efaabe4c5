/*
 * Walks a source from its first record to its last: unpacks compressed records, steps over the
 * payloads that follow some records, keeps the header up to date and deals with damage.
 */
#pragma once

#include "stream/frame.h"
#include "stream/inflate.h"
#include "stream/reader.h"
#include "stream/source.h"

struct pm_scanner {
	struct pm_source *source;
	struct pm_header *header;
	struct pm_reader_facts *facts;
	bool salvage;
	bool prompt;	     /* give a slow stream's records without waiting for a full batch */
	bool warned_of_loss; /* one warning says what is missing */
	struct pm_framer framer;

	/* Bytes of the current part, of which those before `used` are dealt with. */
	struct pm_buffer window;
	size_t used;
	uint64_t window_position;
	bool part_exhausted; /* no more bytes follow the window */
	bool was_slow;	     /* the last read of a stream came short */
	bool has_leapt;	     /* over a payload that ended beyond the window */
	bool ended;

	/* From the first compressed record on, a batch's data is what those expand to. */
	bool unpacking;
	struct pm_inflater inflater;
	struct pm_buffer
		split_record; /* the start of a record that the last batch could not hold */
	size_t unpacked_used; /* the bytes of the batch's data that are framed */

	/* A second pass must not apply to the header, or count, what the first did. */
	uint64_t updates_seen, updates_applied;
	bool reported;
	uint64_t skipped_bytes, skipped_places;
	int aux_fd; /* holds the traces of a stream; -1 until there is one */
	uint64_t aux_size;
};

static inline struct pm_source_part *pm_scanner_part(const struct pm_scanner *scanner)
{
	return &scanner->source->parts.items[PM_POSITION_PART(scanner->window_position)];
}

static inline uint64_t pm_scanner_position(const struct pm_scanner *scanner)
{
	return scanner->window_position + scanner->used;
}

static inline struct pm_bytes pm_scanner_unused(const struct pm_scanner *scanner)
{
	if (scanner->used == scanner->window.size)
		return (struct pm_bytes){0};
	return (struct pm_bytes){scanner->window.data + scanner->used,
				 scanner->window.size - scanner->used};
}

/* Whether this pass is the first to get this far. */
static inline bool pm_scanner_is_new_update(struct pm_scanner *scanner)
{
	if (scanner->updates_seen++ < scanner->updates_applied)
		return false;
	scanner->updates_applied++;
	return true;
}

/* Goes to the first record. The first call needs the members before `framer`, and `aux_fd`. */
void pm_scanner_start(struct pm_scanner *scanner);

/* As a stage's next(). Errors carry positions. */
struct pm_error *pm_scanner_next(struct pm_scanner *scanner, struct pm_batch *batch);

/* Goes to a later record of the same file. Those between need nothing of the scanner. */
void pm_scanner_skip_to(struct pm_scanner *scanner, uint64_t position);

/* Tells the monitor the progress, and learns whether to stop. */
struct pm_error *pm_scanner_report(const struct pm_scanner *scanner);

void pm_scanner_free(struct pm_scanner *scanner);
