#include "sinks/profile/call_paths.h"

#include "base/escape.h"

#define PATHS_IN_PART 512

/* Labels in order of first appearance, and then by rank. */
struct labeller {
	const struct pm_profile *profile;
	enum pm_path_style style;
	struct pm_call_paths *paths;
	struct pm_buffer key;
	PM_VECTOR(uint32_t) numbers; /* those of the functions, of the threads, and the two below */
	uint32_t *of_function, *of_thread;
	uint32_t truncated, hidden;
	struct pm_distinct spellings; /* the locations, by their lists of labels */
	struct pm_bytes *of_location;
	struct pm_worker_arenas arenas;

	/* Stacks of one class have the same path, as can those of several. */
	struct pm_distinct stacks;
	struct pm_call_path *of_class;
	struct pm_distinct distinct_paths;
	uint32_t *ranks; /* by the number of a path */
};

/* The length of a name without the suffixes of a compiler's clones, which change with a build. */
static size_t stable_length(const char *name)
{
	static const char *const suffixes[] = {".cold",	 ".constprop.", ".isra.",   ".llvm.",
					       ".part.", ".lto_priv.",	".__uniq.", " [clone ."};
	size_t length = strlen(name);

	for (size_t i = 0; i < PM_COUNT_OF(suffixes); i++) {
		const char *found = strstr(name, suffixes[i]);

		if (!found || found == name)
			continue;
		/* Go and Java names have dots: "pkg.part.Run" and "pkg.coldStart" are whole. */
		char next = found[strlen(suffixes[i])];
		if (!next || next == '.' || (next >= '0' && next <= '9') || *found == ' ')
			length = PM_MIN(length, (size_t)(found - name));
	}
	return length;
}

static void replace(struct pm_buffer *text, char from, char to)
{
	for (size_t i = 0; i < text->size; i++) {
		if (text->data[i] == (uint8_t)from)
			text->data[i] = to;
	}
}

/* The name is in the key, which this empties. Labels of one name differ in `group`. */
static struct pm_error *add_label(struct labeller *self, struct pm_label label, uint32_t group)
{
	struct pm_call_paths *paths = self->paths;

	if (!self->key.size)
		pm_buffer_text(&self->key, "[unnamed]");
	label.name.size = self->key.size;
	if (self->style == PM_PATHS_FOLDED)
		replace(&self->key, ';', ':');
	else
		pm_buffer_u32(&self->key, group, false);

	const struct pm_atom *atom = pm_intern(&paths->label_keys, pm_buffer_view(&self->key));
	PM_TRY_ALLOC(atom && !self->key.failed && pm_vector_push(&self->numbers, atom->index));
	self->key.size = 0;
	label.name.data = (const uint8_t *)atom->text;
	PM_TRY_ALLOC(atom->index < paths->labels.count || pm_vector_push(&paths->labels, label));
	return NULL;
}

static enum pm_label_kind kind_of(const struct pm_profile_module *module)
{
	switch (module->kind) {
	case PM_OBJECT_KERNEL:
	case PM_OBJECT_MODULE:
	case PM_OBJECT_KSYMBOL:
		return PM_LABEL_KERNEL;
	case PM_OBJECT_JIT:
		return PM_LABEL_JIT;
	default:
		return module->is_executable ? PM_LABEL_PROGRAM : PM_LABEL_LIBRARY;
	}
}

static struct pm_error *label_function(struct labeller *self,
				       const struct pm_profile_function *function)
{
	const struct pm_profile_module *module = &self->profile->modules.items[function->module];
	bool comparable = self->style == PM_PATHS_COMPARABLE;
	struct pm_label label = {
		.module = module->short_name,
		.kind = function->name ? kind_of(module) : PM_LABEL_OTHER,
		.is_inlined = function->is_inlined,
	};

	if (function->name) {
		size_t length = comparable ? stable_length(function->name) : strlen(function->name);

		pm_buffer_escaped(&self->key, pm_bytes_text(function->name, length));
	} else if (comparable && module->kind == PM_OBJECT_JIT) {
		pm_buffer_text(&self->key, "[jit]"); /* the module's name has a pid in it */
	} else {
		bool bare = module->short_name[0] != '[';

		pm_buffer_text(&self->key, bare ? "[" : "");
		pm_buffer_escaped(&self->key, pm_bytes_of(module->short_name));
		pm_buffer_text(&self->key, bare ? "]" : "");
	}
	/* A rebuilt binary may have another name, but the kernel's read() is never libc's. */
	return add_label(self, label,
			 1 + (comparable ? kind_of(module) == PM_LABEL_KERNEL
					 : pm_profile_name_index(module->short_name)));
}

static struct pm_error *label_other(struct labeller *self, const char *name)
{
	pm_buffer_escaped(&self->key, pm_bytes_of(name));
	if (self->style == PM_PATHS_FOLDED)
		replace(&self->key, ' ', '_');
	return add_label(self, (struct pm_label){0}, 0);
}

/* The address of a name stands for its label while they are sorted. */
static const struct pm_atom *key_of(const struct pm_label *label)
{
	return PM_CONTAINER_OF(label->name.data, const struct pm_atom, text);
}

static int compare_labels(const void *left, const void *right, PM_UNUSED void *context)
{
	const struct pm_label *a = left, *b = right;

	return memcmp(a->name.data, b->name.data, PM_MIN(a->name.size, b->name.size))
		       ?: PM_COMPARE(a->name.size, b->name.size)
		       ?: PM_COMPARE(key_of(a)->index, key_of(b)->index);
}

static struct pm_error *make_labels(struct labeller *self)
{
	const struct pm_profile *profile = self->profile;
	struct pm_call_paths *paths = self->paths;

	pm_vector_each(function, &profile->functions)
		PM_TRY(label_function(self, function));
	pm_vector_each(thread, &profile->threads)
		PM_TRY(label_other(self, thread->comm));
	PM_TRY(label_other(self, "[truncated]"));
	PM_TRY(label_other(self, "[hidden]"));

	struct pm_atom **keys = paths->label_keys.atoms.items;
	PM_TRY(pm_parallel_sort(profile->pool, paths->labels.items, paths->labels.count,
				sizeof(*paths->labels.items), compare_labels, NULL));
	for (size_t rank = 0; rank < paths->labels.count; rank++)
		keys[key_of(&paths->labels.items[rank])->index]->value.number = rank;
	pm_vector_each(number, &self->numbers)
		*number = keys[*number]->value.number;

	self->of_function = self->numbers.items;
	self->of_thread = self->of_function + profile->functions.count;
	self->truncated = self->of_thread[profile->threads.count];
	self->hidden = self->of_thread[profile->threads.count + 1];
	return NULL;
}

/* Outermost first. */
static struct pm_error *spell_locations(void *context, struct pm_part part)
{
	const struct labeller *self = context;

	for (size_t i = part.start; i < part.end; i++) {
		const struct pm_profile_location *location = &self->profile->locations.items[i];
		size_t size = location->frame_count * sizeof(uint32_t);
		uint32_t *labels = pm_worker_alloc(&self->arenas, part.worker, size);

		PM_TRY_ALLOC(labels);
		self->of_location[i] = (struct pm_bytes){(const uint8_t *)labels, size};
		for (size_t frame = location->frame_count; frame-- > 0;)
			*labels++ = self->of_function[location->frames[frame].function];
	}
	return NULL;
}

static struct pm_error *spell_stack(const struct labeller *self,
				    const struct pm_profile_stack *stack, unsigned worker,
				    struct pm_call_path *path)
{
	size_t size = 2 * sizeof(uint32_t);

	for (size_t i = 0; i < stack->depth; i++)
		size += self->of_location[pm_profile_stack_at(stack, i)].size;

	uint32_t *labels = pm_worker_alloc(&self->paths->arenas, worker, size), *at = labels;

	PM_TRY_ALLOC(labels);
	if (self->style != PM_PATHS_COMPARABLE)
		*at++ = self->of_thread[stack->thread];
	if (stack->is_cut)
		*at++ = self->truncated;
	for (size_t i = stack->depth; i-- > 0;) {
		struct pm_bytes spelling = self->of_location[pm_profile_stack_at(stack, i)];

		at = mempcpy(at, spelling.data, spelling.size);
	}
	if (at == labels)
		*at++ = self->hidden;
	*path = (struct pm_call_path){.labels = labels, .depth = at - labels};
	return NULL;
}

static struct pm_error *spell_classes(void *context, struct pm_part part)
{
	const struct labeller *self = context;

	for (size_t i = part.start; i < part.end; i++)
		PM_TRY(spell_stack(self, &self->profile->stacks.items[self->stacks.firsts[i]],
				   part.worker, &self->of_class[i]));
	return NULL;
}

static struct pm_bytes path_key(const void *context, size_t item,
				PM_UNUSED struct pm_key_room *room)
{
	const struct pm_call_path *path = (const struct pm_call_path *)context + item;

	return (struct pm_bytes){(const uint8_t *)path->labels, path->depth * sizeof(uint32_t)};
}

/* Most stacks differ from an earlier one only by addresses within the same functions. */
static struct pm_error *find_paths(struct labeller *self)
{
	const struct pm_profile *profile = self->profile;
	struct pm_pool *pool = profile->pool;
	size_t count = profile->locations.count;

	PM_TRY_ALLOC(self->of_location = calloc(count + 1, sizeof(*self->of_location)));
	PM_TRY(pm_parallel_for(pool, count, PM_LIGHT_PART, spell_locations, self));
	PM_TRY(pm_distinct_find(pool, count, pm_key_in_array, self->of_location, &self->spellings));
	PM_TRY(pm_profile_classify_stacks(profile, self->of_thread, self->spellings.classes,
					  &self->stacks));
	count = self->stacks.count;
	PM_TRY_ALLOC(self->of_class = calloc(count + 1, sizeof(*self->of_class)));
	PM_TRY(pm_parallel_for(pool, count, PATHS_IN_PART, spell_classes, self));
	return pm_distinct_find(pool, count, path_key, self->of_class, &self->distinct_paths);
}

static uint32_t shared_length(const struct pm_call_path *a, const struct pm_call_path *b)
{
	uint32_t length = 0, limit = PM_MIN(a->depth, b->depth);

	while (length < limit && a->labels[length] == b->labels[length])
		length++;
	return length;
}

static int compare_paths(const void *left, const void *right, PM_UNUSED void *context)
{
	const struct pm_call_path *a = left, *b = right;
	uint32_t shared = shared_length(a, b);

	if (shared < a->depth && shared < b->depth)
		return PM_COMPARE(a->labels[shared], b->labels[shared]);
	return PM_COMPARE(a->depth, b->depth);
}

static struct pm_error *rank_paths(void *context, struct pm_part part)
{
	const struct labeller *self = context;

	for (size_t rank = part.start; rank < part.end; rank++) {
		struct pm_call_path *path = &self->paths->paths.items[rank];

		self->ranks[path->number] = rank;
		path->shared = rank ? shared_length(path - 1, path) : 0;
	}
	return NULL;
}

/* In place, from each stack's class to its path. */
static struct pm_error *rank_stacks(void *context, struct pm_part part)
{
	const struct labeller *self = context;
	uint32_t *by_stack = self->paths->by_stack;

	for (size_t i = part.start; i < part.end; i++)
		by_stack[i] = self->ranks[self->distinct_paths.classes[by_stack[i]]];
	return NULL;
}

static struct pm_error *sort_paths(struct labeller *self)
{
	struct pm_call_paths *paths = self->paths;
	struct pm_pool *pool = self->profile->pool;
	size_t count = self->distinct_paths.count;

	PM_TRY_ALLOC(self->ranks = calloc(count + 1, sizeof(*self->ranks)));
	PM_TRY_ALLOC(pm_vector_reserve(&paths->paths, count));
	paths->paths.count = count;
	for (size_t i = 0; i < count; i++) {
		paths->paths.items[i] = self->of_class[self->distinct_paths.firsts[i]];
		paths->paths.items[i].number = i;
	}
	PM_TRY(pm_parallel_sort(pool, paths->paths.items, count, sizeof(*paths->paths.items),
				compare_paths, NULL));
	PM_TRY(pm_parallel_for(pool, count, PATHS_IN_PART, rank_paths, self));
	paths->by_stack = PM_TAKE(self->stacks.classes);
	return pm_parallel_for(pool, self->profile->stacks.count, 4 * PM_LIGHT_PART, rank_stacks,
			       self);
}

static void free_labeller(struct labeller *self)
{
	pm_buffer_free(&self->key);
	pm_vector_free(&self->numbers);
	pm_distinct_free(&self->spellings);
	free(self->of_location);
	pm_worker_arenas_free(&self->arenas);
	pm_distinct_free(&self->stacks);
	free(self->of_class);
	pm_distinct_free(&self->distinct_paths);
	free(self->ranks);
}

struct pm_error *pm_call_paths_build(const struct pm_profile *profile, enum pm_path_style style,
				     struct pm_call_paths *paths)
{
	PM_AUTO(free_labeller)
	struct labeller self = {.profile = profile, .style = style, .paths = paths};

	PM_TRY(pm_worker_arenas_init(&self.arenas, profile->pool));
	PM_TRY(pm_worker_arenas_init(&paths->arenas, profile->pool));
	PM_TRY(make_labels(&self));
	PM_TRY(find_paths(&self));
	return sort_paths(&self);
}

void pm_call_paths_free(struct pm_call_paths *paths)
{
	pm_vector_free(&paths->labels);
	pm_vector_free(&paths->paths);
	free(paths->by_stack);
	pm_interner_free(&paths->label_keys);
	pm_worker_arenas_free(&paths->arenas);
}

struct pm_path_weight *pm_call_paths_weigh(const struct pm_call_paths *paths,
					   const struct pm_summary *summary, uint32_t event)
{
	const struct pm_profile *profile = summary->profile;
	struct pm_path_weight *weights = calloc(paths->paths.count + 1, sizeof(*weights));

	for (size_t i = 0; weights && i < profile->stacks.count; i++) {
		const struct pm_profile_stack *stack = &profile->stacks.items[i];

		if (stack->event == event)
			weights[paths->by_stack[i]].sides[pm_summary_side(summary, stack)] +=
				pm_profile_weigh(profile, stack);
	}
	return weights;
}
