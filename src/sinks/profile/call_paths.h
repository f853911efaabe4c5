/* A profile's stacks as lists of names, root first. Sorted, they are a walk of the call tree. */
#pragma once

#include "base/worker_arenas.h"
#include "sinks/profile/summary.h"

/* What makes two frames the same, and whether the thread's name is the root. */
enum pm_path_style {
	PM_PATHS_FOLDED,     /* the name, made safe for that format; the thread */
	PM_PATHS_BY_MODULE,  /* the name and the module; the thread */
	PM_PATHS_COMPARABLE, /* the name without what a compiler adds to it; no thread */
};

/* The page's script knows these numbers. */
enum pm_label_kind {
	PM_LABEL_OTHER, /* a thread, "[truncated]" or code without a symbol */
	PM_LABEL_PROGRAM,
	PM_LABEL_LIBRARY,
	PM_LABEL_KERNEL,
	PM_LABEL_JIT,
};

/* Where frames of several functions are the same, the first gives what is not the name. */
struct pm_label {
	struct pm_bytes name; /* escaped, and never empty */
	const char *module;   /* not escaped; NULL if it is no function */
	enum pm_label_kind kind;
	bool is_inlined;
};

struct pm_call_path {
	const uint32_t *labels;
	uint32_t depth;	 /* at least 1 */
	uint32_t shared; /* how many labels the path before starts with too */
	uint32_t number; /* before they were sorted */
};

struct pm_call_paths {
	PM_VECTOR(struct pm_label) labels;    /* sorted by name */
	PM_VECTOR(struct pm_call_path) paths; /* sorted by labels */
	uint32_t *by_stack;		      /* the path of each of the profile's stacks */
	struct pm_interner label_keys;
	struct pm_worker_arenas arenas;
};

/* `paths` starts as zeros, and needs pm_call_paths_free() even after a failure. */
struct pm_error *pm_call_paths_build(const struct pm_profile *profile, enum pm_path_style style,
				     struct pm_call_paths *paths);
void pm_call_paths_free(struct pm_call_paths *paths);

/* On each pm_summary_side(). */
struct pm_path_weight {
	uint64_t sides[2];
};

static inline void pm_path_weight_add(struct pm_path_weight *sum, struct pm_path_weight weight)
{
	sum->sides[0] += weight.sides[0];
	sum->sides[1] += weight.sides[1];
}

/* The weight of each path in one event, for the caller to free. NULL means no memory. */
struct pm_path_weight *pm_call_paths_weigh(const struct pm_call_paths *paths,
					   const struct pm_summary *summary, uint32_t event);
