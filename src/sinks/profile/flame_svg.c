/* A flame graph as a still picture. It has no script, so it shows wherever an image does. */
#include <inttypes.h>
#include <math.h>

#include "base/escape.h"
#include "sinks/profile/call_paths.h"

#define WIDTH 1200
#define MARGIN 10
#define HEADING_HEIGHT 52
#define ROW_HEIGHT 18
#define CHARACTER_WIDTH 7.25 /* of a 12-pixel monospace font */
#define NARROWEST 0.5

struct box {
	const struct pm_label *label;
	uint32_t level;
	struct pm_path_weight start, size;
};

struct picture {
	const struct pm_summary *summary;
	const struct pm_profile_event *event;
	struct pm_call_paths paths;
	struct pm_path_weight total;
	unsigned side; /* that gives the widths */
	uint32_t levels;
	PM_VECTOR(struct box) open; /* from the root to the path at hand */
	PM_VECTOR(struct box) boxes;
	struct pm_buffer out;
};

static void free_picture(struct picture *self)
{
	pm_call_paths_free(&self->paths);
	pm_vector_free(&self->open);
	pm_vector_free(&self->boxes);
	pm_buffer_free(&self->out);
}

/* It is never over 1, even if damaged periods have made the total wrap. */
static double share(const struct picture *self, struct pm_path_weight weight)
{
	uint64_t part = weight.sides[self->side];

	return part ? (double)part / PM_MAX(self->total.sides[self->side], part) : 0;
}

static double pixels(const struct picture *self, struct pm_path_weight weight)
{
	return share(self, weight) * (WIDTH - 2 * MARGIN);
}

static struct pm_error *close_boxes(struct picture *self, size_t keep, struct pm_path_weight end)
{
	while (self->open.count > keep) {
		struct box box = self->open.items[--self->open.count];

		for (size_t side = 0; side < 2; side++)
			box.size.sides[side] = end.sides[side] - box.start.sides[side];
		if (pixels(self, box.size) < NARROWEST)
			continue;
		self->levels = PM_MAX(self->levels, box.level + 1);
		PM_TRY_ALLOC(pm_vector_push(&self->boxes, box));
	}
	return NULL;
}

static struct pm_error *lay_out(struct picture *self, const struct pm_path_weight *weights)
{
	static const struct pm_label root = {.name = {(const uint8_t *)"all", 3}};
	struct pm_path_weight position = {0};

	for (size_t i = 0; i < self->paths.paths.count; i++)
		pm_path_weight_add(&self->total, weights[i]);
	self->side = self->total.sides[1] != 0;
	PM_TRY_ALLOC(pm_vector_push(&self->open, (struct box){.label = &root}));
	for (size_t i = 0; i < self->paths.paths.count; i++) {
		const struct pm_call_path *path = &self->paths.paths.items[i];

		PM_TRY(close_boxes(self, 1 + path->shared, position));
		for (uint32_t level = path->shared; level < path->depth; level++) {
			struct box box = {.label = &self->paths.labels.items[path->labels[level]],
					  .level = level + 1,
					  .start = position};

			PM_TRY_ALLOC(pm_vector_push(&self->open, box));
		}
		pm_path_weight_add(&position, weights[i]);
	}
	return close_boxes(self, 0, position);
}

/* Appends escaped text as XML, with an ellipsis as the last character if it has too many. */
static void put_text(struct pm_buffer *out, struct pm_bytes text, size_t most_characters)
{
	for (size_t i = 0, characters = 0, length; i < text.size; i += length) {
		length = pm_printable_length((struct pm_bytes){text.data + i, text.size - i}) ?: 1;
		/* The scripts from U+3000 up are mostly twice as wide. */
		characters += text.data[i] >= 0xe3 ? 2 : 1;
		if (characters >= most_characters && i + length < text.size) {
			pm_buffer_text(out, "&#8230;");
			return;
		}
		if (strchr("&<>", text.data[i]))
			pm_buffer_printf(out, "&#%d;", text.data[i]);
		else
			pm_buffer_append(out, text.data + i, length);
	}
}

static void put_raw_text(struct pm_buffer *out, const char *text)
{
	PM_AUTO(pm_buffer_free) struct pm_buffer escaped = {0};

	pm_buffer_escaped(&escaped, pm_bytes_of(text));
	put_text(out, pm_buffer_view(&escaped), SIZE_MAX);
	out->failed |= escaped.failed;
}

static void put_weight(struct picture *self, struct pm_path_weight weight)
{
	const char *unit = pm_summary_unit(self->summary, self->event);

	for (size_t side = 0; side < (self->summary->compares ? 2 : 1); side++) {
		pm_buffer_text(&self->out, side ? " to " : "");
		if (strcmp(unit, "ns") == 0)
			pm_buffer_printf(&self->out, "%.2f ms", weight.sides[side] / 1e6);
		else
			pm_buffer_printf(&self->out, "%" PRIu64 " %s", weight.sides[side], unit);
	}
}

static void put_colour(struct picture *self, const struct box *box)
{
	static const unsigned hues[] = {[PM_LABEL_PROGRAM] = 12,
					[PM_LABEL_LIBRARY] = 38,
					[PM_LABEL_KERNEL] = 196,
					[PM_LABEL_JIT] = 110};
	unsigned variety = pm_hash_bytes(0, box->label->name) % 16;

	if (self->summary->compares) {
		double before = box->size.sides[0], after = box->size.sides[1];
		double change = (after - before) / PM_MAX(before, after);

		pm_buffer_printf(&self->out, "hsl(%d,%.0f%%,%.0f%%)", change > 0 ? 6 : 212,
				 PM_MIN(fabs(change) * 400, 85), 88 - fabs(change) * 26);
	} else if (box->label->kind == PM_LABEL_OTHER) {
		pm_buffer_text(&self->out, "hsl(220,8%,82%)");
	} else {
		pm_buffer_printf(&self->out, "hsl(%u,%u%%,%u%%)", hues[box->label->kind] + variety,
				 box->label->kind < PM_LABEL_KERNEL ? 88 : 56,
				 box->label->is_inlined ? 80 : 68);
	}
}

static void put_box(struct picture *self, const struct box *box)
{
	double x = MARGIN + pixels(self, box->start), width = pixels(self, box->size);
	unsigned y = HEADING_HEIGHT + (self->levels - 1 - box->level) * ROW_HEIGHT;
	size_t characters = PM_MAX(width - 6, 0) / CHARACTER_WIDTH;
	struct pm_buffer *out = &self->out;

	pm_buffer_text(out, "<g><title>");
	put_text(out, box->label->name, SIZE_MAX);
	pm_buffer_text(out, " (");
	put_weight(self, box->size);
	pm_buffer_printf(out, ", %.2f%%)</title>", 100 * share(self, box->size));
	pm_buffer_printf(out, "<rect x=\"%.1f\" y=\"%u\" width=\"%.1f\" height=\"%d\" fill=\"", x,
			 y, width > 2 ? width - 1 : width, ROW_HEIGHT - 1);
	put_colour(self, box);
	pm_buffer_text(out, "\" rx=\"2\"/>");
	if (characters >= 3) {
		pm_buffer_printf(out, "<text x=\"%.1f\" y=\"%u\">", x + 3, y + ROW_HEIGHT - 5);
		put_text(out, box->label->name, characters);
		pm_buffer_text(out, "</text>");
	}
	pm_buffer_text(out, "</g>\n");
}

static void put_heading(struct picture *self)
{
	unsigned height = HEADING_HEIGHT + self->levels * ROW_HEIGHT + MARGIN;
	PM_AUTO(pm_buffer_free) struct pm_buffer title = {0};
	struct pm_buffer *out = &self->out;

	pm_buffer_printf(out,
			 "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\" "
			 "viewBox=\"0 0 %d %u\" font-size=\"12\" fill=\"#1b1f24\" "
			 "font-family=\"Menlo,Consolas,'DejaVu Sans Mono',monospace\">\n"
			 "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n"
			 "<text x=\"%d\" y=\"22\" font-size=\"15\" font-weight=\"bold\">",
			 WIDTH, height, WIDTH, height, MARGIN);
	pm_summary_title(self->summary, &title);
	put_raw_text(out, pm_buffer_string(&title));
	pm_buffer_printf(out, "</text>\n<text x=\"%d\" y=\"40\" fill=\"#59636e\">", MARGIN);
	put_raw_text(out, self->event->name);
	pm_buffer_text(out, ": ");
	put_weight(self, self->total);
	if (self->summary->compares)
		pm_buffer_printf(out, ". Widths are from %s; red grew and blue shrank.",
				 self->side ? "after" : "before");
	pm_buffer_text(out, "</text>\n");
}

static struct pm_error *write_svg(const struct pm_summary *summary, struct pm_output *output)
{
	uint32_t event = pm_summary_choose_event(summary, output);
	PM_AUTO(free_picture) struct picture self = {.summary = summary};

	self.event = &summary->profile->events.items[event];
	PM_TRY(pm_call_paths_build(summary->profile,
				   summary->compares ? PM_PATHS_COMPARABLE : PM_PATHS_BY_MODULE,
				   &self.paths));
	PM_AUTO_FREE struct pm_path_weight *weights =
		pm_call_paths_weigh(&self.paths, summary, event);
	PM_TRY_ALLOC(weights);
	PM_TRY(lay_out(&self, weights));

	put_heading(&self);
	pm_vector_each(box, &self.boxes) {
		put_box(&self, box);
		PM_TRY(pm_summary_spill(output, &self.out));
	}
	pm_buffer_text(&self.out, "</svg>\n");
	return pm_output_drain(output, &self.out);
}

const struct pm_summary_format pm_flame_svg_format = {
	.details = PM_PROFILE_CALLERS | PM_PROFILE_COMMS | PM_PROFILE_INLINES,
	.holds_one_event = true,
	.write = write_svg,
};
