#include "sinks/report/view.h"

/* perf shows an unwound return address less one, which is inside the call. */
static unsigned shown_bias(const struct pm_view *view, const struct pm_profile_location *location)
{
	return view->is_unwound && location->is_return && location->cpumode == PM_CPUMODE_USER;
}

static bool add_place(struct pm_view *view, const struct pm_profile_location *location,
		      struct pm_profile_frame frame, uint64_t shown_address)
{
	const struct pm_profile *profile = view->profile;
	struct pm_place_in_code place = {
		.location = location,
		.function = &profile->functions.items[frame.function],
		.frame = frame,
		.offset = location->offset - shown_bias(view, location),
		.shown_address = shown_address - shown_bias(view, location),
	};

	if (location->module != PM_PROFILE_NO_MODULE)
		place.module = &profile->modules.items[location->module];
	return pm_vector_push(&view->places, place);
}

struct module_base {
	uint64_t base;
	bool is_known, varies;
};

static void find_bases(const struct pm_profile *profile, struct module_base *bases)
{
	pm_vector_each(location, &profile->locations) {
		struct module_base *module = &bases[location->module];
		uint64_t base = location->address - location->offset;

		module->varies |= module->is_known && module->base != base;
		module->base = base;
		module->is_known = true;
	}
}

/*
 * As in perf, a sample without a symbol shows its offset and a frame its address. A frame shows its
 * offset too if its module was seen at several addresses, since it then stands for all of them.
 */
static struct pm_error *list_places(struct pm_view *view)
{
	PM_AUTO_FREE struct module_base *bases =
		calloc(view->profile->modules.count, sizeof(*bases));
	size_t count = view->profile->locations.count;

	PM_TRY_ALLOC(view->first_place = calloc(count + 1, sizeof(*view->first_place)));
	PM_TRY_ALLOC(bases);
	find_bases(view->profile, bases);
	for (size_t i = 0; i < count; i++) {
		const struct pm_profile_location *location = &view->profile->locations.items[i];
		struct pm_profile_frame sampled = location->frames[0];
		uint64_t address =
			bases[location->module].varies ? location->offset : location->address;

		for (size_t frame = 0; frame < location->frame_count; frame++)
			PM_TRY_ALLOC(add_place(view, location, location->frames[frame], address));
		sampled.function = location->frames[location->frame_count - 1].function;
		PM_TRY_ALLOC(add_place(view, location, sampled, location->offset));
		view->first_place[i + 1] = view->places.count;
	}
	return NULL;
}

/* Gives each thread, or each place, the index of the first that has the same cells. */
static struct pm_error *classify(const struct pm_view *view, const struct pm_sort_keys *keys,
				 bool threads, uint32_t **ret)
{
	PM_AUTO(pm_interner_free) struct pm_interner classes = {0};
	size_t count = threads ? view->profile->threads.count : view->places.count;

	PM_TRY_ALLOC(*ret = calloc(count + 1, sizeof(**ret)));
	for (size_t i = 0; i < count; i++) {
		struct pm_subject subject = {threads ? &view->profile->threads.items[i] : NULL,
					     threads ? NULL : &view->places.items[i]};
		uint64_t identities[PM_SORT_KEY_COUNT][2];
		size_t used = 0, known = classes.atoms.count;

		for (size_t key = 0; key < keys->count; key++) {
			const struct pm_column *column = &pm_columns[keys->items[key]];

			if (column->is_of_task != threads)
				continue;

			struct pm_cell cell = column->cell(subject);

			memcpy(identities[used++], cell.identity, sizeof(cell.identity));
		}

		struct pm_bytes bytes = {(const uint8_t *)identities, used * sizeof(*identities)};
		struct pm_atom *class = pm_intern(&classes, bytes);

		PM_TRY_ALLOC(class);
		if (class->index == known)
			class->value.number = i;
		(*ret)[i] = class->value.number;
	}
	return NULL;
}

/* A task goes by its latest name, and a process by that of its first thread if it was sampled. */
static struct pm_error *choose_names(struct pm_view *view)
{
	const struct pm_profile_thread *threads = view->profile->threads.items;
	size_t count = view->profile->threads.count;
	uint32_t *named = view->named_threads = calloc(count + 1, sizeof(*named));

	PM_TRY_ALLOC(named);
	for (size_t i = 0; i < count; i++) {
		uint32_t *chosen = &named[view->thread_classes[i]];

		if (view->thread_classes[i] == i || threads[i].tid == threads[i].pid ||
		    threads[i].tid == threads[*chosen].tid)
			*chosen = i;
	}
	for (size_t i = 0; i < count; i++)
		named[i] = named[view->thread_classes[i]];
	return NULL;
}

struct pm_error *pm_view_build(struct pm_view *view)
{
	const struct pm_report_options *options = view->options;
	struct pm_sort_keys graph_keys = {{PM_SORT_SYMBOL, PM_SORT_SRCLINE},
					  options->graph.by_line ? 2 : 1};

	PM_TRY(list_places(view));
	PM_TRY(classify(view, &options->keys, true, &view->thread_classes));
	PM_TRY(classify(view, &options->keys, false, &view->place_classes));
	PM_TRY(classify(view, &graph_keys, false, &view->graph_places));
	return choose_names(view);
}

void pm_view_free(struct pm_view *view)
{
	pm_vector_free(&view->places);
	free(view->first_place);
	free(view->thread_classes);
	free(view->place_classes);
	free(view->named_threads);
	free(view->graph_places);
}

/* An empty list is no filter. */
static bool allows(const struct pm_interner *names, const char *name)
{
	return !names->atoms.count || (name && pm_interner_find(names, pm_bytes_of(name)));
}

bool pm_view_selects(const struct pm_view *view, const struct pm_profile_stack *stack)
{
	const struct pm_report_options *options = view->options;
	const struct pm_profile_thread *thread = &view->profile->threads.items[stack->thread];
	const struct pm_place_in_code *place =
		&view->places.items[pm_view_sampled_place(view, stack)];
	const struct pm_profile_module *module =
		&view->profile->modules.items[place->location->module];

	return pm_number_set_allows(&options->tasks.pids, (uint32_t)thread->pid) &&
	       pm_number_set_allows(&options->tasks.tids, (uint32_t)thread->tid) &&
	       allows(&options->tasks.comms, thread->comm) &&
	       (allows(&options->modules, module->short_name) ||
		allows(&options->modules, module->path)) &&
	       (allows(&options->symbols, place->function->name) ||
		allows(&options->symbols, place->function->linkage_name));
}
