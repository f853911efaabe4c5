#include "stream/slices.h"

#include <pthread.h>

#include "stream/frame.h"
#include "stream/sort.h"

/* The bytes that one slice may share with the next: a piece for each of some 200 busy CPUs. */
#define OVERLAP_LIMIT (768 * PM_KIB)

struct slice {
	struct pm_moment from, to;
	struct pm_pieces pieces;
	uint64_t new_size; /* of the pieces that no earlier slice has */
	bool is_loaded;
	struct pm_batch batch;
	struct pm_error *error;
	PM_CACHE_PADDING;
};

struct pm_slices {
	struct pm_reader *reader;
	struct pm_header header; /* later stages can add events to the real one */

	pthread_mutex_t lock; /* for what follows, and for the index until `ended` */
	pthread_cond_t loaded;
	struct pm_index *index;
	struct pm_moment planned_until;
	struct pm_pieces overlap; /* the pieces that reach past it */
	size_t overlap_size;
	bool ended;
	uint64_t planned_count, given_count;
	size_t capacity;
	struct slice ring[];
};

static int compare_positions(const void *a, const void *b)
{
	return PM_COMPARE(((const struct pm_piece *)a)->position,
			  ((const struct pm_piece *)b)->position);
}

static struct pm_error *read_records(const struct pm_slices *slices, struct pm_framer *framer,
				     uint64_t position, size_t size, struct pm_batch *batch)
{
	PM_TRY(pm_reader_read_at(slices->reader, position, size, &batch->data));
	return pm_frame_again(framer,
			      (struct pm_bytes){batch->data.data + batch->data.size - size, size},
			      position, batch);
}

/* Keeps the records between the two moments. They and the pieces are in file order. */
static void keep_inside(const struct pm_piece *piece, struct pm_moment from, struct pm_moment to,
			struct pm_batch *batch)
{
	struct pm_record *kept = batch->records.items;

	pm_vector_each(record, &batch->records) {
		while (PM_UNLIKELY(record->position >= piece->position + piece->size))
			piece++;
		/* An event that was described late gives its records times that the index lacks. */
		struct pm_moment moment = {PM_CLAMP(record->time, piece->min_time, piece->max_time),
					   record->position};

		if (!pm_order_keeps(record) || pm_moment_precedes(moment, from) ||
		    !pm_moment_precedes(moment, to))
			continue;
		if (kept != record)
			*kept = *record;
		kept++;
	}
	batch->records.count = kept - batch->records.items;
}

/* The pieces are in file order. */
static struct pm_error *read_pieces(const struct pm_slices *slices, const struct pm_pieces *pieces,
				    struct pm_batch *batch)
{
	const struct pm_piece *end = pieces->items + pieces->count;
	struct pm_framer framer;
	size_t size = 0;

	pm_framer_init(&framer, &slices->header, false);
	pm_vector_each(piece, pieces)
		size += piece->size;
	batch->records.count = batch->data.size = 0;
	PM_TRY_ALLOC(pm_buffer_reserve(&batch->data, size));
	for (const struct pm_piece *piece = pieces->items; piece < end;) {
		uint64_t position = piece->position;

		for (size = 0; piece < end && piece->position == position + size; piece++)
			size += piece->size;
		PM_TRY(read_records(slices, &framer, position, size, batch));
	}
	return NULL;
}

static struct pm_error *load(const struct pm_slices *slices, struct slice *slice)
{
	pm_vector_sort(&slice->pieces, compare_positions);
	PM_TRY(read_pieces(slices, &slice->pieces, &slice->batch));
	keep_inside(slice->pieces.items, slice->from, slice->to, &slice->batch);
	return pm_sort_by_time(slice->batch.records.items, slice->batch.records.count);
}

/* The lock is held. */
static struct pm_error *plan_slice(struct pm_slices *slices, struct slice *slice)
{
	/* With at least as much that is new, no byte is read more than twice on average. */
	size_t wanted = PM_MAX(PM_BATCH_SIZE, slices->overlap_size);

	pm_vector_swap(&slice->pieces, &slices->overlap);
	for (slice->new_size = 0; slice->new_size < wanted && !pm_index_is_empty(slices->index);) {
		struct pm_piece piece;

		PM_TRY(pm_index_take(slices->index, &piece));
		PM_TRY_ALLOC(pm_vector_push(&slice->pieces, piece));
		slice->new_size += piece.size;
	}
	slice->from = slices->planned_until;
	slice->to = slices->planned_until = pm_index_horizon(slices->index);
	slices->overlap.count = slices->overlap_size = 0;
	pm_vector_each(piece, &slice->pieces) {
		if (pm_moment_precedes(slice->to, pm_piece_end(piece))) {
			PM_TRY_ALLOC(pm_vector_push(&slices->overlap, *piece));
			slices->overlap_size += piece->size;
		}
	}
	slices->ended = pm_index_is_empty(slices->index) || slices->overlap_size > OVERLAP_LIMIT;
	for (size_t i = 0; slices->ended && i < slices->overlap.count; i++)
		PM_TRY(pm_index_put_back(slices->index, &slices->overlap.items[i]));
	return NULL;
}

/* The lock is held, and is given up meanwhile. The spare's buffers are in this core's cache. */
static void add_slice(struct pm_slices *slices, struct pm_batch *spare)
{
	struct slice *slice = &slices->ring[slices->planned_count++ % slices->capacity];

	slice->is_loaded = false;
	slice->error = plan_slice(slices, slice);
	slices->ended |= slice->error != NULL;
	pthread_mutex_unlock(&slices->lock);
	if (spare->data.capacity)
		pm_batch_swap_buffers(&slice->batch, spare);
	if (!slice->error)
		slice->error = load(slices, slice);
	pthread_mutex_lock(&slices->lock);
	slice->is_loaded = true;
	pthread_cond_signal(&slices->loaded);
}

void pm_slices_prepare(struct pm_slices *slices, size_t wanted, struct pm_batch *spare)
{
	pthread_mutex_lock(&slices->lock);
	if (!slices->ended &&
	    slices->planned_count - slices->given_count < PM_MIN(wanted, slices->capacity))
		add_slice(slices, spare);
	pthread_mutex_unlock(&slices->lock);
}

struct pm_error *pm_slices_next(struct pm_slices *slices, struct pm_batch *batch)
{
	struct pm_error *error = NULL;

	pthread_mutex_lock(&slices->lock);
	while (!error && !batch->records.count &&
	       !(slices->ended && slices->given_count == slices->planned_count)) {
		struct slice *slice = &slices->ring[slices->given_count % slices->capacity];

		if (slices->given_count == slices->planned_count)
			add_slice(slices, batch);
		while (!slice->is_loaded)
			pthread_cond_wait(&slices->loaded, &slices->lock);
		if (!slice->batch.records.count)
			slice->batch.data.size = 0;
		pm_batch_swap_buffers(&slice->batch, batch);
		error = PM_TAKE(slice->error);
		pm_reader_count_read(slices->reader, slice->new_size);
		slices->given_count++;
	}
	pthread_mutex_unlock(&slices->lock);
	return error;
}

struct pm_error *pm_slices_next_piece(struct pm_slices *slices, struct pm_batch *batch)
{
	struct pm_piece piece;

	PM_TRY(pm_index_take(slices->index, &piece));
	PM_TRY(read_pieces(slices, &(struct pm_pieces){&piece, 1, 1}, batch));
	keep_inside(&piece, slices->planned_until, PM_LAST_MOMENT, batch);
	if (!pm_moment_precedes(pm_piece_start(&piece), slices->planned_until))
		pm_reader_count_read(slices->reader, piece.size);
	return NULL;
}

struct pm_error *pm_slices_create(struct pm_reader *reader, struct pm_index *index,
				  unsigned threads, struct pm_slices **ret)
{
	struct pm_slices *slices = calloc(1, sizeof(*slices) + threads * sizeof(slices->ring[0]));

	PM_TRY_ALLOC(slices);
	*slices = (struct pm_slices){.reader = reader,
				     .lock = PTHREAD_MUTEX_INITIALIZER,
				     .loaded = PTHREAD_COND_INITIALIZER,
				     .index = index,
				     .capacity = threads};
	struct pm_error *error = pm_header_freeze(pm_reader_header(reader), &slices->header);
	if (error)
		pm_slices_destroy(slices);
	else
		*ret = slices;
	return error;
}

void pm_slices_destroy(struct pm_slices *slices)
{
	if (!slices)
		return;
	for (size_t i = 0; i < slices->capacity; i++) {
		pm_vector_free(&slices->ring[i].pieces);
		pm_batch_free(&slices->ring[i].batch);
		pm_error_free(slices->ring[i].error);
	}
	pm_vector_free(&slices->overlap);
	pm_header_free_frozen(&slices->header);
	free(slices);
}
