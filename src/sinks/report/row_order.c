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

static int compare_rows(const void *a, const void *b, void *context)
{
	const struct pm_rows *rows = context;
	const struct pm_sort_keys *keys = &rows->view->options->keys;
	int order = compare_sums(rows, a, b, true);

	if (!order)
		order = compare_sums(rows, a, b, false);
	for (size_t i = 0; !order && i < keys->count; i++) {
		struct pm_cell left = pm_columns[keys->items[i]].cell(pm_row_subject(rows, a));
		struct pm_cell right = pm_columns[keys->items[i]].cell(pm_row_subject(rows, b));

		order = compare_names(left.name, right.name);
		if (!order)
			order = PM_COMPARE(left.number, right.number);
	}
	return order ? order
		     : PM_COMPARE(((const struct pm_row *)a)->index,
				  ((const struct pm_row *)b)->index);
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

	PM_TRY(pm_parallel_sort(rows->view->profile->pool, list, count, sizeof(*list), compare_rows,
				rows));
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
