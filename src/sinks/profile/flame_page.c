/* The flame graph page. This writes the JSON that page/profile.js describes and reads. */
#include "sinks/profile/flame_page.h"

#include "base/escape.h"
#include "base/number.h"
#include "base/parallel_text.h"
#include "sinks/profile/call_paths.h"

/* The weight of one path in one event and thread. */
struct entry {
	uint32_t path, event, thread;
	uint64_t weight;
};

#define ITEMS_IN_PART 1024

struct page {
	const struct pm_summary *summary;
	struct pm_output *output;
	struct pm_call_paths paths;
	struct pm_distinct stacks; /* by their entries */
	struct entry *entries;
	struct pm_buffer out;
};

static void free_page(struct page *self)
{
	pm_call_paths_free(&self->paths);
	pm_distinct_free(&self->stacks);
	free(self->entries);
	pm_buffer_free(&self->out);
}

/* Every value is followed by a comma, and closing a list takes the last one back. */
static void put_number(struct pm_buffer *out, uint64_t number)
{
	pm_buffer_decimal(out, number, 0, ' ');
	pm_buffer_char(out, ',');
}

static void close_list(struct pm_buffer *out)
{
	if (out->size && out->data[out->size - 1] == ',')
		out->size--;
	pm_buffer_text(out, "],");
}

/* A "<" could end the script element that holds the JSON, so none is written. */
static void put_string(struct pm_buffer *out, struct pm_bytes text)
{
	PM_AUTO(pm_buffer_free) struct pm_buffer escaped = {0};
	PM_AUTO(pm_buffer_free) struct pm_buffer quoted = {0};

	pm_buffer_escaped(&escaped, text);
	pm_buffer_json_string(&quoted, pm_buffer_view(&escaped));
	for (struct pm_cursor rest = pm_cursor_over(pm_buffer_view(&quoted), false);
	     pm_cursor_left(&rest);) {
		const uint8_t *bracket = memchr(rest.at, '<', pm_cursor_left(&rest));

		pm_buffer_bytes(out, pm_cursor_bytes(&rest, (bracket ?: rest.end) - rest.at));
		if (pm_cursor_u8(&rest))
			pm_buffer_text(out, "\\u003c");
	}
	pm_buffer_char(out, ',');
	out->failed |= escaped.failed || quoted.failed;
}

static void put_heading(const struct pm_summary *summary, struct pm_buffer *out)
{
	PM_AUTO(pm_buffer_free) struct pm_buffer title = {0};

	pm_summary_title(summary, &title);
	pm_buffer_text(out, "\"title\":");
	put_string(out, pm_buffer_view(&title));
	pm_buffer_text(out, "\"compares\":");
	put_number(out, summary->compares);

	pm_buffer_text(out, "\n\"events\":[");
	pm_vector_each(event, &summary->profile->events) {
		pm_buffer_char(out, '[');
		put_string(out, pm_bytes_of(event->name));
		put_string(out, pm_bytes_of(pm_summary_unit(summary, event)));
		put_number(out, pm_summary_shows_event(summary, event) ? event->samples : 0);
		close_list(out);
	}
	close_list(out);

	pm_buffer_text(out, "\n\"threads\":[");
	pm_vector_each(thread, &summary->profile->threads) {
		pm_buffer_printf(out, "[%d,%d,%d,", thread->pid, thread->tid, thread->input);
		put_string(out, pm_bytes_of(thread->comm));
		close_list(out);
	}
	close_list(out);
}

static void put_label(const struct page *self, size_t index, struct pm_buffer *out)
{
	const struct pm_label *label = &self->paths.labels.items[index];

	pm_buffer_char(out, '[');
	put_string(out, label->name);
	put_string(out, pm_bytes_of(label->module ?: ""));
	put_number(out, label->kind);
	put_number(out, label->is_inlined);
	close_list(out);
}

static void put_path(const struct page *self, size_t index, struct pm_buffer *out)
{
	const struct pm_call_path *path = &self->paths.paths.items[index];

	put_number(out, path->shared);
	put_number(out, path->depth - path->shared);
	for (size_t level = path->shared; level < path->depth; level++)
		put_number(out, path->labels[level]);
}

static void put_entry(const struct page *self, size_t index, struct pm_buffer *out)
{
	const struct entry *entry = &self->entries[index];

	put_number(out, entry->path - (index ? entry[-1].path : 0));
	put_number(out, entry->event);
	put_number(out, entry->thread);
	put_number(out, entry->weight);
}

/* A long list, which is never empty. */
struct list {
	const struct page *page;
	size_t count;
	void (*put_item)(const struct page *self, size_t index, struct pm_buffer *out);
};

static struct pm_error *put_items(void *context, struct pm_text_part *part)
{
	const struct list *list = context;

	for (size_t i = part->items.start; i < part->items.end; i++) {
		PM_TRY(pm_text_part_spill(part));
		list->put_item(list->page, i, part->text);
	}
	if (part->items.end == list->count)
		close_list(part->text);
	return NULL;
}

static struct pm_error *write_list(struct page *self, const char *key, struct list list)
{
	pm_buffer_printf(&self->out, "\n\"%s\":[", key);
	PM_TRY(pm_output_drain(self->output, &self->out));
	return pm_parallel_text_write(&(struct pm_parallel_text){
		self->summary->profile->pool, self->output, self->summary->monitor, list.count,
		ITEMS_IN_PART, put_items, &list});
}

static struct pm_bytes entry_key(const void *context, size_t item, struct pm_key_room *room)
{
	const struct page *self = context;
	const struct pm_profile_stack *stack = &self->summary->profile->stacks.items[item];

	return PM_KEY(room, self->paths.by_stack[item], pm_pair_key(stack->event, stack->thread));
}

static int compare_entries(const void *left, const void *right, PM_UNUSED void *context)
{
	const struct entry *a = left, *b = right;

	if (a->path != b->path)
		return PM_COMPARE(a->path, b->path);
	return PM_COMPARE(a->event, b->event) ?: PM_COMPARE(a->thread, b->thread);
}

static struct pm_error *sum_entries(struct page *self)
{
	const struct pm_profile *profile = self->summary->profile;

	PM_TRY(pm_distinct_find(profile->pool, profile->stacks.count, entry_key, self,
				&self->stacks));
	PM_TRY_ALLOC(self->entries = calloc(self->stacks.count, sizeof(*self->entries)));
	for (size_t i = 0; i < profile->stacks.count; i++) {
		const struct pm_profile_stack *stack = &profile->stacks.items[i];
		struct entry *entry = &self->entries[self->stacks.classes[i]];

		*entry = (struct entry){self->paths.by_stack[i], stack->event, stack->thread,
					entry->weight + pm_profile_weigh(profile, stack)};
	}
	return pm_parallel_sort(profile->pool, self->entries, self->stacks.count,
				sizeof(*self->entries), compare_entries, NULL);
}

static struct pm_error *write_page(const struct pm_summary *summary, struct pm_output *output)
{
	PM_AUTO(free_page) struct page self = {.summary = summary, .output = output};

	PM_TRY(pm_call_paths_build(summary->profile,
				   summary->compares ? PM_PATHS_COMPARABLE : PM_PATHS_BY_MODULE,
				   &self.paths));
	PM_TRY(sum_entries(&self));
	pm_buffer_bytes(&self.out, pm_flame_page_head);
	pm_buffer_char(&self.out, '{');
	put_heading(summary, &self.out);
	PM_TRY(write_list(&self, "labels",
			  (struct list){&self, self.paths.labels.count, put_label}));
	PM_TRY(write_list(&self, "paths", (struct list){&self, self.paths.paths.count, put_path}));
	PM_TRY(write_list(&self, "entries", (struct list){&self, self.stacks.count, put_entry}));
	pm_buffer_text(&self.out, "\n\"generator\":\"perfmill " PERFMILL_VERSION "\"}");
	pm_buffer_bytes(&self.out, pm_flame_page_tail);
	return pm_output_drain(output, &self.out);
}

const struct pm_summary_format pm_flame_page_format = {
	.details = PM_PROFILE_CALLERS | PM_PROFILE_COMMS | PM_PROFILE_THREADS | PM_PROFILE_INLINES,
	.write = write_page,
};
