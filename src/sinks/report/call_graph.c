#include "sinks/report/call_graph.h"

#include "base/escape.h"
#include "base/number.h"

#define MARGIN "            "
#define INDENT "          "

typedef struct pm_branch_of_graph branch;

static const struct pm_graph_options *options_of(const struct pm_graph_printer *printer)
{
	return &printer->rows->view->options->graph;
}

static uint32_t next_place(const struct pm_graph_printer *printer, const struct pm_path *path)
{
	return printer->rows->frames[path->next];
}

static void add_path(const struct pm_graph_printer *printer, branch *sum,
		     const struct pm_path *path)
{
	const struct pm_report_stack *stack = &printer->rows->members->stacks.items[path->stack];

	sum->weight += stack->weight;
	sum->samples += stack->samples;
	sum->path_count++;
}

static int compare_places(const void *left, const void *right)
{
	const struct pm_profile_location *a = ((const branch *)left)->place->location;
	const struct pm_profile_location *b = ((const branch *)right)->place->location;

	if (a->module != b->module)
		return PM_COMPARE(a->module, b->module);
	if (a->offset != b->offset)
		return PM_COMPARE(b->offset, a->offset);
	return PM_COMPARE(((const branch *)left)->place, ((const branch *)right)->place);
}

static int compare_branches(const void *left, const void *right)
{
	int order = PM_COMPARE(((const branch *)right)->weight, ((const branch *)left)->weight);

	return order ? order : compare_places(left, right);
}

/* Pushes a branch for each next frame, and sums the paths that have none in `ended`. */
static struct pm_error *count_branches(struct pm_graph_printer *printer, const branch *node,
				       branch *ended)
{
	for (const struct pm_path *path = node->paths; path < node->paths + node->path_count;
	     path++) {
		if (path->next == path->end) {
			add_path(printer, ended, path);
			continue;
		}

		uint32_t place = next_place(printer, path);
		union pm_table_value *known = pm_table_find(&printer->branch_by_place, place);

		if (!known) {
			branch fresh = {.place = &printer->rows->view->places.items[place],
					.depth = node->depth};

			known = pm_table_add(&printer->branch_by_place, place);
			PM_TRY_ALLOC(known && pm_vector_push(&printer->branches, fresh));
			known->number = printer->branches.count - 1;
		}
		add_path(printer, &printer->branches.items[known->number], path);
	}
	return NULL;
}

/* Rearranges the node's paths so that those that have ended come first, then each branch's. */
static struct pm_error *move_paths(struct pm_graph_printer *printer, const branch *node,
				   size_t first, branch *ended)
{
	branch *branches = printer->branches.items;
	struct pm_path *end = ended->paths = node->paths + ended->path_count;

	PM_TRY_ALLOC(pm_vector_reserve(&printer->moved_paths, node->path_count));
	memcpy(printer->moved_paths.items, node->paths, node->path_count * sizeof(*node->paths));
	for (size_t i = first; i < printer->branches.count; i++)
		branches[i].paths = end += branches[i].path_count;
	for (size_t i = 0; i < node->path_count; i++) {
		const struct pm_path *path = &printer->moved_paths.items[i];
		branch *owner = path->next == path->end
					? ended
					: &branches[pm_table_find(&printer->branch_by_place,
								  next_place(printer, path))
							    ->number];

		*--owner->paths = *path;
	}
	return NULL;
}

static double least_of(const struct pm_graph_printer *printer, uint64_t whole)
{
	return (double)whole * (options_of(printer)->least_percent / 100);
}

/* As in perf, the absolute threshold is rounded down, unlike the fractal one. */
static bool reaches(uint64_t weight, double least)
{
	return (double)weight + 1 > least;
}

/* Pushes the branches of a node that reach the threshold, heaviest first. */
static struct pm_error *split(struct pm_graph_printer *printer, const branch *node, branch *ended)
{
	const struct pm_graph_options *options = options_of(printer);
	size_t first = printer->branches.count, kept = first;

	*ended = (branch){.depth = node->depth, .place = node->place};
	PM_TRY(count_branches(printer, node, ended));
	PM_TRY(move_paths(printer, node, first, ended));

	bool is_fractal = options->style == PM_GRAPH_FRACTAL;
	double least =
		least_of(printer, is_fractal ? node->weight - ended->weight : printer->total);
	branch *branches = printer->branches.items;

	for (size_t i = first; i < printer->branches.count; i++) {
		pm_table_remove(&printer->branch_by_place,
				branches[i].place - printer->rows->view->places.items);
		if (is_fractal ? (double)branches[i].weight >= least
			       : reaches(branches[i].weight, least))
			branches[kept++] = branches[i];
	}
	printer->branches.count = kept;
	if (kept > first + 1)
		qsort(branches + first, kept - first, sizeof(*branches), compare_branches);
	return NULL;
}

/* Moves the paths past the frames that they all have next, and gives those frames. */
static const uint32_t *pass_shared_frames(const struct pm_graph_printer *printer, branch *node,
					  size_t *count)
{
	const uint32_t *frames = printer->rows->frames;
	const uint32_t *shared = frames + node->paths->next;
	size_t length = node->paths->end - node->paths->next;

	for (size_t i = 1; i < node->path_count && length > 1; i++) {
		const struct pm_path *path = &node->paths[i];
		size_t limit = PM_MIN(length, path->end - path->next);

		for (length = 1; length < limit && frames[path->next + length] == shared[length];)
			length++;
	}
	for (size_t i = 0; i < node->path_count; i++)
		node->paths[i].next += length;
	node->depth += length;
	*count = length;
	return shared;
}

static void put_frame(struct pm_graph_printer *printer, uint32_t index)
{
	const struct pm_place_in_code *place = &printer->rows->view->places.items[index];
	struct pm_buffer *out = printer->part->text;

	if (!place->function->name) {
		pm_buffer_text(out, place->shown_address ? "0x" : "");
		pm_buffer_hex(out, place->shown_address, 0, ' ');
		return;
	}
	pm_buffer_escaped(out, pm_bytes_of(place->function->name));
	if (options_of(printer)->by_line && place->frame.file) {
		pm_buffer_char(out, ' ');
		pm_put_source_line(&place->frame, out);
	}
	if (place->function->is_inlined)
		pm_buffer_text(out, " (inlined)");
}

static void put_value(struct pm_graph_printer *printer, const branch *node, uint64_t whole)
{
	enum pm_graph_value value = options_of(printer)->value;

	if (value == PM_GRAPH_PERCENT)
		pm_put_percent(pm_percent(node->weight, whole), 0, printer->part->text);
	else
		pm_buffer_decimal(printer->part->text,
				  value == PM_GRAPH_PERIOD ? node->weight : node->samples, 0, ' ');
}

static void put_margin(struct pm_graph_printer *printer, const char *then)
{
	pm_buffer_text(printer->part->text, pm_buffer_string(&printer->margin));
	pm_buffer_text(printer->part->text, then);
}

static struct pm_error *end_line(struct pm_graph_printer *printer)
{
	pm_buffer_char(printer->part->text, '\n');
	return pm_text_part_spill(printer->part);
}

static void put_branch_start(struct pm_graph_printer *printer, const branch *node, uint64_t whole,
			     bool is_last)
{
	put_margin(printer, is_last ? " --" : "|--");
	put_value(printer, node, whole);
	pm_buffer_text(printer->part->text, "--");
}

static struct pm_error *put_branches(struct pm_graph_printer *printer, size_t first,
				     const branch *whole);

/* What goes on from a node whose own frames are printed. */
static struct pm_error *put_rest(struct pm_graph_printer *printer, const branch *node)
{
	size_t first = printer->branches.count;
	branch ended;

	PM_TRY(split(printer, node, &ended));

	branch going_on = {.weight = node->weight - ended.weight,
			   .samples = node->samples - ended.samples};

	return put_branches(printer, first, &going_on);
}

static struct pm_error *put_branch(struct pm_graph_printer *printer, branch node, uint64_t whole,
				   bool is_last)
{
	size_t margin = printer->margin.size, count;
	const uint32_t *frames = pass_shared_frames(printer, &node, &count);

	put_margin(printer, "|" INDENT "\n");
	put_branch_start(printer, &node, whole, is_last);
	pm_buffer_text(&printer->margin, is_last ? " " INDENT : "|" INDENT);
	PM_TRY(pm_buffer_check(&printer->margin));
	for (size_t i = 0; i < count; i++) {
		if (i)
			put_margin(printer, "");
		put_frame(printer, frames[i]);
		PM_TRY(end_line(printer));
	}
	PM_TRY(put_rest(printer, &node));
	printer->margin.size = margin;
	return NULL;
}

/* Prints and pops the branches from `first` on, which are parts of `whole`. */
static struct pm_error *put_branches(struct pm_graph_printer *printer, size_t first,
				     const branch *whole)
{
	const struct pm_graph_options *options = options_of(printer);
	bool is_fractal = options->style == PM_GRAPH_FRACTAL;
	size_t count = printer->branches.count - first;
	branch left = *whole;

	for (size_t i = 0; i < count && (!options->branch_limit || i < options->branch_limit);
	     i++) {
		branch node = printer->branches.items[first + i];

		left.weight -= node.weight;
		left.samples -= node.samples;
		PM_TRY(put_branch(printer, node, is_fractal ? whole->weight : printer->total,
				  i + 1 == count && !(is_fractal && left.weight)));
	}
	printer->branches.count = first;
	if (!is_fractal || !left.weight || left.weight == whole->weight)
		return NULL;
	put_branch_start(printer, &left, whole->weight, true);
	pm_buffer_text(printer->part->text, "[...]");
	return end_line(printer);
}

/* The frames that all of a row's paths start with need no percentage. */
static struct pm_error *put_trunk(struct pm_graph_printer *printer, branch trunk)
{
	const struct pm_report_options *options = printer->rows->view->options;
	size_t count, printed = 0;
	const uint32_t *frames = pass_shared_frames(printer, &trunk, &count);
	/* A row that starts with the symbol does not repeat it. */
	bool skips = options->keys.items[0] == PM_SORT_SYMBOL &&
		     printer->rows->view->places.items[*frames].function ==
			     pm_row_subject(printer->rows, printer->row).place->function;

	for (size_t i = skips; i < count; i++) {
		if (printed) {
			put_margin(printer, "");
		} else {
			put_margin(printer, "|\n" MARGIN "---");
			pm_buffer_text(&printer->margin, "   ");
		}
		put_frame(printer, frames[i]);
		PM_TRY(end_line(printer));
		if (++printed == options->graph.branch_limit)
			break;
	}

	size_t first = printer->branches.count;
	branch ended;

	PM_TRY(split(printer, &trunk, &ended));
	if (!printed && printer->branches.count == first)
		return NULL;
	PM_TRY(put_branches(printer, first, &trunk));
	return end_line(printer);
}

static struct pm_error *put_tree(struct pm_graph_printer *printer, const branch *root)
{
	branch ended;

	printer->margin.size = 0;
	pm_buffer_text(&printer->margin, MARGIN);
	PM_TRY(pm_buffer_check(&printer->margin));
	PM_TRY(split(printer, root, &ended));
	if (!printer->branches.count)
		return NULL;
	if (printer->branches.count == 1 && printer->branches.items->weight == root->weight)
		return put_trunk(printer, printer->branches.items[--printer->branches.count]);
	PM_TRY(put_branches(printer, 0, root));
	return end_line(printer);
}

/* Lists the distinct whole paths that reach the threshold. */
static struct pm_error *find_leaves(struct pm_graph_printer *printer, const branch *root)
{
	double least = least_of(printer, printer->total);
	branch node = *root, ended;
	size_t count;

	for (printer->leaves.count = 0;; pass_shared_frames(printer, &node, &count)) {
		PM_TRY(split(printer, &node, &ended));
		if (ended.path_count && reaches(ended.weight, least))
			PM_TRY_ALLOC(pm_vector_push(&printer->leaves, ended));
		if (!printer->branches.count)
			break;
		node = printer->branches.items[--printer->branches.count];
	}
	pm_vector_sort(&printer->leaves, compare_branches);
	return NULL;
}

static struct pm_error *put_leaves(struct pm_graph_printer *printer, const branch *root)
{
	const struct pm_graph_options *options = options_of(printer);
	bool is_flat = options->style == PM_GRAPH_FLAT;

	PM_TRY(find_leaves(printer, root));
	if (options->branch_limit)
		printer->leaves.count = PM_MIN(printer->leaves.count, options->branch_limit);
	pm_vector_each(leaf, &printer->leaves) {
		const uint32_t *frames = printer->rows->frames + leaf->paths->end - leaf->depth;

		pm_buffer_text(printer->part->text, is_flat ? " " INDENT : "");
		put_value(printer, leaf, printer->total);
		for (size_t i = 0; i < leaf->depth; i++) {
			pm_buffer_text(printer->part->text, is_flat ? "\n    " MARGIN
							    : i	    ? ";"
								    : " ");
			put_frame(printer, frames[i]);
		}
		pm_buffer_text(printer->part->text, is_flat ? "\n" : "");
		PM_TRY(end_line(printer));
	}
	return NULL;
}

/* Most rows are, and then so is each of their branches. */
static bool is_below_threshold(const struct pm_graph_printer *printer, const branch *root)
{
	return options_of(printer)->style != PM_GRAPH_FRACTAL &&
	       !reaches(root->weight, least_of(printer, printer->rows->members->weight));
}

struct pm_error *pm_graph_print(struct pm_graph_printer *printer, const struct pm_row *row)
{
	const struct pm_rows *rows = printer->rows;
	branch root = {.paths = rows->paths + row->first_path,
		       .path_count = row->path_count,
		       .weight = pm_row_sums(rows, row)->with_children};
	enum pm_graph_style style = options_of(printer)->style;

	if (!row->path_count || is_below_threshold(printer, &root))
		return NULL;
	for (size_t i = 0; i < root.path_count; i++)
		root.samples += rows->members->stacks.items[root.paths[i].stack].samples;
	printer->row = row;
	printer->total = rows->members->weight;
	return style == PM_GRAPH_FLAT || style == PM_GRAPH_FOLDED ? put_leaves(printer, &root)
								  : put_tree(printer, &root);
}

void pm_graph_printer_free(struct pm_graph_printer *printer)
{
	pm_table_free(&printer->branch_by_place);
	pm_vector_free(&printer->branches);
	pm_vector_free(&printer->moved_paths);
	pm_vector_free(&printer->leaves);
	pm_buffer_free(&printer->margin);
}
