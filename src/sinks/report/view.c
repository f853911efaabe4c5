#include "sinks/report/view.h"

/* perf shows an unwound return address less one, which is inside the call. */
static unsigned shown_bias(const struct pm_view *view, const struct pm_profile_location *location)
{
	return view->is_unwound && location->is_return && location->cpumode == PM_CPUMODE_USER;
}

static struct pm_place_in_code place_of(const struct pm_view *view,
					const struct pm_profile_location *location,
					struct pm_profile_frame frame, uint64_t shown_address)
{
	const struct pm_profile *profile = view->profile;

	return (struct pm_place_in_code){
		.location = location,
		.module = location->module == PM_PROFILE_NO_MODULE
				  ? NULL
				  : &profile->modules.items[location->module],
		.function = &profile->functions.items[frame.function],
		.frame = frame,
		.offset = location->offset - shown_bias(view, location),
		.shown_address = shown_address - shown_bias(view, location),
	};
}

struct module_base {
	uint64_t base;
	bool is_known, varies;
};

struct placer {
	struct pm_view *view;
	struct module_base *bases;
};

static void survey_locations(const struct placer *placer)
{
	const struct pm_profile *profile = placer->view->profile;
	uint32_t *first_place = placer->view->first_place;

	for (size_t i = 0; i < profile->locations.count; i++) {
		const struct pm_profile_location *location = &profile->locations.items[i];
		struct module_base *module = &placer->bases[location->module];
		uint64_t base = location->address - location->offset;

		module->varies |= module->is_known && module->base != base;
		module->base = base;
		module->is_known = true;
		first_place[i + 1] = first_place[i] + location->frame_count + 1;
	}
}

/*
 * As in perf, a sample without a symbol shows its offset and a frame its address. A frame shows its
 * offset too if its module was seen at several addresses, since it then stands for all of them.
 */
static struct pm_error *fill_places(void *context, struct pm_part part)
{
	const struct placer *placer = context;
	const struct pm_view *view = placer->view;

	for (size_t i = part.start; i < part.end; i++) {
		const struct pm_profile_location *location = &view->profile->locations.items[i];
		struct pm_place_in_code *place = &view->places.items[view->first_place[i]];
		struct pm_profile_frame sampled = location->frames[0];
		uint64_t address = placer->bases[location->module].varies ? location->offset
									  : location->address;

		for (size_t frame = 0; frame < location->frame_count; frame++)
			*place++ = place_of(view, location, location->frames[frame], address);
		sampled.function = location->frames[location->frame_count - 1].function;
		*place = place_of(view, location, sampled, location->offset);
	}
	return NULL;
}

static struct pm_error *list_places(struct pm_view *view)
{
	PM_AUTO_FREE struct module_base *bases =
		calloc(view->profile->modules.count, sizeof(*bases));
	struct placer placer = {view, bases};
	size_t count = view->profile->locations.count;

	PM_TRY_ALLOC(view->first_place = calloc(count + 1, sizeof(*view->first_place)));
	PM_TRY_ALLOC(bases);
	survey_locations(&placer);
	PM_TRY_ALLOC(pm_vector_reserve(&view->places, view->first_place[count]));
	view->places.count = view->first_place[count];
	return pm_parallel_for(view->profile->pool, count, PM_LIGHT_PART, fill_places, &placer);
}

struct cells {
	const struct pm_view *view;
	const struct pm_sort_keys *keys;
	bool of_threads; /* or else of places */
};

static struct pm_bytes identities(const void *context, size_t item, struct pm_key_room *room)
{
	const struct cells *cells = context;
	const struct pm_view *view = cells->view;
	struct pm_subject subject = {cells->of_threads ? &view->profile->threads.items[item] : NULL,
				     cells->of_threads ? NULL : &view->places.items[item]};
	uint8_t *start = (uint8_t *)room, *end = start;

	_Static_assert(PM_SORT_KEY_COUNT * sizeof((struct pm_cell){0}.identity) <= sizeof(*room),
		       "every key's identity fits");
	for (size_t key = 0; key < cells->keys->count; key++) {
		const struct pm_column *column = &pm_columns[cells->keys->items[key]];

		if (column->is_of_task == cells->of_threads) {
			struct pm_cell cell = column->cell(subject);

			end = mempcpy(end, cell.identity, sizeof(cell.identity));
		}
	}
	return (struct pm_bytes){start, end - start};
}

/* Gives each thread, or each place, the index of the first that has the same cells. */
static struct pm_error *classify(const struct pm_view *view, const struct pm_sort_keys *keys,
				 bool threads, uint32_t **ret)
{
	PM_AUTO(pm_distinct_free) struct pm_distinct distinct = {0};
	size_t count = threads ? view->profile->threads.count : view->places.count;

	PM_TRY(pm_distinct_find(view->profile->pool, count, identities,
				&(struct cells){view, keys, threads}, &distinct));
	for (size_t i = 0; i < count; i++)
		distinct.classes[i] = distinct.firsts[distinct.classes[i]];
	*ret = PM_TAKE(distinct.classes);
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

bool pm_view_selects_thread(const struct pm_view *view, uint32_t index)
{
	const struct pm_selection *tasks = &view->options->tasks;
	const struct pm_profile_thread *thread = &view->profile->threads.items[index];

	return pm_number_set_allows(&tasks->pids, (uint32_t)thread->pid) &&
	       pm_number_set_allows(&tasks->tids, (uint32_t)thread->tid) &&
	       allows(&tasks->comms, thread->comm);
}

bool pm_view_selects_leaf(const struct pm_view *view, uint32_t location)
{
	const struct pm_report_options *options = view->options;
	const struct pm_place_in_code *place =
		&view->places.items[pm_view_sampled_place(view, location)];
	const struct pm_profile_module *module =
		&view->profile->modules.items[place->location->module];

	return (allows(&options->modules, module->short_name) ||
		allows(&options->modules, module->path)) &&
	       (allows(&options->symbols, place->function->name) ||
		allows(&options->symbols, place->function->linkage_name));
}
