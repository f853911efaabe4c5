#include "sinks/profile/branch_counts.h"

#include "format/sample.h"
#include "sinks/profile/event_set.h"

#define FIRST_CAPACITY 1024
#define SPECULATION_WRONG_PATH 1

/* Filters of branch_sample_type that keep some kinds alone, so two entries bound no straight run.
 */
#define SOME_BRANCHES (7 << 4 | 0xf << 10)

/* A range of addresses that is all in the binary's code, or all outside it. */
struct window {
	uint64_t start, size;
	uint64_t pgoff;
	bool is_inside;
};

/* A hash table in which a count of 0 marks a free place. */
struct run_table {
	struct pm_branch_count *items;
	size_t count; /* of the places: 0 or a power of two */
	size_t used;
};

struct counter {
	const struct pm_elf *elf;
	struct run_table runs;
	bool saw_binary, saw_other_build, saw_filtered_branches;

	const struct pm_context *context;
	uint64_t maps_serial;
	struct window windows[2]; /* the last outside and the last inside */
	PM_CACHE_PADDING;
};

struct branch_sink {
	struct pm_sink sink;
	struct pm_branch_counts counts;
	struct pm_elf *elf;
	struct pm_event_set events;
	struct counter total;

	const struct pm_run *run;
	unsigned workers;
	struct counter *counters;
};

static bool is_binary(struct counter *self, const struct pm_object *object)
{
	const struct pm_build_id *id = &self->elf->build_id;

	if (object->kind != PM_OBJECT_FILE)
		return false;
	bool same_name = strcmp(basename(object->path), basename(self->elf->path)) == 0;
	bool same = id->size && object->build_id.size ? pm_build_id_equal(id, &object->build_id)
						      : same_name;
	self->saw_binary |= same;
	self->saw_other_build |= same_name && !same;
	return same;
}

static const struct window *find_window(struct counter *self, uint64_t address)
{
	static const struct window nowhere;
	const struct pm_map *map = pm_address_space_find(self->context->user, address);

	if (!map)
		map = pm_address_space_find(self->context->kernel, address);
	if (!map)
		return &nowhere;

	bool is_inside = is_binary(self, map->object);
	self->windows[is_inside] =
		(struct window){map->start, map->end - map->start, map->pgoff, is_inside};
	return &self->windows[is_inside];
}

PM_INLINE uint32_t place_of(struct counter *self, uint64_t address)
{
	const struct window *window = &self->windows[true];

	if (address - window->start >= window->size) {
		if (address - self->windows[false].start < self->windows[false].size)
			return PM_OUTSIDE;
		window = find_window(self, address);
		if (!window->is_inside)
			return PM_OUTSIDE;
	}
	return PM_MIN(address - window->start + window->pgoff, PM_OUTSIDE);
}

PM_INLINE struct pm_branch_count *probe(const struct run_table *table, struct pm_branch_run run)
{
	uint64_t hash = pm_hash_word(((uint64_t)run.from << 32 | run.end) + 3 * run.to + run.marks);

	for (;; hash++) {
		struct pm_branch_count *place = &table->items[hash & (table->count - 1)];

		if ((place->run.from == run.from && place->run.to == run.to &&
		     place->run.end == run.end && place->run.marks == run.marks &&
		     place->run.event == run.event) ||
		    !place->count)
			return place;
	}
}

static bool grow(struct run_table *table)
{
	struct run_table grown = {.count = PM_MAX(2 * table->count, FIRST_CAPACITY),
				  .used = table->used};

	grown.items = calloc(grown.count, sizeof(*grown.items));
	if (!grown.items)
		return false;
	pm_vector_each(counted, table)
		if (counted->count)
			*probe(&grown, counted->run) = *counted;
	free(table->items);
	*table = grown;
	return true;
}

PM_INLINE bool add_run(struct counter *self, struct pm_branch_run run, uint64_t count)
{
	if (PM_UNLIKELY(self->runs.used >= self->runs.count / 3) && !grow(&self->runs))
		return false;
	struct pm_branch_count *place = probe(&self->runs, run);

	if (PM_UNLIKELY(!place->count)) {
		place->run = run;
		self->runs.used++;
	}
	place->count += count;
	return true;
}

static struct pm_error *add_branches(struct counter *self, const struct pm_sample *sample)
{
	struct pm_branch_run newer = {.from = PM_OUTSIDE};

	for (size_t i = 0, kept = 0; i < pm_branch_count(sample); i++) {
		struct pm_branch branch = pm_branch_at(sample, i);

		if (pm_branch_field(branch, PM_BRANCH_SPECULATION) == SPECULATION_WRONG_PATH)
			continue;
		struct pm_branch_run run = {
			.from = place_of(self, branch.from),
			.to = place_of(self, branch.to),
			.end = newer.from,
			.marks = pm_branch_field(branch, PM_BRANCH_MISPREDICTED) *
				 PM_MARK_MISPREDICTED,
			.event = sample->event->index,
		};
		if (kept == 0)
			run.marks |= PM_MARK_NEWEST;
		if (kept++ == 1 && run.from == newer.from && run.to == newer.to)
			run.marks |= PM_MARK_REPEATS_NEWEST;
		if (run.from != PM_OUTSIDE || run.to != PM_OUTSIDE)
			PM_TRY_ALLOC(add_run(self, run, 1));
		newer = run;
	}
	return NULL;
}

static struct pm_error *add_sample(struct counter *self, const struct pm_record *record,
				   const struct pm_context *context)
{
	struct pm_sample sample;

	PM_TRY(pm_sample_decode(record, &sample));
	self->context = context;
	if (self->maps_serial != context->maps_serial)
		memset(self->windows, 0, sizeof(self->windows));
	self->maps_serial = context->maps_serial;

	struct pm_branch_run hit = {PM_OUTSIDE, place_of(self, sample.ip), PM_OUTSIDE,
				    PM_MARK_SAMPLE, sample.event->index};
	PM_TRY_ALLOC(hit.to == PM_OUTSIDE || add_run(self, hit, 1));

	uint64_t kinds = record->event->attr.branch_sample_type;
	if (kinds & PM_BRANCH_CALL_STACK || (kinds & SOME_BRANCHES && !(kinds & PM_BRANCH_ANY))) {
		self->saw_filtered_branches = true;
		return NULL;
	}
	return add_branches(self, &sample);
}

static struct branch_sink *self_of(struct pm_sink *sink)
{
	return PM_CONTAINER_OF(sink, struct branch_sink, sink);
}

static void release_counters(struct branch_sink *self)
{
	for (unsigned i = 0; self->counters && i < self->workers; i++)
		free(self->counters[i].runs.items);
	free(PM_TAKE(self->counters));
}

static struct pm_error *begin(struct pm_sink *sink, const struct pm_run *run)
{
	struct branch_sink *self = self_of(sink);

	self->run = run;
	self->workers = run->workers;
	PM_TRY_ALLOC(self->counters = calloc(run->workers, sizeof(*self->counters)));
	return NULL;
}

static struct pm_error *process(struct pm_sink *sink, const struct pm_batch *batch, unsigned worker,
				PM_UNUSED unsigned slot)
{
	struct counter *counter = &self_of(sink)->counters[worker];

	counter->elf = self_of(sink)->elf;
	for (size_t i = 0; i < batch->records.count; i++) {
		if (batch->records.items[i].type == PM_RECORD_SAMPLE)
			PM_TRY(add_sample(counter, &batch->records.items[i], batch->contexts[i]));
	}
	return NULL;
}

static struct pm_error *end(struct pm_sink *sink)
{
	struct branch_sink *self = self_of(sink);

	PM_TRY(pm_event_set_add(&self->events, self->run->header));
	if (self->events.events.count > PM_EVENT_LIMIT)
		return pm_error_new(PM_ERROR_UNSUPPORTED, "the inputs have more than %d events",
				    PM_EVENT_LIMIT);
	for (unsigned i = 0; i < self->workers; i++) {
		const struct counter *counter = &self->counters[i];

		self->total.saw_binary |= counter->saw_binary;
		self->total.saw_other_build |= counter->saw_other_build;
		self->total.saw_filtered_branches |= counter->saw_filtered_branches;
		pm_vector_each(counted, &counter->runs) {
			struct pm_branch_run run = counted->run;

			if (!counted->count)
				continue;
			run.event = self->events.by_index.items[run.event];
			PM_TRY_ALLOC(add_run(&self->total, run, counted->count));
		}
	}
	release_counters(self);
	return NULL;
}

/* The first event with runs of the wanted kind, or -1. */
static int first_event(struct branch_sink *self, bool branches)
{
	int first = PM_EVENT_LIMIT, last = -1;

	pm_vector_each(counted, &self->total.runs) {
		const struct pm_branch_run *run = &counted->run;

		if (counted->count && branches == !(run->marks & PM_MARK_SAMPLE)) {
			first = PM_MIN(first, run->event);
			last = PM_MAX(last, run->event);
		}
	}
	if (last > first)
		pm_warn(self->counts.monitor,
			"a compiler's profile holds one event, so it has %s, the first with "
			"samples; "
			"--event chooses another",
			self->events.events.items[first].name);
	return last < 0 ? -1 : first;
}

static struct pm_error *finish(struct pm_sink *sink)
{
	struct branch_sink *self = self_of(sink);
	const char *path = self->elf->path;
	int event = first_event(self, true);

	self->counts.has_branches = event >= 0;
	if (event < 0 && self->total.saw_filtered_branches)
		return pm_error_new(PM_ERROR_USAGE,
				    "a compiler's profile needs every taken branch, and this "
				    "recording has only some kinds; record with: perf record -b");
	if (event < 0)
		event = first_event(self, false);
	if (event < 0 && self->total.saw_other_build && !self->total.saw_binary)
		return pm_error_new(PM_ERROR_USAGE,
				    "%s is not the build that was recorded: its build id differs",
				    path);
	if (event < 0)
		return pm_error_new(PM_ERROR_USAGE, "no sample is in %s", path);

	pm_vector_each(counted, &self->total.runs)
		PM_TRY_ALLOC(!counted->count || counted->run.event != event ||
			     pm_vector_push(&self->counts.runs, *counted));
	return NULL;
}

static void destroy(struct pm_sink *sink)
{
	struct branch_sink *self = self_of(sink);

	release_counters(self);
	free(self->total.runs.items);
	pm_event_set_free(&self->events);
	pm_vector_free(&self->counts.runs);
	pm_elf_close(self->elf);
	free(self);
}

static struct pm_error *check_code(const struct pm_elf *elf)
{
	bool has_code = false;

	pm_vector_each(segment, &elf->segments) {
		if (!segment->is_executable)
			continue;
		has_code = true;
		if (segment->offset + segment->file_size >= PM_OUTSIDE)
			return pm_error_new(PM_ERROR_UNSUPPORTED,
					    "%s has code past the first 4 GiB of the file",
					    elf->path);
	}
	return has_code ? NULL
			: pm_error_new(PM_ERROR_USAGE, "%s is no program or shared library",
				       elf->path);
}

struct pm_error *pm_branch_counts_plan(struct pm_plan *plan, const char *binary_path,
				       const struct pm_branch_counts **ret)
{
	static const struct pm_sink_ops ops = {.begin = begin,
					       .process = process,
					       .end = end,
					       .finish = finish,
					       .destroy = destroy};
	struct branch_sink *self = calloc(1, sizeof(*self));

	PM_TRY_ALLOC(self);
	self->sink.ops = &ops;
	self->sink.needs = PM_NEED_SAMPLES | PM_NEED_COUNTER_DELTAS | PM_NEED_MAPS;
	PM_TRY(pm_plan_add_sink(plan, &self->sink));
	PM_TRY(pm_elf_open(binary_path, &self->elf));
	PM_TRY(check_code(self->elf));
	self->counts.elf = self->elf;
	self->counts.monitor = &plan->monitor;
	*ret = &self->counts;
	return NULL;
}
