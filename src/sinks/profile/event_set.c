#include "sinks/profile/event_set.h"

#define SOFTWARE_CPU_CLOCK 0
#define SOFTWARE_TASK_CLOCK 1

/* The length of "cpu_atom/" in "cpu_atom/cycles/u", or 0 if the name starts with no core type. */
static size_t core_type_length(const char *name)
{
	static const char *const prefixes[] = {"cpu_core/", "cpu_atom/", "cpu_lowpower/", "armv7_",
					       "armv8_",    "armv9_",	 "apple_"};

	for (size_t i = 0; i < PM_COUNT_OF(prefixes); i++) {
		if (pm_bytes_start_with(pm_bytes_of(name), prefixes[i]) &&
		    strchr(name, '/') != strrchr(name, '/'))
			return strcspn(name, "/") + 1;
	}
	return 0;
}

/* "cycles/u" becomes "cycles:u". */
static void put_without_slash(struct pm_buffer *out, const char *name)
{
	const char *slash = strrchr(name, '/');

	pm_buffer_append(out, name, slash - name);
	if (slash[1] && slash[1] != ':')
		pm_buffer_char(out, ':');
	pm_buffer_text(out, slash + 1);
}

/* perf adds modifiers of its own, as in "cycles:Pu", that do not change what is counted. */
static void put_without_precision(struct pm_buffer *out, const char *name)
{
	const char *colon = strrchr(name, ':');

	if (!colon || colon[1 + strspn(colon + 1, "ukhpPHGS")]) {
		pm_buffer_text(out, name);
		return;
	}
	pm_buffer_append(out, name, colon - name);
	for (const char *letter = colon + 1; *letter; letter++) {
		if (!strchr("pPHS", *letter))
			pm_buffer_printf(out, ":%c", *letter);
	}
}

static struct pm_error *add_event(struct pm_event_set *set, const struct pm_event *event,
				  struct pm_interner *seen)
{
	PM_AUTO(pm_buffer_free) struct pm_buffer name = {0}, key = {0};
	size_t core_type = set->keep_core_types ? 0 : core_type_length(event->name);

	if (core_type)
		put_without_slash(&name, event->name + core_type);
	else
		pm_buffer_text(&name, event->name);
	pm_buffer_append(&key, event->name, core_type);
	put_without_precision(&key, pm_buffer_string(&name));

	/* An event that one recording lists twice is two events, perhaps with different filters. */
	struct pm_atom *repeats = pm_intern(seen, pm_buffer_view(&key));
	PM_TRY_ALLOC(repeats);
	pm_buffer_u64(&key, repeats->value.number++, false);
	PM_TRY_ALLOC(!name.failed && !key.failed);

	struct pm_atom *known = pm_intern(
		&set->keys, (struct pm_bytes){key.data + core_type, key.size - core_type});
	const struct pm_atom *kept_name = pm_intern(&set->names, pm_buffer_view(&name));
	PM_TRY_ALLOC(known && kept_name && pm_vector_push(&set->by_index, known->index));

	struct pm_profile_event added = {
		.name = kept_name->text,
		.is_time = pm_event_is_software(event, SOFTWARE_CPU_CLOCK) ||
			   pm_event_is_software(event, SOFTWARE_TASK_CLOCK),
	};
	PM_TRY_ALLOC(known->index < set->events.count || pm_vector_push(&set->events, added));
	set->events.items[known->index].inputs += known->value.number != set->inputs;
	known->value.number = set->inputs;
	return NULL;
}

struct pm_error *pm_event_set_add(struct pm_event_set *set, const struct pm_header *header)
{
	PM_AUTO(pm_interner_free) struct pm_interner seen = {0};

	set->inputs++;
	set->by_index.count = 0;
	pm_vector_each(event, &header->events)
		PM_TRY(add_event(set, *event, &seen));
	return NULL;
}

void pm_event_set_free(struct pm_event_set *set)
{
	pm_vector_free(&set->events);
	pm_vector_free(&set->by_index);
	pm_interner_free(&set->keys);
	pm_interner_free(&set->names);
}
