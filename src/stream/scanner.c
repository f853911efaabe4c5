#include "stream/scanner.h"

#include <inttypes.h>

#include "stream/payload.h"

/* One large trace tends to follow another, and a whole window would be read in vain. */
#define READ_AFTER_LEAP (4 * PM_KIB)
#define DAMAGE_HINT "; --salvage skips damaged records"

static void enter_part(struct pm_scanner *scanner, size_t index)
{
	scanner->window.size = scanner->used = 0;
	scanner->window_position = PM_POSITION(index, scanner->source->parts.items[index].start);
	scanner->part_exhausted = scanner->has_leapt = false;
	pm_inflater_reset(&scanner->inflater);
}

void pm_scanner_start(struct pm_scanner *scanner)
{
	pm_framer_init(&scanner->framer, scanner->header, scanner->salvage);
	enter_part(scanner, 0);
	scanner->ended = scanner->unpacking = false;
	scanner->split_record.size = 0;
	scanner->updates_seen = scanner->skipped_bytes = scanner->skipped_places = 0;
	scanner->facts->samples_without_event = 0;
}

void pm_scanner_skip_to(struct pm_scanner *scanner, uint64_t position)
{
	uint64_t window_end = scanner->window_position + scanner->window.size;

	if (position <= window_end) {
		scanner->used = position - scanner->window_position;
		return;
	}
	scanner->facts->bytes_read += position - window_end;
	scanner->window_position = position;
	scanner->window.size = scanner->used = 0;
}

struct pm_error *pm_scanner_report(const struct pm_scanner *scanner)
{
	uint64_t done = scanner->facts->bytes_read, total = scanner->facts->bytes_to_read;

	/* Some bytes are read more often than was foreseen. */
	return pm_progress(scanner->source->monitor, total ? PM_MIN(done, total) : done, total);
}

/* Drops what is used and reads on. No record of the batch may point into the window. */
static struct pm_error *refill(struct pm_scanner *scanner, bool prompt)
{
	struct pm_buffer *window = &scanner->window;
	struct pm_bytes rest = pm_scanner_unused(scanner);
	size_t wanted = scanner->has_leapt ? READ_AFTER_LEAP
					   : PM_BATCH_SIZE - PM_MIN(rest.size, PM_BATCH_SIZE / 2);

	scanner->has_leapt = false;
	if (rest.size)
		memmove(window->data, rest.data, rest.size);
	scanner->window_position += scanner->used;
	scanner->used = 0;
	window->size = rest.size;
	if (scanner->source->is_stream) {
		PM_TRY(pm_source_read_stream(scanner->source, wanted, prompt, window,
					     &scanner->part_exhausted));
		scanner->was_slow = prompt && window->size < rest.size + wanted;
	} else {
		uint64_t position = scanner->window_position + rest.size;
		uint64_t left = pm_scanner_part(scanner)->end - PM_POSITION_OFFSET(position);

		PM_TRY(pm_source_read_at(scanner->source, position, PM_MIN(wanted, left), window));
		scanner->part_exhausted = left <= wanted;
	}
	scanner->facts->bytes_read += window->size - rest.size;
	return pm_scanner_report(scanner);
}

static void warn_of_loss(struct pm_scanner *scanner, uint64_t position, uint64_t size,
			 const char *what)
{
	if (!scanner->warned_of_loss)
		pm_warn(scanner->source->monitor,
			"%s: the last %" PRIu64 " bytes, from offset %" PRIu64
			", %s; all whole records before them were read",
			pm_scanner_part(scanner)->name, size, PM_POSITION_OFFSET(position), what);
	scanner->warned_of_loss = true;
}

/* With --salvage, counts damage and gives NULL; without, gives it back with a hint. */
static struct pm_error *forgive(struct pm_scanner *scanner, struct pm_error *error,
				uint64_t position, uint64_t size)
{
	PM_AUTO(pm_error_freep) struct pm_error *cause = error;

	if (!cause || cause->kind != PM_ERROR_CORRUPT)
		return PM_TAKE(cause);
	if (!scanner->salvage)
		return pm_record_error(&(struct pm_record){.position = position}, "%s" DAMAGE_HINT,
				       cause->message);
	scanner->skipped_bytes += size;
	scanner->skipped_places++;
	return NULL;
}

static struct pm_error *forgive_damage(struct pm_scanner *scanner, const char *why,
				       uint64_t position, uint64_t size)
{
	return forgive(scanner, pm_error_new(PM_ERROR_CORRUPT, "%s", why), position, size);
}

/* A recorder writes the features after the records, and only then the size of the records. */
static bool may_end_in_features(const struct pm_scanner *scanner)
{
	return scanner->header->container != PM_CONTAINER_PIPE && !scanner->header->data_size &&
	       !PM_POSITION_PART(scanner->window_position);
}

/* Moves to the next good record. Where none follows and no end is stated, it was only a tail. */
static struct pm_error *pass_damage(struct pm_scanner *scanner, const char *why, bool is_cut)
{
	uint64_t position = pm_scanner_position(scanner);
	bool end_is_stated = pm_scanner_part(scanner)->end_is_stated;
	bool in_payload = !end_is_stated && (is_cut || may_end_in_features(scanner));

	if (end_is_stated && !scanner->salvage)
		return forgive_damage(scanner, why, position, 0);
	for (scanner->used++;;) {
		if (!scanner->part_exhausted)
			PM_TRY(refill(scanner, false));
		struct pm_bytes rest = pm_scanner_unused(scanner);
		size_t limit = scanner->part_exhausted ? rest.size : rest.size - PM_FRAME_LOOKAHEAD;
		size_t found = pm_frame_search(&scanner->framer, rest, limit, in_payload);

		scanner->used += found;
		uint64_t size = pm_scanner_position(scanner) - position;
		if (found < limit || (scanner->part_exhausted && end_is_stated))
			return forgive_damage(scanner, why, position, size);
		if (scanner->part_exhausted) {
			warn_of_loss(scanner, position, size,
				     is_cut ? "are a record that is cut short" : "are not records");
			return NULL;
		}
	}
}

static bool is_compressed(const struct pm_record *record)
{
	return record->type == PM_RECORD_COMPRESSED || record->type == PM_RECORD_COMPRESSED2;
}

static struct pm_error *deliver(struct pm_scanner *scanner, struct pm_record record, bool in_window,
				struct pm_batch *batch)
{
	if (in_window && scanner->unpacking)
		PM_TRY(pm_batch_adopt(batch, &record));
	scanner->facts->samples_without_event += record.type == PM_RECORD_SAMPLE_WITHOUT_EVENT;
	PM_TRY_ALLOC(pm_vector_push(&batch->records, record));
	return NULL;
}

static struct pm_error *take_record(struct pm_scanner *scanner, const struct pm_record *record,
				    bool in_window, struct pm_batch *batch)
{
	bool absorbed = record->type == PM_RECORD_ATTR || record->type == PM_RECORD_FEATURE ||
			record->type == PM_RECORD_TRACING_DATA;

	if (!record->event && pm_scanner_is_new_update(scanner)) {
		size_t version = pm_header_version(scanner->header);
		struct pm_error *error = pm_header_apply_record(scanner->header, record);

		if (version != pm_header_version(scanner->header))
			pm_framer_init(&scanner->framer, scanner->header, scanner->salvage);
		PM_TRY(forgive(scanner, error, record->position, record->size));
		if (absorbed)
			scanner->facts->absorbed[record->type]++;
	}
	return absorbed ? NULL : deliver(scanner, *record, in_window, batch);
}

static struct pm_error *take_with_payload(struct pm_scanner *scanner,
					  const struct pm_record *record, struct pm_batch *batch)
{
	bool is_cut = false;
	struct pm_error *error = pm_payload_take(scanner, record, &is_cut);

	PM_TRY(forgive(scanner, error, record->position,
		       pm_scanner_position(scanner) - record->position));
	if (is_cut)
		warn_of_loss(scanner, record->position,
			     pm_scanner_position(scanner) - record->position,
			     "are a record that is cut short");
	else if (record->type == PM_RECORD_AUXTRACE)
		PM_TRY(deliver(scanner, *record, true, batch));
	return NULL;
}

/* Frames what the compressed records have expanded to so far. */
static struct pm_error *frame_unpacked(struct pm_scanner *scanner, struct pm_batch *batch)
{
	uint64_t position = scanner->inflater.position;
	size_t first = batch->records.count;

	for (;;) {
		struct pm_bytes rest = {batch->data.data + scanner->unpacked_used,
					batch->data.size - scanner->unpacked_used};
		struct pm_record record;
		const char *why;
		size_t used;

		PM_TRY(pm_frame_many(&scanner->framer, rest, position, batch, &used));
		scanner->unpacked_used += used;
		rest = (struct pm_bytes){rest.data + used, rest.size - used};
		enum pm_frame_result result =
			pm_frame_one(&scanner->framer, rest, position, &record, &why);
		if (result == PM_FRAME_INCOMPLETE)
			break;
		if (!why && (is_compressed(&record) || pm_payload_follows(&record)))
			why = "a compressed record holds a kind of record that cannot be "
			      "compressed";
		if (why) {
			used = 1 + pm_frame_search(&scanner->framer,
						   (struct pm_bytes){rest.data + 1, rest.size - 1},
						   rest.size - 1, false);
			PM_TRY(forgive_damage(scanner, why, position, used));
		} else {
			used = record.size;
			PM_TRY(take_record(scanner, &record, false, batch));
		}
		scanner->unpacked_used += used;
	}
	/* They are nowhere in the file but in their compressed record. */
	for (size_t i = first; i < batch->records.count; i++)
		batch->records.items[i].position = position;
	return NULL;
}

static struct pm_error *unpack(struct pm_scanner *scanner, struct pm_batch *batch)
{
	struct pm_inflater *inflater = &scanner->inflater;
	struct pm_error *error = pm_inflater_pull(inflater, &batch->data, PM_BATCH_SIZE);

	if (!error)
		return frame_unpacked(scanner, batch);
	batch->data.size = scanner->unpacked_used;
	return forgive(scanner, error, inflater->position, inflater->input.size);
}

static struct pm_error *take_compressed(struct pm_scanner *scanner, const struct pm_record *record,
					struct pm_batch *batch)
{
	scanner->facts->is_compressed = scanner->unpacking = true;
	if (pm_scanner_is_new_update(scanner))
		scanner->facts->absorbed[record->type]++;
	/* Records point into the data, so it gets its full size before the first does. */
	PM_TRY_ALLOC(pm_buffer_reserve(&batch->data, PM_BATCH_SIZE - batch->data.size));
	return forgive(scanner, pm_inflater_feed(&scanner->inflater, record), record->position,
		       record->size);
}

static void sum_up(struct pm_scanner *scanner)
{
	const char *name = scanner->facts->name;

	if (scanner->reported)
		return;
	scanner->reported = true;
	if (scanner->skipped_places)
		pm_warn(scanner->source->monitor,
			"%s: skipped %" PRIu64 " damaged bytes in %" PRIu64 " place%s", name,
			scanner->skipped_bytes, scanner->skipped_places,
			scanner->skipped_places == 1 ? "" : "s");
	if (scanner->facts->samples_without_event)
		pm_warn(scanner->source->monitor,
			"%s: samples with an id that no event has cannot be decoded: %" PRIu64,
			name, scanner->facts->samples_without_event);
}

static void leave_part(struct pm_scanner *scanner, struct pm_batch *batch)
{
	size_t next = PM_POSITION_PART(scanner->window_position) + 1;

	if (batch->data.size > scanner->unpacked_used)
		warn_of_loss(scanner, scanner->inflater.position,
			     pm_scanner_position(scanner) - scanner->inflater.position,
			     "expand to a record that is cut short");
	batch->data.size = scanner->unpacked_used;
	scanner->ended = next == scanner->source->parts.count;
	if (scanner->ended)
		sum_up(scanner);
	else
		enter_part(scanner, next);
}

/* Deals with the next thing in the window. Sets *done where the batch must end first. */
static struct pm_error *step(struct pm_scanner *scanner, struct pm_batch *batch, bool *done)
{
	bool batch_uses_window = batch->records.count && !scanner->unpacking;
	struct pm_bytes rest = pm_scanner_unused(scanner);
	struct pm_record record;
	const char *why;
	enum pm_frame_result result =
		pm_frame_one(&scanner->framer, rest, pm_scanner_position(scanner), &record, &why);
	bool overruns = result == PM_FRAME_WHOLE && pm_payload_follows(&record) &&
			!pm_payload_fits(scanner, &record);

	if (result == PM_FRAME_WHOLE && !overruns) {
		*done = batch_uses_window && is_compressed(&record);
		if (*done)
			return NULL;
		scanner->used += record.size;
		if (is_compressed(&record))
			return take_compressed(scanner, &record, batch);
		return pm_payload_follows(&record) ? take_with_payload(scanner, &record, batch)
						   : take_record(scanner, &record, true, batch);
	}
	*done = batch_uses_window || (batch->records.count && (scanner->was_slow || why));
	if (*done)
		return NULL;
	if (why)
		return pass_damage(scanner, why, false);
	if (overruns || (scanner->part_exhausted && rest.size))
		return pass_damage(scanner, "a record runs past the end of the data", true);
	if (!scanner->part_exhausted)
		return refill(scanner, scanner->prompt);
	leave_part(scanner, batch);
	return NULL;
}

/* Trades buffers with the batch. The window keeps the bytes that are not used yet. */
static struct pm_error *trade_window(struct pm_scanner *scanner, struct pm_batch *batch)
{
	PM_TRY_ALLOC(pm_buffer_reserve(&batch->data, PM_BATCH_SIZE));
	pm_buffer_bytes(&batch->data, pm_scanner_unused(scanner));
	PM_SWAP(batch->data, scanner->window);
	batch->data.size = scanner->used;
	scanner->window_position += scanner->used;
	scanner->used = 0;
	return pm_buffer_check(&scanner->window);
}

/* Moves the start of a record that is not whole yet from one buffer to the front of the other. */
static struct pm_error *carry_split_record(struct pm_buffer *from, size_t offset,
					   struct pm_buffer *to)
{
	PM_TRY_ALLOC(pm_buffer_reserve(to, PM_BATCH_SIZE));
	if (from->size > offset)
		pm_buffer_append(to, from->data + offset, from->size - offset);
	from->size = offset;
	return NULL;
}

static struct pm_error *fill(struct pm_scanner *scanner, struct pm_batch *batch)
{
	/* It bounds a batch of plain records between compressed ones, which the data does not. */
	uint64_t limit = pm_scanner_position(scanner) + PM_BATCH_SIZE;

	scanner->unpacked_used = 0;
	if (scanner->unpacking)
		PM_TRY(carry_split_record(&scanner->split_record, 0, &batch->data));
	else if (!scanner->used) /* Read into the batch's own buffer, which is in this CPU's cache.
				  */
		PM_TRY(trade_window(scanner, batch));
	for (bool done = false; !done && !scanner->ended;) {
		if (scanner->inflater.has_output) {
			PM_TRY(unpack(scanner, batch));
		} else {
			size_t used = 0;

			if (!scanner->unpacking)
				PM_TRY(pm_frame_many(&scanner->framer, pm_scanner_unused(scanner),
						     pm_scanner_position(scanner), batch, &used));
			scanner->used += used;
			PM_TRY(step(scanner, batch, &done));
		}
		done |= scanner->unpacking &&
			(batch->data.size == PM_BATCH_SIZE || pm_scanner_position(scanner) > limit);
	}
	batch->is_urgent = scanner->was_slow;
	if (scanner->unpacking)
		return carry_split_record(&batch->data, scanner->unpacked_used,
					  &scanner->split_record);
	batch->in_file = batch->records.count && !scanner->source->is_stream;
	return batch->records.count ? trade_window(scanner, batch) : NULL;
}

struct pm_error *pm_scanner_next(struct pm_scanner *scanner, struct pm_batch *batch)
{
	while (!batch->records.count && !scanner->ended) {
		batch->data.size = 0;
		PM_TRY(fill(scanner, batch));
	}
	return NULL;
}

void pm_scanner_free(struct pm_scanner *scanner)
{
	pm_buffer_free(&scanner->window);
	pm_buffer_free(&scanner->split_record);
	pm_inflater_free(&scanner->inflater);
	pm_close(&scanner->aux_fd);
}
