#include "sinks/profile/call_paths.h"

#include "base/escape.h"

/* Labels in order of first appearance, and then by rank. */
struct labeller {
	const struct pm_profile *profile;
	enum pm_path_style style;
	struct pm_call_paths *paths;
	struct pm_buffer key;
	PM_VECTOR(uint32_t) numbers; /* those of the functions, of the threads, and the two below */
	uint32_t *of_function, *of_thread;
	uint32_t truncated, hidden;
	struct pm_interner spellings; /* the lists of labels that locations have */
	PM_VECTOR(const struct pm_atom *) of_location;
	struct pm_table known_paths; /* by trunk and the leaf's spelling: each index plus one */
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
		/* Go and Java put dots between names: "pkg.part.Run" and "pkg.coldStart" are whole.
		 */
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
	/* A rebuilt binary may have another name, but the kernel's read() is never the C library's.
	 */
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

static int compare_labels(const void *left, const void *right)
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
	pm_vector_sort(&paths->labels, compare_labels);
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

static struct pm_error *spell_locations(struct labeller *self)
{
	pm_vector_each(location, &self->profile->locations) {
		self->key.size = 0;
		for (size_t i = location->frame_count; i-- > 0;)
			pm_buffer_u32(&self->key, self->of_function[location->frames[i].function],
				      false);

		const struct pm_atom *atom =
			pm_intern(&self->spellings, pm_buffer_view(&self->key));
		PM_TRY_ALLOC(atom && !self->key.failed && pm_vector_push(&self->of_location, atom));
	}
	return NULL;
}

static struct pm_error *find_path(struct labeller *self, const struct pm_profile_stack *stack,
				  uint32_t *index)
{
	struct pm_call_paths *paths = self->paths;

	self->key.size = 0;
	if (self->style != PM_PATHS_COMPARABLE)
		pm_buffer_u32(&self->key, self->of_thread[stack->thread], false);
	if (stack->is_cut)
		pm_buffer_u32(&self->key, self->truncated, false);
	for (size_t i = stack->depth; i-- > 0;) {
		const struct pm_atom *labels =
			self->of_location.items[pm_profile_stack_at(stack, i)];

		pm_buffer_bytes(&self->key, pm_atom_bytes(labels));
	}
	if (!self->key.size)
		pm_buffer_u32(&self->key, self->hidden, false);

	const struct pm_atom *atom = pm_intern(&paths->path_keys, pm_buffer_view(&self->key));
	PM_TRY_ALLOC(atom && !self->key.failed);
	*index = atom->index;

	struct pm_call_path path = {(const void *)atom->text, atom->size / sizeof(uint32_t), 0};
	PM_TRY_ALLOC(*index < paths->paths.count || pm_vector_push(&paths->paths, path));
	return NULL;
}

/* Most stacks differ from an earlier one only by an address within the same function. */
static struct pm_error *find_paths(struct labeller *self)
{
	for (size_t i = 0; i < self->profile->stacks.count; i++) {
		const struct pm_profile_stack *stack = &self->profile->stacks.items[i];
		uint32_t *path = &self->paths->by_stack[i];
		union pm_table_value *known = pm_table_add(
			&self->known_paths,
			(uint64_t)stack->trunk << 32 | self->of_location.items[stack->leaf]->index);

		PM_TRY_ALLOC(known);
		if (!known->number) {
			PM_TRY(find_path(self, stack, path));
			known->number = *path + 1;
		}
		*path = known->number - 1;
	}
	return NULL;
}

static uint32_t shared_length(const struct pm_call_path *a, const struct pm_call_path *b)
{
	uint32_t length = 0, limit = PM_MIN(a->depth, b->depth);

	while (length < limit && a->labels[length] == b->labels[length])
		length++;
	return length;
}

static int compare_paths(const void *left, const void *right)
{
	const struct pm_call_path *a = left, *b = right;
	uint32_t shared = shared_length(a, b);

	if (shared < a->depth && shared < b->depth)
		return PM_COMPARE(a->labels[shared], b->labels[shared]);
	return PM_COMPARE(a->depth, b->depth);
}

static struct pm_error *sort_paths(struct pm_call_paths *paths, size_t stack_count)
{
	PM_AUTO_FREE uint32_t *ranks = calloc(paths->paths.count + 1, sizeof(*ranks));

	PM_TRY_ALLOC(ranks);
	pm_vector_sort(&paths->paths, compare_paths);
	for (size_t rank = 0; rank < paths->paths.count; rank++) {
		struct pm_call_path *path = &paths->paths.items[rank];

		ranks[PM_CONTAINER_OF(path->labels, const struct pm_atom, text)->index] = rank;
		path->shared = rank ? shared_length(path - 1, path) : 0;
	}
	for (size_t i = 0; i < stack_count; i++)
		paths->by_stack[i] = ranks[paths->by_stack[i]];
	return NULL;
}

static void free_labeller(struct labeller *self)
{
	pm_buffer_free(&self->key);
	pm_vector_free(&self->numbers);
	pm_interner_free(&self->spellings);
	pm_vector_free(&self->of_location);
	pm_table_free(&self->known_paths);
}

struct pm_error *pm_call_paths_build(const struct pm_profile *profile, enum pm_path_style style,
				     struct pm_call_paths *paths)
{
	PM_AUTO(free_labeller)
	struct labeller self = {.profile = profile, .style = style, .paths = paths};

	PM_TRY(make_labels(&self));
	PM_TRY_ALLOC(paths->by_stack = calloc(profile->stacks.count + 1, sizeof(uint32_t)));
	PM_TRY(spell_locations(&self));
	PM_TRY(find_paths(&self));
	return sort_paths(paths, profile->stacks.count);
}

void pm_call_paths_free(struct pm_call_paths *paths)
{
	pm_vector_free(&paths->labels);
	pm_vector_free(&paths->paths);
	free(paths->by_stack);
	pm_interner_free(&paths->label_keys);
	pm_interner_free(&paths->path_keys);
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
