#include "sinks/report/stacks.h"

struct summer {
	const struct pm_view *view;
	uint32_t *location_classes;
	PM_VECTOR(uint32_t) trunk_classes; /* by trunk: the class plus one, or 0 until it is met */
	struct pm_interner trunks;
	struct pm_table stacks; /* from the classes of trunk and leaf to an index plus one */
	PM_VECTOR(uint32_t) key;
};

static void free_summer(struct summer *summer)
{
	free(summer->location_classes);
	pm_vector_free(&summer->trunk_classes);
	pm_interner_free(&summer->trunks);
	pm_table_free(&summer->stacks);
	pm_vector_free(&summer->key);
}

/* Numbers the words in summer->key, and takes them away. */
static struct pm_error *number_key(struct summer *summer, struct pm_interner *keys, uint32_t *ret)
{
	struct pm_bytes bytes = {(const uint8_t *)summer->key.items,
				 summer->key.count * sizeof(*summer->key.items)};
	const struct pm_atom *atom = pm_intern(keys, bytes);

	PM_TRY_ALLOC(atom);
	summer->key.count = 0;
	*ret = atom->index;
	return NULL;
}

static struct pm_error *classify_locations(struct summer *summer)
{
	PM_AUTO(pm_interner_free) struct pm_interner classes = {0};
	const struct pm_view *view = summer->view;
	size_t count = view->profile->locations.count;

	PM_TRY_ALLOC(summer->location_classes = calloc(count + 1, sizeof(uint32_t)));
	for (size_t i = 0; i < count; i++) {
		for (uint32_t place = view->first_place[i]; place < view->first_place[i + 1];
		     place++)
			PM_TRY_ALLOC(pm_vector_push(&summer->key, view->place_classes[place]) &&
				     pm_vector_push(&summer->key, view->graph_places[place]));
		PM_TRY(number_key(summer, &classes, &summer->location_classes[i]));
	}
	return NULL;
}

static struct pm_error *classify_trunk(struct summer *summer, const struct pm_profile_stack *stack,
				       uint32_t *ret)
{
	while (summer->trunk_classes.count <= stack->trunk)
		PM_TRY_ALLOC(pm_vector_push(&summer->trunk_classes, 0));

	uint32_t *known = &summer->trunk_classes.items[stack->trunk];

	if (!*known) {
		PM_TRY_ALLOC(
			pm_vector_push(&summer->key, stack->event) &&
			pm_vector_push(&summer->key, summer->view->thread_classes[stack->thread]));
		for (size_t i = 0; i + 1 < stack->depth; i++)
			PM_TRY_ALLOC(pm_vector_push(&summer->key,
						    summer->location_classes[stack->callers[i]]));
		PM_TRY(number_key(summer, &summer->trunks, known));
		++*known;
	}
	*ret = *known;
	return NULL;
}

static struct pm_error *add_stack(struct summer *summer, const struct pm_profile_stack *stack,
				  struct pm_event_stacks *event)
{
	uint32_t trunk;

	PM_TRY(classify_trunk(summer, stack, &trunk));

	union pm_table_value *known = pm_table_add(
		&summer->stacks, (uint64_t)trunk << 32 | summer->location_classes[stack->leaf]);

	PM_TRY_ALLOC(known);
	if (!known->number) {
		PM_TRY_ALLOC(
			pm_vector_push(&event->stacks, (struct pm_report_stack){.example = stack}));
		known->number = event->stacks.count;
	}

	struct pm_report_stack *sum = &event->stacks.items[known->number - 1];

	sum->weight += pm_profile_weigh(summer->view->profile, stack);
	sum->samples += stack->samples;
	return NULL;
}

struct pm_error *pm_report_stacks_sum(const struct pm_view *view, struct pm_event_stacks *events)
{
	PM_AUTO(free_summer) struct summer summer = {.view = view};

	PM_TRY(classify_locations(&summer));
	pm_vector_each(stack, &view->profile->stacks) {
		struct pm_event_stacks *event = &events[stack->event];
		bool is_selected = pm_view_selects(view, stack);

		event->event = stack->event;
		if (is_selected || !view->options->relative) {
			event->weight += pm_profile_weigh(view->profile, stack);
			event->samples += stack->samples;
		}
		if (is_selected)
			PM_TRY(add_stack(&summer, stack, event));
	}
	return NULL;
}
