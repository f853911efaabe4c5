/*
 * Each thread sums a share of the stacks into rows of its own. Those are added up in order, which
 * also tells each share where its paths go.
 */
#include "sinks/report/rows.h"

#define SMALLEST_SHARE 1024
#define NO_ROW UINT32_MAX

struct row_in_share {
	uint32_t thread, place;
	struct pm_sums sums;
	uint32_t last_stack; /* plus one; so that a recursive call counts once */
	uint32_t depth;
	uint32_t path_count;
	uint32_t whole;	    /* the table's row */
	uint32_t next_path; /* among that row's */
};

struct stack_in_share {
	uint32_t own_row; /* that it ends in */
	uint32_t end;	  /* of its frames */
};

/* Consecutive stacks of one member. */
struct share {
	size_t member;
	uint32_t start, end;
	uint32_t frame_count, first_frame; /* of those that a call graph shows */
	PM_VECTOR(struct row_in_share) rows;
	struct pm_table row_by_classes; /* the index plus one */
	PM_VECTOR(uint32_t) places;	/* of the present stack, in the order of a call graph */
	PM_VECTOR(struct stack_in_share) stacks;
	PM_CACHE_PADDING;
};

struct builder {
	struct pm_rows *rows;
	PM_VECTOR(struct share) shares;
	uint32_t *row_by_frame; /* in the share: the row whose path starts there, or NO_ROW */
};

static void free_builder(struct builder *builder)
{
	pm_vector_each(share, &builder->shares) {
		pm_vector_free(&share->rows);
		pm_table_free(&share->row_by_classes);
		pm_vector_free(&share->places);
		pm_vector_free(&share->stacks);
	}
	pm_vector_free(&builder->shares);
	free(builder->row_by_frame);
}

static bool has_graphs(const struct pm_rows *rows, const struct share *share)
{
	return rows->has_graphs && share->member == 0;
}

static struct pm_error *count_frames(void *context, struct pm_part part)
{
	const struct builder *builder = context;
	const struct pm_rows *rows = builder->rows;
	struct share *share = &builder->shares.items[part.start];
	uint64_t count = 0;

	for (size_t i = share->start; has_graphs(rows, share) && i < share->end; i++) {
		const struct pm_profile_stack *stack = rows->members->stacks.items[i].example;

		for (size_t level = 0; level < stack->depth; level++) {
			const uint32_t *first =
				&rows->view->first_place[pm_profile_stack_at(stack, level)];

			count += first[1] - first[0] - 1;
		}
	}
	share->frame_count = PM_MIN(count, UINT32_MAX);
	return NULL;
}

static struct pm_error *deal_shares(struct builder *builder)
{
	struct pm_rows *rows = builder->rows;
	struct pm_pool *pool = rows->view->profile->pool;
	uint64_t frames = 0;

	for (size_t member = 0; member < rows->member_count; member++) {
		size_t count = rows->members[member].stacks.count;
		size_t size = PM_MAX(count / pm_pool_threads(pool) + 1, SMALLEST_SHARE);

		for (size_t start = 0; start < count; start += size)
			PM_TRY_ALLOC(pm_vector_push(
				&builder->shares,
				(struct share){member, start, .end = PM_MIN(start + size, count)}));
	}
	PM_TRY(pm_parallel_for(pool, builder->shares.count, 1, count_frames, builder));
	pm_vector_each(share, &builder->shares) {
		share->first_frame = frames;
		frames += share->frame_count;
	}
	if (frames >= UINT32_MAX / 2)
		return pm_error_new(PM_ERROR_UNSUPPORTED,
				    "the distinct stacks have over 2^31 frames; use -g none");
	rows->frames = reallocarray(NULL, frames + 1, sizeof(uint32_t));
	builder->row_by_frame = reallocarray(NULL, frames + 1, sizeof(uint32_t));
	PM_TRY_ALLOC(rows->frames && builder->row_by_frame);
	return NULL;
}

static uint64_t row_key(const struct pm_view *view, uint32_t thread, uint32_t place)
{
	return pm_pair_key(view->thread_classes[thread], view->place_classes[place]);
}

/* NULL means no memory. */
static struct row_in_share *find_row(const struct pm_view *view, struct share *share,
				     uint32_t thread, uint32_t place)
{
	uint64_t key = row_key(view, thread, place);
	union pm_table_value *slot = pm_table_find(&share->row_by_classes, key);

	if (!slot) {
		slot = pm_table_add(&share->row_by_classes, key);
		if (!slot ||
		    !pm_vector_push(&share->rows, (struct row_in_share){thread, .place = place}))
			return NULL;
		slot->number = share->rows.count;
	}
	return &share->rows.items[slot->number - 1];
}

static struct pm_error *list_places(const struct pm_view *view, struct share *share,
				    const struct pm_profile_stack *stack)
{
	share->places.count = 0;
	for (size_t i = 0; i < stack->depth; i++) {
		const uint32_t *first = &view->first_place[pm_profile_stack_at(stack, i)];

		for (uint32_t place = first[0]; place < first[1] - 1; place++)
			PM_TRY_ALLOC(pm_vector_push(&share->places, place));
	}

	uint32_t *places = share->places.items;

	for (size_t low = 0, high = share->places.count; view->caller_first && low + 1 < high;) {
		PM_SWAP(places[low], places[high - 1]);
		low++, high--;
	}
	return NULL;
}

/* Counts a stack for a row that it passes through, with a path unless its length is 0. */
static bool pass_through(struct row_in_share *row, uint32_t stack, uint64_t weight, uint32_t length)
{
	if (row->last_stack == stack + 1)
		return false;
	row->last_stack = stack + 1;
	row->sums.with_children += weight;
	row->depth = PM_MAX(row->depth, length);
	row->path_count += length > 0;
	return true;
}

static struct pm_error *add_stack(const struct builder *builder, struct share *share,
				  uint32_t index)
{
	const struct pm_rows *rows = builder->rows;
	const struct pm_view *view = rows->view;
	const struct pm_report_stack *sum = &rows->members[share->member].stacks.items[index];
	const struct pm_profile_stack *stack = sum->example;
	uint32_t start =
		index > share->start ? pm_vector_last(&share->stacks)->end : share->first_frame;
	struct row_in_share *row =
		find_row(view, share, stack->thread, pm_view_sampled_place(view, stack->leaf));

	PM_TRY_ALLOC(row);
	PM_TRY(list_places(view, share, stack));

	uint32_t length = has_graphs(rows, share) ? share->places.count : 0;

	row->sums.weight += sum->weight;
	row->sums.samples += sum->samples;
	pass_through(row, index, sum->weight, length);
	PM_TRY_ALLOC(pm_vector_push(
		&share->stacks, (struct stack_in_share){row - share->rows.items, start + length}));
	for (size_t i = 0; i < length; i++) {
		rows->frames[start + i] = view->graph_places[share->places.items[i]];
		builder->row_by_frame[start + i] = NO_ROW;
	}
	for (size_t i = 0; view->children && i < share->places.count; i++) {
		PM_TRY_ALLOC(row = find_row(view, share, stack->thread, share->places.items[i]));
		if (pass_through(row, index, sum->weight, length ? length - i : 0) && length)
			builder->row_by_frame[start + i] = row - share->rows.items;
	}
	return NULL;
}

static struct pm_error *sum_share(void *context, struct pm_part part)
{
	const struct builder *builder = context;
	struct share *share = &builder->shares.items[part.start];

	for (uint32_t i = share->start; i < share->end; i++)
		PM_TRY(add_stack(builder, share, i));
	pm_table_free(&share->row_by_classes);
	return NULL;
}

static struct pm_bytes key_in_list(const void *keys, size_t item, struct pm_key_room *room)
{
	return PM_KEY(room, ((const uint64_t *)keys)[item]);
}

static void add_row(struct pm_rows *rows, size_t member, struct row_in_share *part)
{
	if (part->whole == rows->list.count)
		rows->list.items[rows->list.count++] = (struct pm_row){
			.index = part->whole, .thread = part->thread, .place = part->place};

	struct pm_row *row = &rows->list.items[part->whole];
	struct pm_sums *sums = &rows->sums[part->whole * rows->member_count + member];

	sums->weight += part->sums.weight;
	sums->samples += part->sums.samples;
	sums->with_children += part->sums.with_children;
	row->depth = PM_MAX(row->depth, part->depth);
	part->next_path = row->path_count;
	row->path_count += part->path_count;
}

static struct pm_error *add_up_shares(const struct builder *builder)
{
	PM_AUTO(pm_distinct_free) struct pm_distinct distinct = {0};
	struct pm_rows *rows = builder->rows;
	size_t count = 0;

	pm_vector_each(share, &builder->shares)
		count += share->rows.count;

	PM_AUTO_FREE uint64_t *keys = calloc(count + 1, sizeof(*keys));

	PM_TRY_ALLOC(keys);
	count = 0;
	pm_vector_each(share, &builder->shares)
		pm_vector_each(row, &share->rows)
			keys[count++] = row_key(rows->view, row->thread, row->place);
	PM_TRY(pm_distinct_find(rows->view->profile->pool, count, key_in_list, keys, &distinct));
	rows->sums = calloc(distinct.count + 1, rows->member_count * sizeof(*rows->sums));
	PM_TRY_ALLOC(rows->sums && pm_vector_reserve(&rows->list, distinct.count));
	count = 0;
	pm_vector_each(share, &builder->shares) {
		pm_vector_each(row, &share->rows) {
			row->whole = distinct.classes[count++];
			add_row(rows, share->member, row);
		}
	}
	return NULL;
}

static void add_path(const struct pm_rows *rows, struct row_in_share *row, struct pm_path path)
{
	rows->paths[row->next_path++] = path;
}

static struct pm_error *list_paths(void *context, struct pm_part part)
{
	const struct builder *builder = context;
	const struct pm_rows *rows = builder->rows;
	const struct share *share = &builder->shares.items[part.start];
	struct pm_path path = {.next = share->first_frame, .stack = share->start};

	pm_vector_each(row, &share->rows)
		row->next_path += rows->list.items[row->whole].first_path;
	pm_vector_each(stack, &share->stacks) {
		path.end = stack->end;
		if (path.next < path.end)
			add_path(rows, &share->rows.items[stack->own_row], path);
		for (; path.next < path.end; path.next++)
			if (builder->row_by_frame[path.next] != NO_ROW)
				add_path(rows, &share->rows.items[builder->row_by_frame[path.next]],
					 path);
		path.stack++;
	}
	return NULL;
}

struct pm_error *pm_rows_build(struct pm_rows *rows)
{
	PM_AUTO(free_builder) struct builder builder = {.rows = rows};
	struct pm_pool *pool = rows->view->profile->pool;
	uint32_t path_count = 0;

	PM_TRY(deal_shares(&builder));
	PM_TRY(pm_parallel_for(pool, builder.shares.count, 1, sum_share, &builder));
	PM_TRY(add_up_shares(&builder));
	pm_vector_each(row, &rows->list) {
		row->first_path = path_count;
		path_count += row->path_count;
	}
	PM_TRY_ALLOC(rows->paths = reallocarray(NULL, path_count + 1, sizeof(*rows->paths)));
	return pm_parallel_for(pool, builder.shares.count, 1, list_paths, &builder);
}

void pm_rows_free(struct pm_rows *rows)
{
	pm_vector_free(&rows->list);
	free(rows->sums);
	free(rows->frames);
	free(rows->paths);
}
