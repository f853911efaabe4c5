#include "stream/merge.h"

#include "base/heap.h"
#include "stream/sort.h"

/* This many spilled runs of one level merge into one of the next, which bounds their windows. */
#define SPILL_FAN_IN 32
#define WINDOW_SIZE (64 * PM_KIB)

struct run {
	struct pm_batch window;
	const struct pm_record *next, *end;    /* in the window */
	struct pm_spill_range spilled, unread; /* with a level */
	size_t memory;			       /* counted in merge->held */
	unsigned level;			       /* how many spills the records have been through */
	uint64_t age;			       /* a run that was made earlier has a smaller one */
};

struct pm_merge_head {
	uint64_t time; /* of the run's next record */
	struct run *run;
};

/* Equal times keep file order. Records of one compressed record also share their position. */
PM_INLINE bool precedes(const struct pm_merge_head *a, const struct pm_merge_head *b)
{
	if (PM_LIKELY(a->time != b->time))
		return a->time < b->time;
	if (a->run->next->position != b->run->next->position)
		return a->run->next->position < b->run->next->position;
	return a->run->age < b->run->age;
}

PM_DEFINE_HEAP(heads, struct pm_merge_head, precedes)

/* The heap has room. */
static void insert(struct pm_merge_heap *heap, struct run *run)
{
	heads_insert(heap->heads.items, heap->heads.count++,
		     (struct pm_merge_head){run->next->time, run});
}

static void destroy_run(struct pm_merge *merge, struct run *run)
{
	if (run->level) {
		pm_spill_release(&merge->spill, run->spilled);
		merge->spilled_runs--;
	}
	merge->held -= run->memory;
	pm_batch_free(&run->window);
	free(run);
}

/* Shows the window's records, after reading on if it has none. None are left at the run's end. */
static struct pm_error *open_window(struct pm_merge *merge, struct run *run)
{
	struct pm_batch *window = &run->window;

	if (!window->records.count && run->unread.start < run->unread.end) {
		pm_batch_clear(window);
		PM_TRY(pm_spill_take(&merge->spill, &run->unread, WINDOW_SIZE, window));
	}
	run->next = window->records.items;
	run->end = window->records.count ? run->next + window->records.count : run->next;
	merge->held -= run->memory;
	run->memory = run->level ? 0
				 : sizeof(*run) + window->data.capacity +
					   window->records.capacity * sizeof(struct pm_record);
	merge->held += run->memory;
	return NULL;
}

/* The top run has used up its window. */
static struct pm_error *renew_top(struct pm_merge *merge, struct pm_merge_heap *heap)
{
	struct pm_merge_head top = heap->heads.items[0];

	top.run->window.records.count = 0;
	PM_TRY(open_window(merge, top.run));
	if (top.run->next != top.run->end) {
		top.time = top.run->next->time;
	} else {
		destroy_run(merge, top.run);
		top = heap->heads.items[--heap->heads.count];
	}
	heads_replace_top(heap->heads.items, heap->heads.count, top);
	return NULL;
}

/* The top run's records come first while they are older than this. */
PM_INLINE uint64_t rival_time(const struct pm_merge_heap *heap, uint64_t until)
{
	uint64_t time = until + (until < UINT64_MAX);

	for (size_t i = 1; i < PM_MIN(heap->heads.count, 3); i++)
		time = PM_MIN(time, heap->heads.items[i].time);
	return time;
}

/*
 * Moves the run's next record, and with the same copy its neighbours in memory that are older than
 * `rival`. The batch has room for the run's records.
 */
PM_INLINE void move_stretch(struct run *run, uint64_t rival, struct pm_batch *batch)
{
	struct pm_record *out = batch->records.items + batch->records.count;
	const struct pm_record *next = run->next;
	const uint8_t *from = next->bytes;
	uint8_t *to = batch->data.data + batch->data.size;
	size_t size = 0, room = PM_BATCH_SIZE - batch->data.size;

	if (PM_UNLIKELY(next->member)) {
		*out = *next;
		size = pm_record_pack(next++, to, out++);
	} else {
		do {
			*out = *next;
			out++->bytes = to + size;
			size += next++->size;
		} while (next != run->end && next->time < rival && size < room &&
			 next->bytes == from + size && !next->member);
		memcpy(to, from, size);
	}
	/* With many runs, a run's next turn comes after its lines have left the cache. */
	pm_prefetch(next, 2 * sizeof(*next));
	pm_prefetch(from, size + next[-1].size);
	run->next = next;
	batch->records.count = out - batch->records.items;
	batch->data.size += size;
}

static struct pm_error *take(struct pm_merge *merge, struct pm_merge_heap *heap, uint64_t until,
			     struct pm_batch *batch)
{
	struct pm_merge_head *heads = heap->heads.items;

	PM_TRY_ALLOC(batch->data.size ||
		     pm_buffer_reserve(&batch->data, PM_BATCH_SIZE + PM_RECORD_PACKED_LIMIT));
	while (heap->heads.count && heads[0].time <= until && !pm_merge_batch_is_full(batch)) {
		struct run *run = heads[0].run;

		PM_TRY_ALLOC(pm_vector_reserve(&batch->records,
					       batch->records.count + (run->end - run->next)));
		move_stretch(run, rival_time(heap, until), batch);
		if (PM_LIKELY(run->next != run->end))
			heads_replace_top(heads, heap->heads.count,
					  (struct pm_merge_head){run->next->time, run});
		else
			PM_TRY(renew_top(merge, heap));
	}
	return NULL;
}

struct pm_error *pm_merge_take(struct pm_merge *merge, uint64_t until, struct pm_batch *batch)
{
	return take(merge, &merge->heap, until, batch);
}

/* Takes over the run, whose window holds its first records or none. */
static struct pm_error *add_run(struct pm_merge *merge, struct run *run, bool sorted)
{
	struct pm_error *error = open_window(merge, run);
	struct pm_batch *window = &run->window;

	if (!error && !sorted)
		error = pm_sort_by_time(window->records.items, window->records.count);
	if (!error && !pm_vector_reserve(&merge->heap.heads, merge->heap.heads.count + 1))
		error = pm_error_no_memory();
	if (error || !window->records.count)
		destroy_run(merge, run);
	else
		insert(&merge->heap, run);
	return error;
}

static void free_heap(struct pm_merge *merge, struct pm_merge_heap *heap)
{
	pm_vector_each(head, &heap->heads)
		destroy_run(merge, head->run);
	pm_vector_free(&heap->heads);
}

static struct pm_error *write_spill(struct pm_merge *merge, struct pm_merge_heap *heap)
{
	PM_AUTO(pm_batch_free) struct pm_batch batch = {0};

	while (heap->heads.count) {
		pm_batch_clear(&batch);
		PM_TRY(take(merge, heap, UINT64_MAX, &batch));
		PM_TRY(pm_spill_append(&merge->spill, &batch));
		PM_TRY(pm_reader_report(merge->reader));
	}
	return NULL;
}

/* Merges the runs of one level into one run of the next. */
static struct pm_error *spill(struct pm_merge *merge, unsigned level)
{
	struct run merged = {
		.spilled = {.start = merge->spill.size}, .level = level + 1, .age = UINT64_MAX};
	struct pm_merge_heap leaving = {0};
	size_t count = merge->heap.heads.count;

	PM_TRY_ALLOC(pm_vector_reserve(&leaving.heads, count));
	merge->heap.heads.count = 0;
	for (size_t i = 0; i < count; i++) {
		struct run *run = merge->heap.heads.items[i].run;
		bool leaves = run->level == level && run->age >= merge->first_to_spill;

		insert(leaves ? &leaving : &merge->heap, run);
		if (leaves)
			merged.age = PM_MIN(merged.age, run->age);
	}
	struct pm_error *error = write_spill(merge, &leaving);
	free_heap(merge, &leaving);
	PM_TRY(error);
	struct run *run = malloc(sizeof(*run));
	PM_TRY_ALLOC(run);
	merged.spilled.end = merge->spill.size;
	merged.unread = merged.spilled;
	*run = merged;
	merge->spilled_runs++;
	return add_run(merge, run, true);
}

static struct pm_error *keep_to_budget(struct pm_merge *merge)
{
	bool crowded = merge->held > merge->budget;

	/* Those that stay are older than all spilled ones, or `age` could not break ties. */
	if (merge->releases_early && !merge->spilled_runs && merge->held <= merge->budget / 4 * 3)
		merge->first_to_spill = merge->runs_made;
	for (unsigned level = 0; crowded; level++) {
		size_t above = 0;

		PM_TRY(spill(merge, level));
		pm_vector_each(head, &merge->heap.heads)
			above += head->run->level == level + 1;
		crowded = above >= SPILL_FAN_IN;
	}
	return NULL;
}

static struct pm_error *copy_records(const struct pm_batch *from, struct pm_batch *to)
{
	size_t size = 0;

	pm_vector_each(record, &from->records)
		size += pm_record_packed_size(record);
	PM_TRY_ALLOC(pm_buffer_reserve(&to->data, size) &&
		     pm_vector_reserve(&to->records, from->records.count));
	pm_vector_each(record, &from->records) {
		struct pm_record *copy = &to->records.items[to->records.count++];

		*copy = *record;
		to->data.size += pm_record_pack(record, to->data.data + to->data.size, copy);
	}
	return NULL;
}

struct pm_error *pm_merge_add_batch(struct pm_merge *merge, struct pm_batch *batch, size_t size)
{
	struct run *run = calloc(1, sizeof(*run));
	struct pm_error *error;

	PM_TRY_ALLOC(run);
	run->age = merge->runs_made++;
	/* A copy holds less memory, unless the records fill most of their buffer. */
	if (size > batch->data.capacity / 2 && size <= batch->data.size) {
		PM_SWAP(run->window, *batch);
		error = pm_vector_reserve(&batch->records,
					  run->window.records.count + run->window.records.count / 8)
				? NULL
				: pm_error_no_memory();
	} else {
		error = copy_records(batch, &run->window);
	}
	if (error) {
		destroy_run(merge, run);
		return error;
	}
	PM_TRY(add_run(merge, run, false));
	return keep_to_budget(merge);
}

void pm_merge_free(struct pm_merge *merge)
{
	free_heap(merge, &merge->heap);
	pm_spill_free(&merge->spill);
}
