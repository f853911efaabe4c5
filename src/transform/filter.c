#include "transform/filter.h"

#include "transform/rebase.h"

struct filter_stage {
	struct pm_stage stage;
	struct pm_filter *filter;
	const struct pm_selection *selection;
	struct pm_run *run;
	struct pm_number_set times;
	PM_VECTOR(bool) selected_events; /* by index */
	bool has_checked_events;
	bool makes_slice;
	bool tracks_chains;
	uint64_t state_end;	      /* task and map records after this time are not needed */
	struct pm_table waiting_tids; /* threads with a kept sample whose chain is still to come */
	struct pm_rebaser rebaser;
};

static bool has_times(const struct pm_selection *selection)
{
	return selection->times.ranges.count || selection->shares.count;
}

static bool defers_chains(const struct pm_header *header)
{
	pm_vector_each(event, &header->events) {
		if ((*event)->attr.flags & PM_ATTR_DEFER_CALLCHAIN)
			return true;
	}
	return false;
}

static bool reads_counters(const struct pm_header *header)
{
	pm_vector_each(event, &header->events) {
		if (pm_event_reads_counters(*event))
			return true;
	}
	return false;
}

static bool matches_any(const struct pm_interner *patterns, const struct pm_event *event)
{
	pm_vector_each(pattern, &patterns->atoms) {
		if (pm_event_name_matches((*pattern)->text, event->name))
			return true;
	}
	return !patterns->atoms.count;
}

/* A criterion on a field that was not recorded would silently select all or nothing. */
static struct pm_error *check_fields(const struct pm_selection *selection,
				     const struct pm_event *event)
{
	const struct {
		bool is_used;
		uint64_t field;
		const char *name, *remedy;
	} criteria[] = {
		{has_times(selection), PM_SAMPLE_TIME, "time", "record with -T"},
		{selection->cpus.ranges.count, PM_SAMPLE_CPU, "CPU", "record with --sample-cpu"},
		{selection->pids.ranges.count || selection->tids.ranges.count ||
			 selection->comms.atoms.count,
		 PM_SAMPLE_TID, "task", "leave that filter out"},
	};

	for (size_t i = 0; i < PM_COUNT_OF(criteria); i++) {
		if (criteria[i].is_used && !pm_event_has(event, criteria[i].field))
			return pm_error_new(PM_ERROR_USAGE,
					    "the samples of '%s' have no %s to filter by; %s",
					    event->name, criteria[i].name, criteria[i].remedy);
	}
	return NULL;
}

static struct pm_error *check_pattern(const struct pm_header *header, const char *pattern)
{
	PM_AUTO(pm_buffer_free) struct pm_buffer names = {0};

	pm_vector_each(event, &header->events) {
		if (pm_event_name_matches(pattern, (*event)->name))
			return NULL;
		pm_buffer_printf(&names, "%s%s", names.size ? ", " : "", (*event)->name);
	}
	return pm_error_new(PM_ERROR_USAGE, "no event matches '%s'; the events are: %s", pattern,
			    pm_buffer_string(&names));
}

/* Before each batch, since a stream or a trace decoder adds events as it goes. */
static struct pm_error *select_new_events(struct filter_stage *self)
{
	const struct pm_header *header = self->run->header;
	const struct pm_interner *patterns = &self->selection->event_patterns;

	for (size_t i = self->selected_events.count; i < header->events.count; i++) {
		const struct pm_event *event = header->events.items[i];
		bool is_selected = matches_any(patterns, event);

		PM_TRY_ALLOC(pm_vector_push(&self->selected_events, is_selected));
		if (is_selected && !pm_event_is_software(event, PM_SOFTWARE_DUMMY))
			PM_TRY(check_fields(self->selection, event));
	}
	for (size_t i = 0; !self->has_checked_events && i < patterns->atoms.count; i++)
		PM_TRY(check_pattern(header, patterns->atoms.items[i]->text));
	self->has_checked_events = true;
	return NULL;
}

PM_INLINE bool allows_time(const struct filter_stage *self, const struct pm_record *record)
{
	return !record->time || pm_number_set_allows(&self->times, record->time);
}

PM_INLINE bool allows_comm(const struct pm_selection *selection, const struct pm_context *context)
{
	pm_vector_each(comm, &selection->comms.atoms) {
		if (context && pm_bytes_equal(pm_atom_bytes(*comm), context->comm))
			return true;
	}
	return !selection->comms.atoms.count;
}

PM_INLINE bool allows_origin(const struct filter_stage *self, const struct pm_record *record,
			     const struct pm_context *context)
{
	const struct pm_selection *selection = self->selection;

	if (!allows_time(self, record))
		return false;
	struct pm_origin origin = pm_record_origin(record);

	return pm_number_set_allows(&selection->pids, (uint32_t)origin.pid) &&
	       pm_number_set_allows(&selection->tids, (uint32_t)origin.tid) &&
	       pm_number_set_allows(&selection->cpus, (uint32_t)origin.cpu) &&
	       allows_comm(selection, context);
}

PM_INLINE struct pm_error *judge_sample(struct filter_stage *self, struct pm_batch *batch,
					struct pm_record *record, const struct pm_context *context,
					bool *keep)
{
	bool is_allowed = allows_origin(self, record, context);

	if (self->makes_slice && pm_event_reads_counters(record->event)) {
		PM_TRY(pm_rebase(&self->rebaser, batch, record,
				 is_allowed ? self->selected_events.items : NULL, keep));
	} else {
		*keep = is_allowed &&
			self->selected_events.items[pm_record_counted_event(record)->index];
	}
	self->filter->skipped += !*keep;
	if (self->tracks_chains && *keep && record->event->attr.flags & PM_ATTR_DEFER_CALLCHAIN)
		PM_TRY_ALLOC(pm_table_add(&self->waiting_tids, pm_record_origin(record).tid));
	return NULL;
}

/* A chain ends the wait of every sample of its thread. */
static bool is_awaited(struct filter_stage *self, const struct pm_record *chain)
{
	int32_t tid = pm_record_origin(chain).tid;

	if (!pm_table_find(&self->waiting_tids, tid))
		return false;
	pm_table_remove(&self->waiting_tids, tid);
	return true;
}

static bool belongs_in_slice(const struct filter_stage *self, const struct pm_record *record,
			     const struct pm_context *context)
{
	switch (record->type) {
	case PM_RECORD_SWITCH:
	case PM_RECORD_SWITCH_CPU_WIDE:
		return allows_origin(self, record, context);
	case PM_RECORD_LOST:
	case PM_RECORD_THROTTLE:
	case PM_RECORD_UNTHROTTLE:
		return allows_time(self, record);
	case PM_RECORD_COMM:
	case PM_RECORD_FORK:
	case PM_RECORD_EXIT:
	case PM_RECORD_MMAP:
	case PM_RECORD_MMAP2:
		return record->time <= self->state_end;
	default:
		return true;
	}
}

bool pm_recording_holds_trace(struct pm_reader *reader)
{
	return pm_reader_header(reader)->features.present[PM_FEATURE_AUXTRACE] ||
	       pm_reader_facts(reader)->aux_buffers.count;
}

struct pm_error *pm_filter_refuse_trace(struct pm_reader *reader)
{
	if (!pm_recording_holds_trace(reader))
		return NULL;
	return pm_error_new(
		PM_ERROR_USAGE,
		"%s: filters cannot cut a hardware trace; decode it with `inject --itrace`",
		pm_reader_facts(reader)->name);
}

static struct pm_error *filter_batch(struct filter_stage *self, struct pm_batch *batch)
{
	/* Decoding a trace takes all the switches and maps. */
	bool cuts_sideband = self->makes_slice && !pm_recording_holds_trace(self->run->reader);
	size_t kept = 0;

	for (size_t i = 0; i < batch->records.count; i++) {
		struct pm_record *record = &batch->records.items[i];
		const struct pm_context *context = batch->contexts ? batch->contexts[i] : NULL;
		bool keep;

		if (record->type == PM_RECORD_EXIT)
			pm_rebaser_forget(&self->rebaser, pm_fork_decode(record).tid);
		if (record->type == PM_RECORD_SAMPLE)
			PM_TRY(judge_sample(self, batch, record, context, &keep));
		else if (record->type == PM_RECORD_CALLCHAIN_DEFERRED)
			keep = !self->tracks_chains || is_awaited(self, record);
		else if (record->type == PM_RECORD_SAMPLE_WITHOUT_EVENT)
			keep = false;
		else
			keep = !cuts_sideband || belongs_in_slice(self, record, context);
		if (keep && batch->contexts)
			batch->contexts[kept] = context;
		if (keep)
			batch->records.items[kept++] = *record;
	}
	batch->records.count = kept;
	return NULL;
}

static struct pm_error *next(struct pm_stage *stage, struct pm_batch *batch)
{
	struct filter_stage *self = PM_CONTAINER_OF(stage, struct filter_stage, stage);

	do {
		PM_TRY(pm_stage_next(stage->upstream, batch));
		PM_TRY(pm_error_wrap(select_new_events(self), "%s",
				     pm_reader_facts(self->run->reader)->name));
		if (!batch->records.count)
			break;
		PM_TRY(filter_batch(self, batch));
	} while (!batch->records.count);
	return NULL;
}

static void destroy_stage(struct pm_stage *stage)
{
	struct filter_stage *self = PM_CONTAINER_OF(stage, struct filter_stage, stage);

	pm_vector_free(&self->times.ranges);
	pm_vector_free(&self->selected_events);
	pm_table_free(&self->waiting_tids);
	pm_rebaser_free(&self->rebaser);
	free(self);
}

static void widen(struct pm_range *span, uint64_t time)
{
	*span = (struct pm_range){PM_MIN(span->first, time), PM_MAX(span->last, time)};
}

/* The times of the samples; of all records if there are none, as in a hardware trace. */
static struct pm_error *measure_span(struct pm_reader *reader, struct pm_range *span)
{
	PM_AUTO(pm_batch_free) struct pm_batch batch = {0};
	struct pm_range samples = {UINT64_MAX, 0}, others = samples;

	pm_reader_expect_second_pass(reader);
	do {
		PM_TRY(pm_stage_next(pm_reader_stage(reader), &batch));
		pm_vector_each(record, &batch.records) {
			if (record->time)
				widen(record->type == PM_RECORD_SAMPLE ? &samples : &others,
				      record->time);
		}
	} while (batch.records.count);
	if (samples.last || others.last)
		*span = samples.last ? samples : others;
	return pm_reader_rewind(reader);
}

static struct pm_error *find_span(struct pm_run *run, struct pm_range *span)
{
	const struct pm_reader_facts *facts = pm_reader_facts(run->reader);

	if (pm_feature_sample_time(&run->header->features, &span->first, &span->last) &&
	    span->first && span->first <= span->last)
		return NULL;
	*span = (struct pm_range){0};
	if (!facts->size && !S_ISREG(facts->status.st_mode))
		return pm_error_new(
			PM_ERROR_USAGE,
			"%s: a stream does not say how long it is, so it has no percent "
			"slices; give times in seconds, or save it to a file",
			facts->name);
	return measure_span(run->reader, span);
}

static struct pm_error *prepare(struct filter_stage *self)
{
	struct pm_range span = {0};

	if (self->selection->shares.count)
		PM_TRY(find_span(self->run, &span));
	PM_TRY(pm_selection_times(self->selection, span, &self->times));
	/* A sample with a deferred chain is resolved when the chain comes, perhaps after the end.
	 */
	self->state_end = self->times.ranges.count && !self->tracks_chains
				  ? pm_vector_last(&self->times.ranges)->last
				  : UINT64_MAX;
	return NULL;
}

static struct pm_error *create_stage(struct pm_transform *transform, struct pm_run *run,
				     struct pm_stage **ret)
{
	struct pm_filter *filter = PM_CONTAINER_OF(transform, struct pm_filter, transform);
	struct filter_stage *self = malloc(sizeof(*self));

	PM_TRY_ALLOC(self);
	*self = (struct filter_stage){
		.stage = {.next = next, .destroy = destroy_stage},
		.filter = filter,
		.selection = &filter->selection,
		.run = run,
		.makes_slice = !(run->needs & PM_NEED_COUNTER_DELTAS),
		.tracks_chains = defers_chains(run->header),
		.rebaser.header = run->header,
	};
	struct pm_error *error = prepare(self);

	if (error)
		destroy_stage(&self->stage);
	else
		*ret = &self->stage;
	return error;
}

static unsigned more_needs(const struct pm_transform *transform, const struct pm_header *header)
{
	const struct pm_filter *filter = PM_CONTAINER_OF(transform, struct pm_filter, transform);
	/* In the file, a thread's chain or exit can come before its samples on another CPU. */
	bool needs_order = defers_chains(header) || reads_counters(header);

	return (filter->selection.comms.atoms.count ? PM_NEED_TASKS : 0) |
	       (needs_order ? PM_NEED_ORDER : 0);
}

static void destroy_filter(struct pm_transform *transform)
{
	struct pm_filter *filter = PM_CONTAINER_OF(transform, struct pm_filter, transform);

	pm_selection_free(&filter->selection);
	free(filter);
}

struct pm_error *pm_filter_plan(struct pm_plan *plan, struct pm_filter **ret)
{
	struct pm_filter *filter = calloc(1, sizeof(*filter));

	PM_TRY_ALLOC(filter);
	filter->transform = (struct pm_transform){
		.place = PM_PLACE_FILTER,
		.more_needs = more_needs,
		.create_stage = create_stage,
		.destroy = destroy_filter,
	};
	PM_TRY(pm_plan_add_transform(plan, &filter->transform));
	*ret = filter;
	return NULL;
}
