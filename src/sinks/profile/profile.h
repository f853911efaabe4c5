/*
 * A profile: the distinct stacks of one or more recordings, each with its sum. Every summary, from
 * a report to a flame graph, is made from one. Its lists are in order of first appearance, so they
 * are the same for any number of workers, and its parts refer to each other by index.
 */
#pragma once

#include "base/distinct.h"
#include "base/intern.h"
#include "pipeline/pipeline.h"

enum pm_weight {
	PM_WEIGHT_PERIOD,
	PM_WEIGHT_SAMPLES,
	PM_WEIGHT_OFF_CPU, /* a sample is a wait, and its period is the wait's length in ns */
};

/* What keeps two samples apart, besides the event and the address. Each costs time and memory. */
enum pm_profile_detail {
	PM_PROFILE_CALLERS = 1 << 0,
	PM_PROFILE_COMMS = 1 << 1,
	PM_PROFILE_THREADS = 1 << 2, /* the pid and the tid */
	PM_PROFILE_CPUS = 1 << 3,
	PM_PROFILE_INPUTS = 1 << 4,
	PM_PROFILE_CORE_TYPES = 1 << 5, /* cpu_core/cycles/ and cpu_atom/cycles/ stay two events */
	/* These two add to what a location says. */
	PM_PROFILE_INLINES = 1 << 6,
	PM_PROFILE_LINES = 1 << 7,
};

struct pm_resolver;
struct pm_sample;
struct pm_symbols;

/* Keeps samples apart by a text that it appends, such as a tracepoint's. It runs in the workers. */
struct pm_labeler {
	struct pm_error *(*put)(const struct pm_labeler *labeler, const struct pm_sample *sample,
				const struct pm_context *context, struct pm_resolver *resolver,
				struct pm_buffer *out);
};

struct pm_profile_options {
	enum pm_weight weight;
	unsigned details;
	struct pm_symbols *symbols;
	/*
	 * Extended regular expressions for the name of a function or its module, or NULL. Only the
	 * stacks with a match for `focus` stay, and the frames that match `hide` go.
	 */
	const char *focus, *hide;
	const struct pm_labeler *labeler; /* or NULL */
};

/* Events of the same name in several inputs are one. Those without samples are listed too. */
struct pm_profile_event {
	const char *name;
	bool is_time;		  /* periods are nanoseconds */
	uint32_t inputs;	  /* how many of them list it */
	uint64_t samples, period; /* of its stacks */
};

/* Without the detail that asks for it, a number is -1 and the name is empty. */
struct pm_profile_thread {
	int32_t pid, tid;
	int32_t cpu;
	int32_t input;	   /* counts the runs from 0 */
	const char *comm;  /* not escaped, like every name here */
	const char *label; /* or NULL; equal ones are equal pointers, but have no index */
};

/* A binary, wherever it was mapped. Those with the same build id are one. */
struct pm_profile_module {
	const char *path, *short_name;
	enum pm_object_kind kind;
	struct pm_build_id build_id;
	bool is_executable; /* the main program of some process */
};

/* The module of addresses outside every map. It is called "[unknown]". */
#define PM_PROFILE_NO_MODULE 0

struct pm_profile_function {
	const char *name; /* NULL if unknown; one such function stands for the rest of a module */
	const char *linkage_name; /* as in the binary; not among the profile's names */
	uint32_t module;
	bool is_inlined;
};

struct pm_profile_frame {
	uint32_t function;
	uint32_t line;	  /* 0 if unknown */
	const char *file; /* NULL if unknown */
};

/* A place in the code: the sampled instruction, or a call on the way to it. */
struct pm_profile_location {
	uint64_t address;  /* at run time, where it was first seen */
	uint64_t offset;   /* in the module's file; the address if it has none */
	struct pm_map map; /* as of `address`, without its object */
	uint32_t module;
	enum pm_cpumode cpumode;
	bool is_return; /* the address follows a call, which is what the frames describe */
	/* Innermost first; the last is the symbol. Only `hide` can leave none. */
	uint32_t frame_count;
	struct pm_profile_frame *frames;
};

/*
 * All of a stack but its leaf. Samples fall on many instructions of a function that has few
 * callers, so trunks are far fewer than stacks. Equal trunks have equal bytes.
 */
struct pm_trunk {
	uint32_t event;
	uint32_t thread;
	uint32_t is_cut;
	uint32_t caller_count;
	uint32_t callers[]; /* innermost first */
};

static inline struct pm_bytes pm_trunk_bytes(const struct pm_trunk *trunk)
{
	return (struct pm_bytes){(const uint8_t *)trunk,
				 sizeof(*trunk) + trunk->caller_count * sizeof(trunk->callers[0])};
}

struct pm_profile_stack {
	uint64_t samples, period;
	uint32_t event;
	uint32_t thread;
	uint32_t depth;		 /* the leaf and its callers; see pm_profile_stack_at() */
	uint32_t leaf;		 /* the location of the sampled instruction */
	const uint32_t *callers; /* innermost first */
	uint32_t trunk;		 /* of which the other fields are copies */
	bool is_cut;		 /* its outer frames are missing */
};

static inline uint32_t pm_profile_stack_at(const struct pm_profile_stack *stack, size_t index)
{
	return index ? stack->callers[index - 1] : stack->leaf;
}

struct pm_profile {
	enum pm_weight weight;
	unsigned details;
	PM_VECTOR(const char *) inputs; /* their names */
	PM_VECTOR(struct pm_profile_event) events;
	PM_VECTOR(struct pm_profile_thread) threads;
	PM_VECTOR(struct pm_profile_module) modules;
	PM_VECTOR(struct pm_profile_function) functions;
	PM_VECTOR(struct pm_profile_location) locations;
	PM_VECTOR(struct pm_trunk *) trunks;
	PM_VECTOR(struct pm_profile_stack) stacks;
	uint64_t duration; /* from the first sample to the last, in ns, summed over the inputs */
	/* Equal names are equal pointers, and pm_profile_name_index() numbers them. */
	struct pm_interner names;
	struct pm_pool *pool; /* for whatever is made from the profile */
};

/*
 * Adds what makes a profile to the plan, which owns it. The profile is whole in the `finish` of
 * sinks that are added later, and after pm_plan_finish().
 */
struct pm_error *pm_profile_plan(struct pm_plan *plan, const struct pm_profile_options *options,
				 const struct pm_profile **ret);

/*
 * Finds the stacks that are equal once each thread and location stands for its class, which is any
 * number. `stacks` is as for pm_distinct_find().
 */
struct pm_error *pm_profile_classify_stacks(const struct pm_profile *profile,
					    const uint32_t *thread_classes,
					    const uint32_t *location_classes,
					    struct pm_distinct *stacks);

/* What a stack or an event weighs, as in pm_profile_weigh(profile, stack). */
#define pm_profile_weigh(profile, sums) \
	((profile)->weight == PM_WEIGHT_SAMPLES ? (sums)->samples : (sums)->period)

static inline uint32_t pm_profile_name_index(const char *name)
{
	return PM_CONTAINER_OF(name, const struct pm_atom, text)->index;
}
