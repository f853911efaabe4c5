#include "sinks/report/stacks.h"

/* A class of threads or of locations is selected as a whole. */
struct summer {
	const struct pm_view *view;
	uint32_t *thread_classes;
	struct place_classes {
		uint32_t in_table, in_graph;
		uint32_t is_selected;
	} * places;
	struct pm_distinct locations, stacks;
	struct pm_report_stack *sums; /* by class */
};

static void free_summer(struct summer *summer)
{
	free(summer->thread_classes);
	free(summer->places);
	pm_distinct_free(&summer->locations);
	pm_distinct_free(&summer->stacks);
	free(summer->sums);
}

static struct pm_error *describe_places(void *context, struct pm_part locations)
{
	const struct summer *summer = context;
	const struct pm_view *view = summer->view;

	for (size_t i = locations.start; i < locations.end; i++) {
		bool is_selected = pm_view_selects_leaf(view, i);

		for (uint32_t place = view->first_place[i]; place < view->first_place[i + 1];
		     place++)
			summer->places[place] = (struct place_classes){
				view->place_classes[place], view->graph_places[place], is_selected};
	}
	return NULL;
}

static struct pm_bytes location_key(const void *context, size_t item,
				    PM_UNUSED struct pm_key_room *room)
{
	const struct summer *summer = context;
	const uint32_t *first = &summer->view->first_place[item];

	return (struct pm_bytes){(const uint8_t *)&summer->places[first[0]],
				 (first[1] - first[0]) * sizeof(*summer->places)};
}

static struct pm_error *classify_stacks(struct summer *summer)
{
	const struct pm_view *view = summer->view;
	const struct pm_profile *profile = view->profile;
	size_t locations = profile->locations.count;

	summer->thread_classes = calloc(profile->threads.count, sizeof(uint32_t));
	summer->places = calloc(view->places.count, sizeof(*summer->places));
	PM_TRY_ALLOC(summer->thread_classes && summer->places);
	for (size_t i = 0; i < profile->threads.count; i++)
		summer->thread_classes[i] =
			view->thread_classes[i] << 1 | pm_view_selects_thread(view, i);
	PM_TRY(pm_parallel_for(profile->pool, locations, PM_LIGHT_PART, describe_places, summer));
	PM_TRY(pm_distinct_find(profile->pool, locations, location_key, summer,
				&summer->locations));
	return pm_profile_classify_stacks(profile, summer->thread_classes,
					  summer->locations.classes, &summer->stacks);
}

static struct pm_error *add_sum(const struct summer *summer, struct pm_report_stack sum,
				struct pm_event_stacks *events)
{
	const struct pm_view *view = summer->view;
	const struct pm_profile_stack *stack = sum.example;
	struct pm_event_stacks *event = &events[stack->event];
	bool is_selected = summer->thread_classes[stack->thread] & 1 &&
			   summer->places[view->first_place[stack->leaf]].is_selected;

	event->event = stack->event;
	if (is_selected || !view->options->relative) {
		event->weight += sum.weight;
		event->samples += sum.samples;
	}
	PM_TRY_ALLOC(!is_selected || pm_vector_push(&event->stacks, sum));
	return NULL;
}

struct pm_error *pm_report_stacks_sum(const struct pm_view *view, struct pm_event_stacks *events)
{
	PM_AUTO(free_summer) struct summer summer = {.view = view};
	const struct pm_profile *profile = view->profile;

	PM_TRY(classify_stacks(&summer));
	PM_TRY_ALLOC(summer.sums = calloc(summer.stacks.count, sizeof(*summer.sums)));
	for (size_t i = 0; i < profile->stacks.count; i++) {
		struct pm_report_stack *sum = &summer.sums[summer.stacks.classes[i]];

		sum->weight += pm_profile_weigh(profile, &profile->stacks.items[i]);
		sum->samples += profile->stacks.items[i].samples;
	}
	for (size_t i = 0; i < summer.stacks.count; i++) {
		summer.sums[i].example = &profile->stacks.items[summer.stacks.firsts[i]];
		PM_TRY(add_sum(&summer, summer.sums[i], events));
	}
	return NULL;
}
