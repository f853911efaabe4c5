/* The order in which rows are printed. */
#include "sinks/report/rows.h"

static int compare_sums(const struct pm_rows *rows, const struct pm_row *a, const struct pm_row *b,
			bool with_children)
{
	const struct pm_sums *left = pm_row_sums(rows, a), *right = pm_row_sums(rows, b);
	int order = 0;

	for (size_t i = 0; !order && i < rows->member_count; i++)
		order = with_children ? PM_COMPARE(right[i].with_children, left[i].with_children)
				      : PM_COMPARE(right[i].weight, left[i].weight);
	return order;
}

static int compare_names(const char *a, const char *b)
{
	if (a == b)
		return 0;
	return a && b ? strcmp(a, b) : PM_COMPARE(!a, !b);
}

/* What a row is sorted by, side by side. Most rows tie on their sums. */
struct sort_key {
	struct pm_row row;
	uint64_t with_children, weight; /* of the first member */
	struct value {
		const char *name;
		uint64_t number;
	} values[];
};

struct sorter {
	struct pm_rows *rows;
	size_t key_size;
	uint8_t *keys;
	const struct sort_key **order;
};

static struct pm_error *make_keys(void *context, struct pm_part part)
{
	const struct sorter *sorter = context;
	const struct pm_rows *rows = sorter->rows;
	const struct pm_sort_keys *columns = &rows->view->options->keys;

	for (size_t i = part.start; i < part.end; i++) {
		const struct pm_row *row = &rows->list.items[i];
		const struct pm_sums *sums = pm_row_sums(rows, row);
		struct sort_key *key = (void *)(sorter->keys + i * sorter->key_size);

		*key = (struct sort_key){*row, sums->with_children, sums->weight};
		for (size_t column = 0; column < columns->count; column++) {
			struct pm_cell cell =
				pm_columns[columns->items[column]].cell(pm_row_subject(rows, row));

			key->values[column] = (struct value){cell.name, cell.number};
		}
		sorter->order[i] = key;
	}
	return NULL;
}

static int compare_keys(const void *left, const void *right, void *context)
{
	const struct sort_key *a = *(const void *const *)left, *b = *(const void *const *)right;
	const struct pm_rows *rows = context;
	int order = rows->member_count > 1
			    ? compare_sums(rows, &a->row, &b->row, true)
				      ?: compare_sums(rows, &a->row, &b->row, false)
			    : PM_COMPARE(b->with_children, a->with_children)
				      ?: PM_COMPARE(b->weight, a->weight);

	for (size_t i = 0; !order && i < rows->view->options->keys.count; i++)
		order = compare_names(a->values[i].name, b->values[i].name)
				?: PM_COMPARE(a->values[i].number, b->values[i].number);
	return order ?: PM_COMPARE(a->row.index, b->row.index);
}

static struct pm_error *take_order(void *context, struct pm_part part)
{
	const struct sorter *sorter = context;

	for (size_t i = part.start; i < part.end; i++)
		sorter->rows->list.items[i] = sorter->order[i]->row;
	return NULL;
}

static struct pm_error *order_by_keys(struct pm_rows *rows)
{
	struct pm_pool *pool = rows->view->profile->pool;
	size_t count = rows->list.count;
	size_t size =
		sizeof(struct sort_key) + rows->view->options->keys.count * sizeof(struct value);
	PM_AUTO_FREE uint8_t *keys = reallocarray(NULL, count + 1, size);
	PM_AUTO_FREE const struct sort_key **order = reallocarray(NULL, count + 1, sizeof(void *));
	struct sorter sorter = {rows, size, keys, order};

	PM_TRY_ALLOC(keys && order);
	PM_TRY(pm_parallel_for(pool, count, PM_LIGHT_PART, make_keys, &sorter));
	PM_TRY(pm_parallel_sort(pool, order, count, sizeof(void *), compare_keys, rows));
	return pm_parallel_for(pool, count, PM_LIGHT_PART, take_order, &sorter);
}

struct tied_row {
	struct pm_row row;
	uint32_t position;
};

static int compare_positions(const void *left, const void *right, PM_UNUSED void *context)
{
	const struct tied_row *a = left, *b = right;
	int order = PM_COMPARE(a->row.thread, b->row.thread);

	return order ? order : PM_COMPARE(a->position, b->position);
}

static int compare_depths(const void *left, const void *right, void *context)
{
	const struct pm_view *view = context;
	const struct tied_row *a = left, *b = right;

	if (a->row.thread != b->row.thread || a->row.depth == b->row.depth)
		return compare_positions(left, right, NULL);
	return (a->row.depth > b->row.depth) == view->caller_first ? -1 : 1;
}

/* A thread's rows of equal weight swap places to be in the order that a call graph has them. */
static struct pm_error *order_by_depth(const struct pm_view *view, struct pm_row *list,
				       size_t count)
{
	PM_AUTO_FREE struct tied_row *places = calloc(2 * count, sizeof(*places));

	PM_TRY_ALLOC(places);

	struct tied_row *ordered = places + count;

	for (size_t i = 0; i < count; i++)
		places[i] = ordered[i] = (struct tied_row){list[i], i};
	PM_TRY(pm_parallel_sort(view->profile->pool, places, count, sizeof(*places),
				compare_positions, NULL));
	PM_TRY(pm_parallel_sort(view->profile->pool, ordered, count, sizeof(*ordered),
				compare_depths, (void *)view));
	for (size_t i = 0; i < count; i++)
		list[places[i].position] = ordered[i].row;
	return NULL;
}

struct pm_error *pm_rows_sort(struct pm_rows *rows)
{
	struct pm_row *list = rows->list.items;
	size_t count = rows->list.count;

	PM_TRY(order_by_keys(rows));
	if (!rows->view->children || !rows->has_graphs)
		return NULL;
	for (size_t start = 0, end = 1; start < count; start = end++) {
		while (end < count && !compare_sums(rows, &list[start], &list[end], true))
			end++;
		if (end > start + 1)
			PM_TRY(order_by_depth(rows->view, list + start, end - start));
	}
	return NULL;
}
