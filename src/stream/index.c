#include "stream/index.h"

#include "base/file.h"
#include "base/heap.h"

/* A slice reads a piece in vain for each busy CPU, so pieces are small. */
#define PIECE_SIZE (4 * PM_KIB)
#define SMALLEST_RUN 512
#define PAGE_PIECES 128
/* These bound the memory, at 4 and 2 MiB. The first is enough for a file of 500 MB. */
#define UNSPILLED_LIMIT (1024 * PAGE_PIECES)
#define HEAP_LIMIT (512 * PAGE_PIECES)

struct pm_index_page {
	struct pm_moment start;
	uint64_t first_piece;
};

PM_INLINE bool starts_before(const struct pm_piece *a, const struct pm_piece *b)
{
	return pm_moment_precedes(pm_piece_start(a), pm_piece_start(b));
}

PM_DEFINE_HEAP(heap, struct pm_piece, starts_before)

struct pm_error *pm_pieces_add_batch(struct pm_pieces *pieces, const struct pm_batch *batch)
{
	const struct pm_record *record = batch->records.items;

	for (size_t left = batch->records.count; left;) {
		struct pm_piece piece = {record->position, 0, UINT64_MAX, 0};
		bool rises = true;

		for (; left && piece.size < PIECE_SIZE &&
		       record->position == piece.position + piece.size;
		     record++, left--) {
			if (PM_LIKELY(pm_order_keeps(record))) {
				/* Across two buffer dumps, a piece would span both. */
				if (PM_UNLIKELY(record->time < piece.max_time)) {
					if (rises && piece.size >= SMALLEST_RUN)
						break;
					rises = false;
				}
				piece.min_time = PM_MIN(piece.min_time, record->time);
				piece.max_time = PM_MAX(piece.max_time, record->time);
			}
			piece.size += record->size;
		}
		if (piece.min_time <= piece.max_time)
			PM_TRY_ALLOC(pm_vector_push(pieces, piece));
	}
	return NULL;
}

static struct pm_error *spill(struct pm_index *index)
{
	if (index->spill_fd < 0)
		PM_TRY(pm_file_open_scratch(&index->spill_fd));
	PM_TRY(pm_file_write(index->spill_fd, PM_SCRATCH_NAME, index->unspilled.items,
			     index->unspilled.count * sizeof(struct pm_piece)));
	index->spilled_count += index->unspilled.count;
	index->unspilled.count = 0;
	return NULL;
}

struct pm_error *pm_index_add(struct pm_index *index, const struct pm_pieces *pieces)
{
	pm_vector_each(piece, pieces) {
		uint64_t number = index->spilled_count + index->unspilled.count;

		if (number % PAGE_PIECES == 0)
			PM_TRY_ALLOC(pm_vector_push(
				&index->pages, (struct pm_index_page){PM_LAST_MOMENT, number}));
		struct pm_index_page *page = pm_vector_last(&index->pages);
		if (pm_moment_precedes(pm_piece_start(piece), page->start))
			page->start = pm_piece_start(piece);
		if (index->unspilled.count == UNSPILLED_LIMIT)
			PM_TRY(spill(index));
		PM_TRY_ALLOC(pm_vector_push(&index->unspilled, *piece));
	}
	return NULL;
}

struct pm_error *pm_index_put_back(struct pm_index *index, const struct pm_piece *piece)
{
	PM_TRY_ALLOC(pm_vector_reserve(&index->heap, index->heap.count + 1));
	heap_insert(index->heap.items, index->heap.count++, *piece);
	return NULL;
}

static struct pm_error *load_page(struct pm_index *index, uint64_t first_piece)
{
	struct pm_piece buffer[PAGE_PIECES];
	const struct pm_piece *pieces = buffer;
	size_t count =
		PM_MIN(index->spilled_count + index->unspilled.count - first_piece, PAGE_PIECES);

	if (first_piece < index->spilled_count)
		PM_TRY(pm_file_read_at(index->spill_fd, PM_SCRATCH_NAME, buffer, sizeof(buffer),
				       first_piece * sizeof(*pieces)));
	else
		pieces = &index->unspilled.items[first_piece - index->spilled_count];
	for (size_t i = 0; i < count; i++)
		PM_TRY(pm_index_put_back(index, &pieces[i]));
	return NULL;
}

static bool page_is_next(const struct pm_index *index)
{
	return index->pages.count &&
	       (!index->heap.count || pm_moment_precedes(pm_vector_last(&index->pages)->start,
							 pm_piece_start(index->heap.items)));
}

static struct pm_error *load_due_pages(struct pm_index *index)
{
	while (page_is_next(index) && index->heap.count < HEAP_LIMIT)
		PM_TRY(load_page(index, index->pages.items[--index->pages.count].first_piece));
	return NULL;
}

static int compare_pages_backward(const void *a, const void *b)
{
	const struct pm_index_page *first = a, *second = b;

	return pm_moment_precedes(first->start, second->start) -
	       pm_moment_precedes(second->start, first->start);
}

struct pm_error *pm_index_seal(struct pm_index *index)
{
	pm_vector_sort(&index->pages, compare_pages_backward);
	return load_due_pages(index);
}

struct pm_moment pm_index_horizon(const struct pm_index *index)
{
	if (page_is_next(index))
		return pm_vector_last(&index->pages)->start;
	return index->heap.count ? pm_piece_start(index->heap.items) : PM_LAST_MOMENT;
}

struct pm_error *pm_index_take(struct pm_index *index, struct pm_piece *ret)
{
	struct pm_piece *heap = index->heap.items;
	size_t count = --index->heap.count;

	*ret = heap[0];
	heap_replace_top(heap, count, heap[count]);
	return load_due_pages(index);
}

void pm_index_free(struct pm_index *index)
{
	pm_close(&index->spill_fd);
	pm_vector_free(&index->unspilled);
	pm_vector_free(&index->pages);
	pm_vector_free(&index->heap);
}
