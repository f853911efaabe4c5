#include "sinks/report/rows.h"

/* A path, before the paths are put in order of their rows. */
struct loose_path {
	struct pm_path path;
	uint32_t row;
};

struct builder {
	struct pm_rows *rows;
	struct pm_table row_by_classes; /* the index plus one */
	PM_VECTOR(uint32_t) places;	/* of the present stack, in the order of a call graph */
	PM_VECTOR(struct loose_path) paths;
};

static void free_builder(struct builder *builder)
{
	pm_table_free(&builder->row_by_classes);
	pm_vector_free(&builder->places);
	pm_vector_free(&builder->paths);
}

static struct pm_error *find_row(struct builder *builder, uint32_t thread, uint32_t place,
				 struct pm_row **ret)
{
	struct pm_rows *rows = builder->rows;
	uint64_t key = (uint64_t)rows->view->thread_classes[thread] << 32 |
		       rows->view->place_classes[place];
	union pm_table_value *slot = pm_table_add(&builder->row_by_classes, key);

	PM_TRY_ALLOC(slot);
	if (!slot->number) {
		struct pm_row row = {.index = rows->list.count, .thread = thread, .place = place};

		PM_TRY_ALLOC(pm_vector_push(&rows->list, row));
		for (size_t i = 0; i < rows->member_count; i++)
			PM_TRY_ALLOC(pm_vector_push(&rows->sums, (struct pm_sums){0}));
		slot->number = rows->list.count;
	}
	*ret = &rows->list.items[slot->number - 1];
	return NULL;
}

static struct pm_error *list_places(struct builder *builder, const struct pm_profile_stack *stack)
{
	const struct pm_view *view = builder->rows->view;

	builder->places.count = 0;
	for (size_t i = 0; i < stack->depth; i++) {
		const uint32_t *first = &view->first_place[pm_profile_stack_at(stack, i)];

		for (uint32_t place = first[0]; place < first[1] - 1; place++)
			PM_TRY_ALLOC(pm_vector_push(&builder->places, place));
	}

	uint32_t *places = builder->places.items;

	for (size_t low = 0, high = builder->places.count; view->caller_first && low + 1 < high;) {
		PM_SWAP(places[low], places[high - 1]);
		low++, high--;
	}
	return NULL;
}

static struct pm_error *add_frames(struct builder *builder, struct pm_path *path)
{
	struct pm_rows *rows = builder->rows;

	if (rows->frames.count + builder->places.count >= UINT32_MAX / 2)
		return pm_error_new(PM_ERROR_UNSUPPORTED,
				    "the distinct stacks have over 2^31 frames; use -g none");
	path->next = rows->frames.count;
	pm_vector_each(place, &builder->places)
		PM_TRY_ALLOC(pm_vector_push(&rows->frames, rows->view->graph_places[*place]));
	path->end = rows->frames.count;
	return NULL;
}

/* Counts a stack for a row that it passes through. An empty path is for no call graph. */
static struct pm_error *pass_through(struct builder *builder, struct pm_row *row, size_t member,
				     struct pm_path path)
{
	struct pm_rows *rows = builder->rows;
	const struct pm_report_stack *stack = &rows->members[member].stacks.items[path.stack];

	if (row->last_stack == stack)
		return NULL;
	row->last_stack = stack;
	rows->sums.items[row->index * rows->member_count + member].with_children += stack->weight;
	if (path.next >= path.end)
		return NULL;
	row->depth = PM_MAX(row->depth, path.end - path.next);
	row->path_count++;
	PM_TRY_ALLOC(pm_vector_push(&builder->paths, (struct loose_path){path, row->index}));
	return NULL;
}

static struct pm_error *add_stack(struct builder *builder, size_t member, uint32_t index)
{
	struct pm_rows *rows = builder->rows;
	const struct pm_view *view = rows->view;
	const struct pm_report_stack *summed = &rows->members[member].stacks.items[index];
	const struct pm_profile_stack *stack = summed->example;
	struct pm_path path = {.stack = index};
	struct pm_row *row;

	PM_TRY(list_places(builder, stack));
	if (rows->has_graphs && member == 0)
		PM_TRY(add_frames(builder, &path));
	PM_TRY(find_row(builder, stack->thread, pm_view_sampled_place(view, stack), &row));

	struct pm_sums *sums = &rows->sums.items[row->index * rows->member_count + member];

	sums->weight += summed->weight;
	sums->samples += summed->samples;
	PM_TRY(pass_through(builder, row, member, path));
	for (size_t i = 0; view->children && i < builder->places.count; i++, path.next++) {
		PM_TRY(find_row(builder, stack->thread, builder->places.items[i], &row));
		PM_TRY(pass_through(builder, row, member, path));
	}
	return NULL;
}

static struct pm_error *gather_paths(struct builder *builder)
{
	struct pm_rows *rows = builder->rows;
	uint32_t end = 0;

	PM_TRY_ALLOC(rows->paths = calloc(builder->paths.count + 1, sizeof(*rows->paths)));
	pm_vector_each(row, &rows->list)
		row->first_path = end += row->path_count;
	pm_vector_each(loose, &builder->paths)
		rows->paths[--rows->list.items[loose->row].first_path] = loose->path;
	return NULL;
}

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

static int compare_positions(const void *left, const void *right)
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
		return compare_positions(left, right);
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
	qsort(places, count, sizeof(*places), compare_positions);
	qsort_r(ordered, count, sizeof(*ordered), compare_depths, (void *)view);
	for (size_t i = 0; i < count; i++)
		list[places[i].position] = ordered[i].row;
	return NULL;
}

static struct pm_error *sort_rows(struct pm_rows *rows)
{
	struct pm_row *list = rows->list.items;
	size_t count = rows->list.count;

	if (count)
		qsort_r(list, count, sizeof(*list), compare_rows, rows);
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

struct pm_error *pm_rows_build(struct pm_rows *rows)
{
	PM_AUTO(free_builder) struct builder builder = {.rows = rows};

	for (size_t member = 0; member < rows->member_count; member++)
		for (size_t i = 0; i < rows->members[member].stacks.count; i++)
			PM_TRY(add_stack(&builder, member, i));
	PM_TRY(gather_paths(&builder));
	return sort_rows(rows);
}

void pm_rows_free(struct pm_rows *rows)
{
	pm_vector_free(&rows->list);
	pm_vector_free(&rows->sums);
	pm_vector_free(&rows->frames);
	free(rows->paths);
}
