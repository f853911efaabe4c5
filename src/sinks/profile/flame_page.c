/* The flame graph page. This writes the JSON that page/profile.js describes and reads. */
#include "sinks/profile/flame_page.h"

#include "base/escape.h"
#include "base/number.h"
#include "sinks/profile/call_paths.h"

/* The weight of one path in one event and thread. */
struct entry {
	uint32_t path, event, thread;
	uint64_t weight;
};

struct page {
	const struct pm_summary *summary;
	struct pm_output *output;
	struct pm_call_paths paths;
	PM_VECTOR(struct entry) entries;
	struct pm_buffer out, escaped, quoted;
};

static void free_page(struct page *self)
{
	pm_call_paths_free(&self->paths);
	pm_vector_free(&self->entries);
	pm_buffer_free(&self->out);
	pm_buffer_free(&self->escaped);
	pm_buffer_free(&self->quoted);
}

/* Every value is followed by a comma, and closing a list takes the last one back. */
static void put_number(struct page *self, uint64_t number)
{
	pm_buffer_decimal(&self->out, number, 0, ' ');
	pm_buffer_char(&self->out, ',');
}

static void close_list(struct page *self)
{
	if (self->out.size && self->out.data[self->out.size - 1] == ',')
		self->out.size--;
	pm_buffer_text(&self->out, "],");
}

/* A "<" could end the script element that holds the JSON, so none is written. */
static void put_string(struct page *self, struct pm_bytes text)
{
	self->escaped.size = self->quoted.size = 0;
	pm_buffer_escaped(&self->escaped, text);
	pm_buffer_json_string(&self->quoted, pm_buffer_view(&self->escaped));
	for (size_t i = 0; i < self->quoted.size; i++) {
		if (self->quoted.data[i] == '<')
			pm_buffer_text(&self->out, "\\u003c");
		else
			pm_buffer_char(&self->out, self->quoted.data[i]);
	}
	pm_buffer_char(&self->out, ',');
	self->out.failed |= self->escaped.failed || self->quoted.failed;
}

static void put_heading(struct page *self)
{
	const struct pm_summary *summary = self->summary;
	PM_AUTO(pm_buffer_free) struct pm_buffer title = {0};

	pm_summary_title(summary, &title);
	pm_buffer_text(&self->out, "\"title\":");
	put_string(self, pm_buffer_view(&title));
	pm_buffer_text(&self->out, "\"compares\":");
	put_number(self, summary->compares);

	pm_buffer_text(&self->out, "\n\"events\":[");
	pm_vector_each(event, &summary->profile->events) {
		pm_buffer_char(&self->out, '[');
		put_string(self, pm_bytes_of(event->name));
		put_string(self, pm_bytes_of(pm_summary_unit(summary, event)));
		put_number(self, pm_summary_shows_event(summary, event) ? event->samples : 0);
		close_list(self);
	}
	close_list(self);

	pm_buffer_text(&self->out, "\n\"threads\":[");
	pm_vector_each(thread, &summary->profile->threads) {
		pm_buffer_printf(&self->out, "[%d,%d,%d,", thread->pid, thread->tid, thread->input);
		put_string(self, pm_bytes_of(thread->comm));
		close_list(self);
	}
	close_list(self);
}

static struct pm_error *put_paths(struct page *self)
{
	pm_buffer_text(&self->out, "\n\"labels\":[");
	pm_vector_each(label, &self->paths.labels) {
		PM_TRY(pm_summary_spill(self->output, &self->out));
		pm_buffer_char(&self->out, '[');
		put_string(self, label->name);
		put_string(self, pm_bytes_of(label->module ?: ""));
		put_number(self, label->kind);
		put_number(self, label->is_inlined);
		close_list(self);
	}
	close_list(self);

	pm_buffer_text(&self->out, "\n\"paths\":[");
	pm_vector_each(path, &self->paths.paths) {
		PM_TRY(pm_summary_spill(self->output, &self->out));
		put_number(self, path->shared);
		put_number(self, path->depth - path->shared);
		for (size_t level = path->shared; level < path->depth; level++)
			put_number(self, path->labels[level]);
	}
	close_list(self);
	return NULL;
}

static int compare_entries(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;

	if (a->path != b->path)
		return PM_COMPARE(a->path, b->path);
	return PM_COMPARE(a->event, b->event) ?: PM_COMPARE(a->thread, b->thread);
}

static struct pm_error *put_entries(struct page *self)
{
	const struct pm_profile *profile = self->summary->profile;
	uint32_t last_path = 0;

	for (size_t i = 0; i < profile->stacks.count; i++) {
		const struct pm_profile_stack *stack = &profile->stacks.items[i];
		struct entry entry = {self->paths.by_stack[i], stack->event, stack->thread,
				      pm_profile_weigh(profile, stack)};

		PM_TRY_ALLOC(pm_vector_push(&self->entries, entry));
	}
	pm_vector_sort(&self->entries, compare_entries);

	pm_buffer_text(&self->out, "\n\"entries\":[");
	pm_vector_each(entry, &self->entries) {
		if (entry != pm_vector_last(&self->entries) && !compare_entries(entry, entry + 1)) {
			entry[1].weight += entry->weight;
			continue;
		}
		PM_TRY(pm_summary_spill(self->output, &self->out));
		put_number(self, entry->path - last_path);
		put_number(self, entry->event);
		put_number(self, entry->thread);
		put_number(self, entry->weight);
		last_path = entry->path;
	}
	close_list(self);
	return NULL;
}

static struct pm_error *write_page(const struct pm_summary *summary, struct pm_output *output)
{
	PM_AUTO(free_page) struct page self = {.summary = summary, .output = output};

	PM_TRY(pm_call_paths_build(summary->profile,
				   summary->compares ? PM_PATHS_COMPARABLE : PM_PATHS_BY_MODULE,
				   &self.paths));
	pm_buffer_bytes(&self.out, pm_flame_page_head);
	pm_buffer_char(&self.out, '{');
	put_heading(&self);
	PM_TRY(put_paths(&self));
	PM_TRY(put_entries(&self));
	pm_buffer_text(&self.out, "\n\"generator\":\"perfmill " PERFMILL_VERSION "\"}");
	pm_buffer_bytes(&self.out, pm_flame_page_tail);
	return pm_output_drain(output, &self.out);
}

const struct pm_summary_format pm_flame_page_format = {
	.details = PM_PROFILE_CALLERS | PM_PROFILE_COMMS | PM_PROFILE_THREADS | PM_PROFILE_INLINES,
	.write = write_page,
};
