/* The features that describe a machine, as trees of named values, for commands that show them. */
#pragma once

#include "base/arena.h"
#include "format/feature.h"

/* In one feature. A machine with 8,192 CPUs needs about a quarter of it. */
#define PM_FEATURE_VALUE_LIMIT (1 << 20)

enum pm_value_kind {
	PM_VALUE_FLAG, /* its presence is all that it says */
	PM_VALUE_UNSIGNED,
	PM_VALUE_SIGNED,
	PM_VALUE_TEXT,
	PM_VALUE_LIST,
	PM_VALUE_OBJECT,
};

struct pm_value {
	enum pm_value_kind kind;
	struct pm_bytes name; /* empty in a list */
	uint64_t number;
	struct pm_bytes text;
	struct pm_value *first, *last; /* of a list or an object */
	struct pm_value *next;
};

#define pm_value_each(item, parent) \
	for (const struct pm_value *(item) = (parent)->first; item; (item) = (item)->next)

/* perf's name for a feature, such as "HOSTNAME", or NULL. */
const char *pm_feature_name(unsigned id);

/*
 * Decodes a feature that is present, into the arena and pointers to its body. Features that are
 * unknown or have their own decoder, such as EVENT_DESC, are flags. *ret is NULL if it is damaged.
 */
struct pm_error *pm_feature_value(const struct pm_features *features, unsigned id,
				  struct pm_arena *arena, const struct pm_value **ret);

/* An object's member, or an empty value. */
const struct pm_value *pm_value_member(const struct pm_value *object, struct pm_bytes name);

static inline const struct pm_value *pm_value_get(const struct pm_value *object, const char *name)
{
	return pm_value_member(object, pm_bytes_of(name));
}
