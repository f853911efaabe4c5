#include "pipeline/stages.h"

#include "stream/cpu_order.h"
#include "transform/counter_deltas.h"
#include "transform/deferred_chains.h"

#define SMALLEST_BUDGET (64 * PM_KIB)
#define STRICT_NEEDS (PM_NEED_STRICT_ORDER | PM_NEED_CPU_ORDER)

static unsigned needs_of(const struct pm_plan *plan, const struct pm_header *header)
{
	unsigned needs = plan->needs;

	pm_vector_each(transform, &plan->transforms)
		needs |= (*transform)->needs |
			 ((*transform)->more_needs ? (*transform)->more_needs(*transform, header)
						   : 0);
	pm_vector_each(sink, &plan->sinks)
		needs |= (*sink)->needs;
	if (needs & (PM_NEED_MAPS | PM_NEED_TASK_HISTORY))
		needs |= PM_NEED_TASKS;
	if (needs & (PM_NEED_COUNTER_DELTAS | PM_NEED_WHOLE_CHAINS))
		needs |= PM_NEED_SAMPLES;
	if (needs & (PM_NEED_TASKS | PM_NEED_STRICT_ORDER))
		needs |= PM_NEED_ORDER;
	return needs;
}

static struct pm_error *create_pool(const struct pm_plan *plan, struct pm_run *run)
{
	unsigned useful = plan->sinks.count ? 0 : UINT32_MAX;

	pm_vector_each(sink, &plan->sinks)
		useful = PM_MAX(useful,
				(*sink)->useful_threads ? (*sink)->useful_threads : UINT32_MAX);
	/* Stages that come before the order, or just after it, can use the pool themselves. */
	pm_vector_each(transform, &plan->transforms)
		if ((*transform)->place == PM_PLACE_AFTER_ORDER)
			useful = UINT32_MAX;
	PM_TRY(pm_pool_create(PM_MIN(plan->threads ? plan->threads : pm_usable_cpus(), useful),
			      &run->pool));
	run->workers = pm_pool_threads(run->pool);
	/* Spare slots keep the workers busy while an older batch waits for its commit. */
	run->slots = run->workers == 1 ? 1 : run->workers + 2 + run->workers / 2;
	return NULL;
}

static void append(struct pm_stages *stages, struct pm_stage *stage)
{
	if (!stage)
		return;
	stage->upstream = stages->last;
	stages->last = stage;
}

static struct pm_error *add_transforms(struct pm_stages *stages, const struct pm_plan *plan,
				       enum pm_place place)
{
	pm_vector_each(transform, &plan->transforms) {
		struct pm_stage *stage = NULL;

		if ((*transform)->place == place)
			PM_TRY((*transform)->create_stage(*transform, &stages->run, &stage));
		append(stages, stage);
	}
	return NULL;
}

static bool any_event(const struct pm_header *header, bool (*test)(const struct pm_event *))
{
	pm_vector_each(event, &header->events)
		if (test(*event))
			return true;
	return false;
}

static bool has_timed_trailer(const struct pm_event *event)
{
	return event->layout.trailer.time;
}

static bool defers_chains(const struct pm_event *event)
{
	return event->attr.flags & PM_ATTR_DEFER_CALLCHAIN;
}

static bool writes_backward(const struct pm_event *event)
{
	return event->attr.flags & PM_ATTR_WRITE_BACKWARD;
}

static bool defeats_cpu_order(const struct pm_event *event)
{
	return !pm_event_has(event, PM_SAMPLE_CPU) || writes_backward(event);
}

static bool cpu_order_suffices(const struct pm_stages *stages)
{
	const struct pm_run *run = &stages->run;

	return !(run->needs & PM_NEED_ORDER) && stages->last == pm_reader_stage(run->reader) &&
	       !any_event(run->header, defeats_cpu_order);
}

static struct pm_error *add_order(struct pm_stages *stages, bool by_cpu)
{
	struct pm_run *run = &stages->run;
	struct pm_order_options options = {
		.reader = run->reader,
		.pool = run->pool,
		.follows_reader = stages->last == pm_reader_stage(run->reader),
		.memory_budget = run->memory_budget,
		.drop_samples = !(run->needs & PM_NEED_SAMPLES),
		.ignore_rounds = any_event(run->header, writes_backward),
		.span = &run->span,
		/* A sink that asks for strict order gives late records their place itself. */
		.monitor = run->needs & STRICT_NEEDS ? NULL : run->monitor,
	};
	struct pm_stage *stage;

	PM_TRY(by_cpu ? pm_cpu_order_create(&options, &stage) : pm_order_create(&options, &stage));
	append(stages, stage);
	return NULL;
}

struct annotator {
	struct pm_stage stage;
	struct pm_system *system;
};

static struct pm_error *annotate_next(struct pm_stage *stage, struct pm_batch *batch)
{
	PM_TRY(pm_stage_next(stage->upstream, batch));
	return pm_system_annotate(PM_CONTAINER_OF(stage, struct annotator, stage)->system, batch);
}

static void destroy_annotator(struct pm_stage *stage)
{
	free(PM_CONTAINER_OF(stage, struct annotator, stage));
}

static struct pm_error *add_annotator(struct pm_stages *stages)
{
	struct annotator *annotator = malloc(sizeof(*annotator));

	PM_TRY_ALLOC(annotator);
	*annotator = (struct annotator){{.next = annotate_next, .destroy = destroy_annotator},
					stages->run.system};
	append(stages, &annotator->stage);
	return NULL;
}

static struct pm_error *add_stages(struct pm_stages *stages, const struct pm_plan *plan)
{
	struct pm_run *run = &stages->run;
	bool strict = run->needs & STRICT_NEEDS;
	bool splits = (run->needs & PM_NEED_COUNTER_DELTAS) &&
		      any_event(run->header, pm_event_reads_counters);
	bool joins = (run->needs & PM_NEED_WHOLE_CHAINS) && any_event(run->header, defers_chains);
	/* Where task records have no time, only the file's order says which samples follow them. */
	bool sorts = ((run->needs & PM_NEED_ORDER) || splits || joins) &&
		     any_event(run->header, has_timed_trailer);
	struct pm_stage *stage;

	PM_TRY(add_transforms(stages, plan, PM_PLACE_BEFORE_ORDER));
	if (strict || (sorts && !(run->needs & PM_NEED_FILE_ORDER)))
		PM_TRY(add_order(stages, !splits && !joins && cpu_order_suffices(stages)));
	stages->preparer = stages->last;
	PM_TRY(add_transforms(stages, plan, PM_PLACE_AFTER_ORDER));
	/* Those need the threads for their own jobs, so none may wait for a turn. */
	if (stages->preparer != stages->last)
		stages->preparer = NULL;
	if (splits) {
		PM_TRY(pm_counter_deltas_create(run->header, &stage));
		append(stages, stage);
	}
	if (joins) {
		PM_TRY(pm_deferred_chains_create(&stage));
		append(stages, stage);
		if (strict)
			PM_TRY(add_order(stages, false));
	}
	PM_TRY(add_transforms(stages, plan, PM_PLACE_BEFORE_TASKS));
	if (run->system)
		PM_TRY(add_annotator(stages));
	PM_TRY(add_transforms(stages, plan, PM_PLACE_FILTER));
	return add_transforms(stages, plan, PM_PLACE_LAST);
}

struct pm_error *pm_stages_open(struct pm_stages *stages, const struct pm_plan *plan,
				struct pm_reader *reader)
{
	struct pm_run *run = &stages->run;

	*stages = (struct pm_stages){.last = pm_reader_stage(reader)};
	run->reader = reader;
	run->header = pm_reader_header(reader);
	run->monitor = &plan->monitor;
	run->needs = needs_of(plan, run->header);
	run->memory_budget = plan->memory_budget ? PM_MAX(plan->memory_budget, SMALLEST_BUDGET)
						 : PM_ORDER_DEFAULT_BUDGET;
	if (run->needs & PM_NEED_PROMPTNESS)
		pm_reader_be_prompt(reader);
	PM_TRY(create_pool(plan, run));
	if (run->needs & PM_NEED_TASKS) {
		struct pm_system_options options = {.maps = run->needs & PM_NEED_MAPS,
						    .history = run->needs & PM_NEED_TASK_HISTORY};

		PM_TRY(pm_system_create(run->header, &options, &run->system));
	}
	return pm_reader_locate(reader, add_stages(stages, plan));
}

struct pm_error *pm_stages_next(struct pm_stages *stages, struct pm_batch *batch)
{
	PM_TRY(pm_reader_report(stages->run.reader));
	return pm_reader_locate(stages->run.reader, pm_stage_next(stages->last, batch));
}

void pm_stages_close(struct pm_stages *stages)
{
	/* The first stage is the reader's own. */
	while (stages->last && stages->last->upstream) {
		struct pm_stage *stage = stages->last;

		stages->last = stage->upstream;
		stage->destroy(stage);
	}
	pm_system_destroy(PM_TAKE(stages->run.system));
	pm_pool_destroy(PM_TAKE(stages->run.pool));
}
