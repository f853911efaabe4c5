#include "transform/compat.h"

#include "transform/plain_transform.h"

#define OLD_ATTR_SIZE 128
#define OLD_FEATURES_END (PM_FEATURE_PMU_CAPS + 1)
/* perf 6.1 rejects an attr with any bit past these, and then loses the events' names. */
#define OLD_FLAGS (PM_ATTR_DEFER_CALLCHAIN - 1)
#define OLD_BRANCH_TYPES (PM_BRANCH_COUNTERS - 1)

/* Its counters count apart in each thread, where perf 6.1 takes them for one. */
static bool counts_by_thread(const struct pm_event *event)
{
	return event->attr.flags & PM_ATTR_INHERIT && pm_event_has(event, PM_SAMPLE_READ) &&
	       pm_event_has(event, PM_SAMPLE_TID);
}

/* Turns each thread's counts into running sums over all threads, whose steps are the same. */
struct summing_stage {
	struct pm_stage stage;
	struct pm_table last_values; /* by the place of the id in `sums`, and the thread */
	struct pm_table id_places;
	PM_VECTOR(uint64_t) sums;
};

static struct pm_error *add_to_sum(struct summing_stage *self, struct pm_counter counter,
				   uint32_t tid, uint64_t *sum)
{
	union pm_table_value *place = pm_table_add(&self->id_places, counter.id);

	PM_TRY_ALLOC(place && (place->number || pm_vector_push(&self->sums, 0)));
	if (!place->number)
		place->number = self->sums.count;
	union pm_table_value *last = pm_table_add(&self->last_values, place->number << 32 | tid);
	PM_TRY_ALLOC(last);
	*sum = self->sums.items[place->number - 1] += counter.value - last->number;
	last->number = counter.value;
	return NULL;
}

static struct pm_error *sum_sample(struct summing_stage *self, struct pm_batch *batch,
				   struct pm_record *record)
{
	struct pm_sample sample;

	PM_TRY(pm_batch_adopt(batch, record));
	batch->in_file = false;
	PM_TRY(pm_sample_decode(record, &sample));
	for (size_t i = 0; i < sample.counters.count; i++) {
		uint64_t sum = 0;

		PM_TRY(add_to_sum(self, pm_counter_at(&sample.counters, i), sample.origin.tid,
				  &sum));
		pm_store64((uint8_t *)sample.counters.words.data +
				   8 * pm_counter_value_index(&sample.counters, i),
			   sum, record->swap);
	}
	return NULL;
}

static struct pm_error *next(struct pm_stage *stage, struct pm_batch *batch)
{
	PM_TRY(pm_stage_next(stage->upstream, batch));
	pm_vector_each(record, &batch->records)
		if (record->type == PM_RECORD_SAMPLE && counts_by_thread(record->event))
			PM_TRY(sum_sample(PM_CONTAINER_OF(stage, struct summing_stage, stage),
					  batch, record));
	return NULL;
}

static void destroy_stage(struct pm_stage *stage)
{
	struct summing_stage *self = PM_CONTAINER_OF(stage, struct summing_stage, stage);

	pm_table_free(&self->last_values);
	pm_table_free(&self->id_places);
	pm_vector_free(&self->sums);
	free(self);
}

static struct pm_error *create_stage(PM_UNUSED struct pm_transform *transform,
				     PM_UNUSED struct pm_run *run, struct pm_stage **ret)
{
	struct summing_stage *self = calloc(1, sizeof(*self));

	PM_TRY_ALLOC(self);
	self->stage = (struct pm_stage){.next = next, .destroy = destroy_stage};
	*ret = &self->stage;
	return NULL;
}

static struct pm_error *plan_sums(struct pm_plan *plan)
{
	/* After the filter, which rebases the counts thread by thread. */
	struct pm_transform transform = {.place = PM_PLACE_LAST,
					 .needs = PM_NEED_SAMPLES | PM_NEED_ORDER,
					 .create_stage = create_stage};

	return pm_plan_add_plain_transform(plan, transform);
}

struct compat {
	struct pm_edit edit;
	const struct pm_monitor *monitor;
	bool is_pipe;
	bool sums_counters;
};

static struct compat *self_of(struct pm_edit *edit)
{
	return PM_CONTAINER_OF(edit, struct compat, edit);
}

static struct pm_error *begin(struct pm_edit *edit, const struct pm_run *run)
{
	self_of(edit)->monitor = run->monitor;
	return NULL;
}

static void change_attr(struct pm_edit *edit, const struct pm_event *event, struct pm_attr *attr)
{
	if (attr->config3 || attr->config4)
		pm_warn(self_of(edit)->monitor,
			"event '%s' loses config3 and config4, which perf 6.1 has no room for",
			event->name);
	attr->size = PM_MIN(attr->size, OLD_ATTR_SIZE);
	attr->flags &= OLD_FLAGS;
	attr->branch_sample_type &= OLD_BRANCH_TYPES;
	attr->aux_action = 0;
	/* Newer readers would otherwise take the sums apart by thread again. */
	if (self_of(edit)->sums_counters && counts_by_thread(event))
		attr->flags &= ~PM_ATTR_INHERIT;
}

static bool keeps_feature(struct pm_edit *edit, unsigned id)
{
	return !self_of(edit)->is_pipe || id < OLD_FEATURES_END;
}

/* perf 6.1 stops at a recorder's type that it does not know, but only counts the kernel's. */
static bool keeps_type(PM_UNUSED const struct pm_edit *edit, uint32_t type)
{
	if (type < PM_RECORD_USER_START)
		return type != PM_RECORD_CALLCHAIN_DEFERRED;
	return type <= PM_RECORD_FINISHED_INIT || type == PM_RECORD_SAMPLE_WITHOUT_EVENT;
}

static struct pm_error *change_sample(PM_UNUSED struct pm_edit *edit,
				      const struct pm_edit_site *site, struct pm_sample *sample)
{
	struct pm_words *chain = &sample->callchain;

	for (size_t i = 0; i < chain->count; i++) {
		if (pm_word_at(*chain, i) != PM_CHAIN_USER_DEFERRED)
			continue;
		uint8_t *words = pm_edit_own_chain(site, sample, chain->count);
		PM_TRY_ALLOC(words);
		pm_store64(words + 8 * i, PM_CHAIN_USER, chain->swap);
		break;
	}
	return NULL;
}

static void destroy(struct pm_edit *edit)
{
	free(self_of(edit));
}

struct pm_error *pm_compat_plan(struct pm_plan *plan, const struct pm_header *header, bool is_pipe,
				struct pm_edit **ret)
{
	static const struct pm_edit_ops ops = {
		.begin = begin,
		.change_attr = change_attr,
		.keeps_feature = keeps_feature,
		.keeps_type = keeps_type,
		.change_sample = change_sample,
		.destroy = destroy,
	};
	PM_AUTO_FREE struct compat *self = malloc(sizeof(*self));

	PM_TRY_ALLOC(self);
	*self = (struct compat){.edit.ops = &ops, .is_pipe = is_pipe};
	pm_vector_each(event, &header->events) {
		self->sums_counters |= counts_by_thread(*event);
		if ((*event)->attr.flags & PM_ATTR_DEFER_CALLCHAIN)
			self->edit.needs = PM_NEED_ORDER | PM_NEED_WHOLE_CHAINS;
	}
	if (self->sums_counters)
		PM_TRY(plan_sums(plan));
	*ret = &PM_TAKE(self)->edit;
	return NULL;
}
