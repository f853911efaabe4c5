/* What a command plugs into the pipeline: stages that change records, and sinks that use them. */
#pragma once

#include "base/pool.h"
#include "stream/order.h"
#include "system/system.h"

/* The pipeline builds only the stages that something needs. */
enum pm_need {
	/* Without it, samples may be left out, which makes ordering much cheaper. */
	PM_NEED_SAMPLES = 1 << 0,
	/*
	 * Time order as perf has it. Records without a time come first; FINISHED_ROUND and AUXTRACE
	 * are left out. A sample with a deferred chain comes when its chain does, and a recording
	 * whose task records have no time stays in file order.
	 */
	PM_NEED_ORDER = 1 << 1,
	/* Time order without those two exceptions. */
	PM_NEED_STRICT_ORDER = 1 << 2,
	/* A sample that reads counters becomes a record for each that moved, with the same bytes.
	 */
	PM_NEED_COUNTER_DELTAS = 1 << 3,
	/* Deferred chains are merged into their samples. CALLCHAIN_DEFERRED records follow them. */
	PM_NEED_WHOLE_CHAINS = 1 << 4,
	/* Batches have contexts. It implies order, and the next two imply it. */
	PM_NEED_TASKS = 1 << 5,
	PM_NEED_MAPS = 1 << 6,
	PM_NEED_TASK_HISTORY = 1 << 7,
	/* Someone may be watching: a live stream's records come when it pauses. */
	PM_NEED_PROMPTNESS = 1 << 8,
	/* Records keep the file's order although tasks are needed. */
	PM_NEED_FILE_ORDER = 1 << 9,
	/* Strict order among the records of each CPU, as pm_record_cpu() gives it. */
	PM_NEED_CPU_ORDER = 1 << 10,
};

/* One pass over one recording. */
struct pm_run {
	struct pm_reader *reader;
	struct pm_header *header;
	struct pm_system *system; /* NULL unless tasks are needed; not for the workers */
	struct pm_pool *pool;
	const struct pm_monitor *monitor;
	unsigned needs;
	unsigned workers; /* `worker` arguments are below it */
	unsigned slots;	  /* `slot` arguments are below it */
	size_t memory_budget;
	/* With order: of what is read so far, which is ahead of the batches. Not for the workers.
	 */
	struct pm_time_span span;
};

/*
 * Where a stage goes. Stages with the same place keep the order of the list. Only one that is
 * AFTER_ORDER may add events or wait for jobs while batches flow: a later one can run on a thread
 * that an earlier batch is waiting for.
 */
enum pm_place {
	PM_PLACE_BEFORE_ORDER,
	PM_PLACE_AFTER_ORDER,  /* before counter deltas and deferred chains */
	PM_PLACE_BEFORE_TASKS, /* after them */
	PM_PLACE_FILTER,       /* from here on, batches have contexts, to be kept in step */
	PM_PLACE_LAST,
};

/* Makes a stage for each run. It outlives the run, so it can hold options and totals. */
struct pm_transform {
	enum pm_place place;
	unsigned needs;
	/* Optional: what this recording makes it need as well. */
	unsigned (*more_needs)(const struct pm_transform *transform,
			       const struct pm_header *header);
	/* The pipeline sets the stage's upstream. *ret stays NULL if there is nothing to do. */
	struct pm_error *(*create_stage)(struct pm_transform *transform, struct pm_run *run,
					 struct pm_stage **ret);
	void (*destroy)(struct pm_transform *transform);
};

struct pm_sink;

/* All but `destroy` may be NULL. The serial stage runs on one thread at a time, but on any. */
struct pm_sink_ops {
	/* A run starts. `run` stays valid until `end` returns. */
	struct pm_error *(*begin)(struct pm_sink *sink, const struct pm_run *run);
	/* Each event, in index order, before any batch has it. No worker is running. */
	struct pm_error *(*add_event)(struct pm_sink *sink, const struct pm_event *event);
	/* Each batch in order, in the serial stage: for work too light or too ordered for workers.
	 */
	struct pm_error *(*observe)(struct pm_sink *sink, const struct pm_batch *batch,
				    unsigned slot);
	/* In a worker, for batches in any order. The slot is this batch's until it is delivered. */
	struct pm_error *(*process)(struct pm_sink *sink, const struct pm_batch *batch,
				    unsigned worker, unsigned slot);
	/* In a worker, for one batch at a time, in order. */
	struct pm_error *(*commit)(struct pm_sink *sink, const struct pm_batch *batch,
				   unsigned slot);
	/* In a worker, after the commit and in any order. The slot is still the batch's. */
	struct pm_error *(*deliver)(struct pm_sink *sink, unsigned slot);
	/* The bytes that the sink keeps for a slot that is about to be free. */
	size_t (*slot_size)(const struct pm_sink *sink, unsigned slot);
	/* The run went well. Its header, system and objects are about to go. */
	struct pm_error *(*end)(struct pm_sink *sink);
	/* After the last run: write all that is left. */
	struct pm_error *(*finish)(struct pm_sink *sink);
	/* After every sink has finished: give the output its name. */
	struct pm_error *(*publish)(struct pm_sink *sink);
	/* Removes an output that was not published. */
	void (*destroy)(struct pm_sink *sink);
};

/* Embed it in the sink's own structure. */
struct pm_sink {
	const struct pm_sink_ops *ops;
	unsigned needs;
	/* For a sink bound by its writes, where more threads only cost memory; 0 is no limit. */
	unsigned useful_threads;
};

static inline void pm_sink_destroy(struct pm_sink *sink)
{
	if (sink)
		sink->ops->destroy(sink);
}
PM_DEFINE_AUTO(pm_sink, pm_sink_destroy)
