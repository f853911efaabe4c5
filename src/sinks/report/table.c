#include "sinks/report/table.h"

#include <stdatomic.h>

#include "base/number.h"
#include "sinks/report/call_graph.h"

#define PERCENT_WIDTH 8
#define COUNT_WIDTH 12

/* A thread takes rows of about this cost at a time. Each path in a row's call graph costs 1. */
#define COST_OF_PART 8192
#define COST_OF_ROW 8

enum figure {
	CHILDREN,
	SELF,
	SAMPLES,
	PERIOD,
	FIGURE_COUNT
};

struct table {
	struct pm_rows *rows;
	enum figure figures[FIGURE_COUNT];
	size_t figure_count;
	struct pm_sort_keys keys;
	atomic_size_t widths[PM_SORT_KEY_COUNT];
	PM_VECTOR(size_t) part_ends; /* in the list of rows */
};

const struct pm_atom *pm_only_value(const struct pm_report_options *options, enum pm_sort_key key)
{
	const struct pm_interner *values = key == PM_SORT_COMM	   ? &options->tasks.comms
					   : key == PM_SORT_DSO	   ? &options->modules
					   : key == PM_SORT_SYMBOL ? &options->symbols
								   : NULL;

	return values && values->atoms.count == 1 ? values->atoms.items[0] : NULL;
}

struct pm_sort_keys pm_shown_keys(const struct pm_report_options *options)
{
	struct pm_sort_keys shown = {0};

	for (size_t i = 0; i < options->keys.count; i++)
		if (!pm_only_value(options, options->keys.items[i]))
			shown.items[shown.count++] = options->keys.items[i];
	return shown.count ? shown : options->keys;
}

static struct pm_error *widen_columns(void *context, struct pm_part part)
{
	PM_AUTO(pm_buffer_free) struct pm_buffer text = {0};
	struct table *table = context;

	for (size_t i = 0; i < table->keys.count; i++) {
		const struct pm_column *column = &pm_columns[table->keys.items[i]];
		size_t widest = 0, known = table->widths[i];

		for (size_t row = part.start; row < part.end; row++) {
			size_t width = column->put(
				pm_row_subject(table->rows, &table->rows->list.items[row]), &text);

			widest = PM_MAX(widest, width);
			text.size = 0;
		}
		while (widest > known &&
		       !atomic_compare_exchange_weak(&table->widths[i], &known, widest))
			continue;
	}
	return pm_buffer_check(&text);
}

static struct pm_error *lay_out(struct table *table)
{
	const struct pm_view *view = table->rows->view;
	const bool is_shown[] = {view->children, true, view->options->show_samples,
				 view->options->show_period};

	for (enum figure figure = 0; figure < FIGURE_COUNT; figure++)
		if (is_shown[figure])
			table->figures[table->figure_count++] = figure;
	table->keys = pm_shown_keys(view->options);
	for (size_t i = 0; i < table->keys.count; i++)
		table->widths[i] = strlen(pm_columns[table->keys.items[i]].heading);
	return pm_parallel_for(view->profile->pool, table->rows->list.count, PM_LIGHT_PART,
			       widen_columns, table);
}

static size_t figure_width(const struct table *table, enum figure figure)
{
	return table->rows->member_count * (figure <= SELF ? PERCENT_WIDTH : COUNT_WIDTH);
}

static void put_headings(const struct table *table, struct pm_buffer *out)
{
	const char *names[] = {"Children", table->rows->view->children ? "Self" : "Overhead",
			       "Samples", "Period"};

	for (size_t i = 0; i < table->figure_count; i++)
		pm_buffer_printf(out, "%s %*s", i ? " " : "#",
				 (int)figure_width(table, table->figures[i]),
				 names[table->figures[i]]);
	for (size_t i = 0; i < table->keys.count; i++)
		pm_buffer_printf(out, "  %-*s", (int)table->widths[i],
				 pm_columns[table->keys.items[i]].heading);
	for (size_t i = 0; i < table->figure_count; i++) {
		pm_buffer_text(out, i ? "  " : "\n# ");
		pm_buffer_fill(out, '.', figure_width(table, table->figures[i]));
	}
	for (size_t i = 0; i < table->keys.count; i++) {
		pm_buffer_text(out, "  ");
		pm_buffer_fill(out, '.', table->widths[i]);
	}
	pm_buffer_text(out, "\n#\n");
}

static void put_figure(const struct table *table, const struct pm_row *row, enum figure figure,
		       struct pm_buffer *out)
{
	const struct pm_rows *rows = table->rows;
	const struct pm_sums *sums = pm_row_sums(rows, row);

	pm_buffer_text(out, "  ");
	for (size_t i = 0; i < rows->member_count; i++) {
		const uint64_t values[] = {sums[i].with_children, sums[i].weight, sums[i].samples,
					   sums[i].weight};

		pm_buffer_char(out, ' ');
		if (figure > SELF)
			pm_buffer_decimal(out, values[figure], COUNT_WIDTH - 1, ' ');
		else
			pm_put_percent(pm_percent(values[figure], rows->members[i].weight),
				       PERCENT_WIDTH - 1, out);
	}
}

static bool pads_at_end(enum pm_sort_key key)
{
	return key != PM_SORT_SYMBOL && key != PM_SORT_TRACE;
}

static void put_row(const struct table *table, const struct pm_row *row, struct pm_buffer *out)
{
	for (size_t i = 0; i < table->figure_count; i++)
		put_figure(table, row, table->figures[i], out);
	for (size_t i = 0; i < table->keys.count; i++) {
		enum pm_sort_key key = table->keys.items[i];

		pm_buffer_text(out, "  ");

		size_t end = out->size + table->widths[i];

		pm_columns[key].put(pm_row_subject(table->rows, row), out);
		if (out->size < end && (i + 1 < table->keys.count || pads_at_end(key)))
			pm_buffer_fill(out, ' ', end - out->size);
	}
	pm_buffer_char(out, '\n');
}

/* Leaves out the rows below the limit. */
static struct pm_error *divide_rows(struct table *table)
{
	const struct pm_rows *rows = table->rows;
	size_t end = 0, cost = 0;

	for (; end < rows->list.count; end++) {
		const struct pm_row *row = &rows->list.items[end];

		if (pm_percent(pm_row_sums(rows, row)->with_children, rows->members->weight) <
		    rows->view->options->least_percent)
			break;
		if (cost >= COST_OF_PART) {
			PM_TRY_ALLOC(pm_vector_push(&table->part_ends, end));
			cost = 0;
		}
		cost += COST_OF_ROW + row->path_count;
	}
	PM_TRY_ALLOC(pm_vector_push(&table->part_ends, end));
	return NULL;
}

static struct pm_error *put_rows(void *context, struct pm_text_part *part)
{
	const struct table *table = context;
	PM_AUTO(pm_graph_printer_free)
	struct pm_graph_printer graphs = {.rows = table->rows, .part = part};
	const size_t *end = &table->part_ends.items[part->items.start];

	for (size_t i = part->items.start ? end[-1] : 0; i < *end; i++) {
		put_row(table, &table->rows->list.items[i], part->text);
		PM_TRY(pm_graph_print(&graphs, &table->rows->list.items[i]));
		PM_TRY(pm_text_part_spill(part));
	}
	return NULL;
}

static void free_table(struct table *table)
{
	pm_vector_free(&table->part_ends);
}

struct pm_error *pm_table_print(struct pm_rows *rows, struct pm_listing *listing)
{
	PM_AUTO(free_table) struct table table = {.rows = rows};

	PM_TRY(lay_out(&table));
	PM_TRY(divide_rows(&table));
	if (!rows->view->options->quiet)
		put_headings(&table, &listing->text);
	PM_TRY(pm_listing_flush(listing));
	return pm_parallel_text_write(&(struct pm_parallel_text){
		rows->view->profile->pool, listing->output, listing->monitor, table.part_ends.count,
		1, put_rows, &table});
}
