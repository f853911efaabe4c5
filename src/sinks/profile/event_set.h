/* Decides which events, of one recording or of several, measure the same thing. */
#pragma once

#include "sinks/profile/profile.h"

/* All zeros is empty. */
struct pm_event_set {
	bool keep_core_types; /* otherwise those of a hybrid CPU are one event */
	PM_VECTOR(struct pm_profile_event) events;
	PM_VECTOR(uint32_t) by_index; /* from the last header's numbering to that of `events` */
	uint32_t inputs;
	struct pm_interner keys; /* each with the number of the last input that listed it */
	struct pm_interner names;
};

/* Call it when the run ends, since a stream can name an event late. */
struct pm_error *pm_event_set_add(struct pm_event_set *set, const struct pm_header *header);
void pm_event_set_free(struct pm_event_set *set);
