#include "sinks/report/table.h"

#include "base/number.h"
#include "sinks/report/call_graph.h"

#define PERCENT_WIDTH 8
#define COUNT_WIDTH 12

enum figure {
	CHILDREN,
	SELF,
	SAMPLES,
	PERIOD,
	FIGURE_COUNT
};

struct table {
	struct pm_rows *rows;
	struct pm_buffer *text;
	enum figure figures[FIGURE_COUNT];
	size_t figure_count;
	struct pm_sort_keys keys;
	size_t widths[PM_SORT_KEY_COUNT];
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

static void lay_out(struct table *table)
{
	const struct pm_view *view = table->rows->view;
	const bool is_shown[] = {view->children, true, view->options->show_samples,
				 view->options->show_period};
	size_t start = table->text->size;

	for (enum figure figure = 0; figure < FIGURE_COUNT; figure++)
		if (is_shown[figure])
			table->figures[table->figure_count++] = figure;
	table->keys = pm_shown_keys(view->options);
	for (size_t i = 0; i < table->keys.count; i++) {
		const struct pm_column *column = &pm_columns[table->keys.items[i]];

		table->widths[i] = strlen(column->heading);
		pm_vector_each(row, &table->rows->list) {
			size_t width = column->put(pm_row_subject(table->rows, row), table->text);

			table->widths[i] = PM_MAX(table->widths[i], width);
			table->text->size = start;
		}
	}
}

static size_t figure_width(const struct table *table, enum figure figure)
{
	return table->rows->member_count * (figure <= SELF ? PERCENT_WIDTH : COUNT_WIDTH);
}

static void put_headings(struct table *table)
{
	const char *names[] = {"Children", table->rows->view->children ? "Self" : "Overhead",
			       "Samples", "Period"};
	struct pm_buffer *out = table->text;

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

static void put_figure(struct table *table, const struct pm_row *row, enum figure figure)
{
	const struct pm_rows *rows = table->rows;
	const struct pm_sums *sums = pm_row_sums(rows, row);

	pm_buffer_text(table->text, "  ");
	for (size_t i = 0; i < rows->member_count; i++) {
		const uint64_t values[] = {sums[i].with_children, sums[i].weight, sums[i].samples,
					   sums[i].weight};

		pm_buffer_char(table->text, ' ');
		if (figure > SELF)
			pm_buffer_decimal(table->text, values[figure], COUNT_WIDTH - 1, ' ');
		else if (!values[figure])
			pm_buffer_text(table->text, "  0.00%");
		else
			pm_buffer_printf(table->text, "%6.2f%%",
					 pm_percent(values[figure], rows->members[i].weight));
	}
}

static bool pads_at_end(enum pm_sort_key key)
{
	return key != PM_SORT_SYMBOL && key != PM_SORT_TRACE;
}

static void put_row(struct table *table, const struct pm_row *row)
{
	struct pm_buffer *out = table->text;

	for (size_t i = 0; i < table->figure_count; i++)
		put_figure(table, row, table->figures[i]);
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

struct pm_error *pm_table_print(struct pm_rows *rows, struct pm_listing *listing)
{
	PM_AUTO(pm_graph_printer_free)
	struct pm_graph_printer graphs = {.rows = rows, .listing = listing, .text = &listing->text};
	const struct pm_report_options *options = rows->view->options;
	struct table table = {.rows = rows, .text = &listing->text};

	lay_out(&table);
	if (!options->quiet)
		put_headings(&table);
	pm_vector_each(row, &rows->list) {
		if (pm_percent(pm_row_sums(rows, row)->with_children, rows->members->weight) <
		    options->least_percent)
			break;
		put_row(&table, row);
		PM_TRY(pm_graph_print(&graphs, row));
		PM_TRY(pm_listing_flush_if_full(listing));
	}
	return NULL;
}
