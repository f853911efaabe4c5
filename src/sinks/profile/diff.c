/* What changed between two inputs, function by function, as a table or as JSON. */
#include <inttypes.h>
#include <stdio.h>

#include "base/escape.h"
#include "sinks/profile/call_paths.h"

struct row {
	const struct pm_label *label;
	struct pm_path_weight self, inclusive;
	size_t counted_path; /* the last that was added, plus one: recursion counts once */
};

/* The comparison of one event at a time. */
struct table {
	const struct pm_summary *summary;
	struct pm_call_paths paths;
	const struct pm_profile_event *event;
	struct pm_path_weight total;
	PM_VECTOR(struct row) rows;
	struct pm_buffer out;
};

static void free_table(struct table *self)
{
	pm_call_paths_free(&self->paths);
	pm_vector_free(&self->rows);
	pm_buffer_free(&self->out);
}

static uint64_t distance(struct pm_path_weight cost)
{
	return PM_MAX(cost.sides[0], cost.sides[1]) - PM_MIN(cost.sides[0], cost.sides[1]);
}

static const char *sign(struct pm_path_weight cost, const char *plus)
{
	return cost.sides[1] < cost.sides[0] ? "-" : cost.sides[1] > cost.sides[0] ? plus : "";
}

static double percent(uint64_t part, uint64_t whole)
{
	return whole ? 100.0 * part / whole : 0;
}

static int compare_rows(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	if (distance(a->self) != distance(b->self))
		return PM_COMPARE(distance(b->self), distance(a->self));
	return PM_COMPARE(distance(b->inclusive), distance(a->inclusive))
		       ?: PM_COMPARE(a->label, b->label);
}

static void add_path(struct table *self, size_t index, struct pm_path_weight weight)
{
	const struct pm_call_path *path = &self->paths.paths.items[index];

	pm_path_weight_add(&self->total, weight);
	pm_path_weight_add(&self->rows.items[path->labels[path->depth - 1]].self, weight);
	for (size_t level = 0; level < path->depth; level++) {
		struct row *row = &self->rows.items[path->labels[level]];

		if (row->counted_path != index + 1)
			pm_path_weight_add(&row->inclusive, weight);
		row->counted_path = index + 1;
	}
}

static struct pm_error *fill(struct table *self, const struct pm_profile_event *event)
{
	PM_AUTO_FREE struct pm_path_weight *weights = pm_call_paths_weigh(
		&self->paths, self->summary, event - self->summary->profile->events.items);
	size_t kept = 0;

	self->event = event;
	PM_TRY_ALLOC(weights);
	self->total = (struct pm_path_weight){0};
	self->rows.count = 0;
	pm_vector_each(label, &self->paths.labels)
		PM_TRY_ALLOC(pm_vector_push(&self->rows, (struct row){.label = label}));
	for (size_t i = 0; i < self->paths.paths.count; i++) {
		if (weights[i].sides[0] || weights[i].sides[1])
			add_path(self, i, weights[i]);
	}
	pm_vector_each(row, &self->rows) {
		if (row->counted_path)
			self->rows.items[kept++] = *row;
	}
	self->rows.count = kept;
	pm_vector_sort(&self->rows, compare_rows);
	return NULL;
}

/* Time is shown in milliseconds, so that a column has one unit. */
static bool in_milliseconds(const struct table *self)
{
	return strcmp(pm_summary_unit(self->summary, self->event), "ns") == 0;
}

struct cell {
	char text[32];
};

static struct cell format_cost(const struct table *self, const char *prefix, uint64_t cost)
{
	struct cell cell;

	if (in_milliseconds(self))
		snprintf(cell.text, sizeof(cell.text), "%s%.2f", prefix, cost / 1e6);
	else
		snprintf(cell.text, sizeof(cell.text), "%s%" PRIu64, prefix, cost);
	return cell;
}

static void put_text_columns(struct table *self, struct pm_path_weight cost, int width)
{
	struct cell change = format_cost(self, sign(cost, "+"), distance(cost));

	pm_buffer_printf(&self->out, "%*s", width, change.text);
	for (size_t side = 0; side < 2; side++) {
		struct cell cell = format_cost(self, "", cost.sides[side]);

		pm_buffer_printf(&self->out, " %*s %5.1f%%", width, cell.text,
				 percent(cost.sides[side], self->total.sides[side]));
	}
	pm_buffer_text(&self->out, " | ");
}

static void put_text_totals(struct table *self, int width)
{
	const char *unit =
		in_milliseconds(self) ? "ms" : pm_summary_unit(self->summary, self->event);
	const char *change_sign = sign(self->total, "+");
	struct cell change = format_cost(self, change_sign, distance(self->total));
	struct pm_buffer *out = &self->out;

	pm_buffer_escaped(out, pm_bytes_of(self->event->name));
	pm_buffer_printf(out, ", in %s\n", unit);
	for (size_t side = 0; side < 2; side++) {
		struct cell total = format_cost(self, "", self->total.sides[side]);

		pm_buffer_printf(out, "%-6s %*s  ", side ? "after" : "before", width, total.text);
		pm_buffer_escaped(out, pm_bytes_of(self->summary->profile->inputs.items[side]));
		pm_buffer_char(out, '\n');
	}
	pm_buffer_printf(out, "change %*s", width, change.text);
	if (self->total.sides[0])
		pm_buffer_printf(out, "  %s%.1f%%", change_sign,
				 percent(distance(self->total), self->total.sides[0]));
	pm_buffer_text(out, "\n\n");
}

static void put_text_table(struct table *self, bool is_first)
{
	struct cell widest =
		format_cost(self, "+", PM_MAX(self->total.sides[0], self->total.sides[1]));
	int width = PM_MAX(strlen(widest.text), strlen("before"));
	struct pm_buffer *out = &self->out;

	pm_buffer_text(out, is_first ? "" : "\n");
	put_text_totals(self, width);
	pm_buffer_printf(out, "%-*s | %-*s |\n", 3 * width + 16, "Self", 3 * width + 16,
			 "Inclusive");
	for (size_t group = 0; group < 2; group++)
		pm_buffer_printf(out, "%*s %*s  share %*s  share | ", width, "change", width,
				 "before", width, "after");
	pm_buffer_text(out, "Function\n");
	pm_vector_each(row, &self->rows) {
		put_text_columns(self, row->self, width);
		put_text_columns(self, row->inclusive, width);
		pm_buffer_bytes(out, row->label->name);
		pm_buffer_text(out, row->label->kind == PM_LABEL_KERNEL ? " [kernel]\n" : "\n");
	}
}

/* Leaves the object open. */
static void put_json_cost(struct table *self, const char *key, struct pm_path_weight cost)
{
	pm_buffer_printf(&self->out,
			 ", \"%s\": {\"before\": %" PRIu64 ", \"after\": %" PRIu64
			 ", \"change\": %s%" PRIu64,
			 key, cost.sides[0], cost.sides[1], sign(cost, ""), distance(cost));
}

static void put_json_costs(struct table *self, const char *key, struct pm_path_weight cost)
{
	put_json_cost(self, key, cost);
	pm_buffer_printf(&self->out, ", \"before_percent\": %.4f, \"after_percent\": %.4f}",
			 percent(cost.sides[0], self->total.sides[0]),
			 percent(cost.sides[1], self->total.sides[1]));
}

static void put_json_table(struct table *self, bool is_first)
{
	struct pm_buffer *out = &self->out;

	pm_buffer_text(out, is_first ? "\n  {\"name\": " : ",\n  {\"name\": ");
	pm_buffer_json_string(out, pm_bytes_of(self->event->name));
	pm_buffer_printf(out, ", \"unit\": \"%s\"", pm_summary_unit(self->summary, self->event));
	put_json_cost(self, "total", self->total);
	pm_buffer_text(out, "}, \"functions\": [");
	pm_vector_each(row, &self->rows) {
		pm_buffer_text(out, row == self->rows.items ? "\n    {\"name\": "
							    : ",\n    {\"name\": ");
		pm_buffer_json_string(out, row->label->name);
		pm_buffer_text(out, ", \"module\": ");
		pm_buffer_json_string(out, pm_bytes_of(row->label->module ?: ""));
		put_json_costs(self, "self", row->self);
		put_json_costs(self, "inclusive", row->inclusive);
		pm_buffer_char(out, '}');
	}
	pm_buffer_text(out, "\n  ]}");
}

static struct pm_error *put_tables(struct table *self, void (*put_table)(struct table *, bool))
{
	PM_TRY(pm_call_paths_build(self->summary->profile, PM_PATHS_COMPARABLE, &self->paths));
	pm_vector_each(event, &self->summary->profile->events) {
		bool is_first = !self->event;

		if (pm_summary_shows_event(self->summary, event)) {
			PM_TRY(fill(self, event));
			put_table(self, is_first);
		} else if (event->samples) {
			pm_warn(self->summary->monitor,
				"%s is left out, since only one input has it", event->name);
		}
	}
	return NULL;
}

static struct pm_error *write_text(const struct pm_summary *summary, struct pm_output *output)
{
	PM_AUTO(free_table) struct table self = {.summary = summary};

	PM_TRY(put_tables(&self, put_text_table));
	return pm_output_drain(output, &self.out);
}

static struct pm_error *write_json(const struct pm_summary *summary, struct pm_output *output)
{
	PM_AUTO(free_table) struct table self = {.summary = summary};

	pm_buffer_text(&self.out, "{\"before\": ");
	pm_buffer_json_string(&self.out, pm_bytes_of(summary->profile->inputs.items[0]));
	pm_buffer_text(&self.out, ", \"after\": ");
	pm_buffer_json_string(&self.out, pm_bytes_of(summary->profile->inputs.items[1]));
	pm_buffer_text(&self.out, ", \"events\": [");
	PM_TRY(put_tables(&self, put_json_table));
	pm_buffer_text(&self.out, "\n]}\n");
	return pm_output_drain(output, &self.out);
}

const struct pm_summary_format pm_diff_text_format = {
	.details = PM_PROFILE_FOR_COMPARISON,
	.write = write_text,
};

const struct pm_summary_format pm_diff_json_format = {
	.details = PM_PROFILE_FOR_COMPARISON,
	.write = write_json,
};
