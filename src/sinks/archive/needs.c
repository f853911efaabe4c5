#include "sinks/archive/needs.h"

#include <stdatomic.h>

#include "format/deferred_chain.h"
#include "symbols/resolver.h"
#include "transform/hits.h"

struct worker {
	struct pm_resolver *resolver;
	/* Both by their own address. */
	struct pm_table binaries;
	struct pm_table kernel_locations;
	const struct pm_binary *last_binary; /* which the next frame is likely in too */
};

struct needs_sink {
	struct pm_sink sink;
	struct pm_symbols *symbols;
	struct pm_symbol_needs *needs;
	bool keeps_trace;
	atomic_bool needs_all;
	struct pm_symbolizer *symbolizer;
	PM_VECTOR(struct worker) workers;
};

static struct needs_sink *self_of(struct pm_sink *sink)
{
	return PM_CONTAINER_OF(sink, struct needs_sink, sink);
}

static struct pm_error *begin(struct pm_sink *sink, const struct pm_run *run)
{
	struct needs_sink *self = self_of(sink);

	PM_TRY(pm_symbolizer_create(self->symbols, run->reader, &self->symbolizer));
	while (self->workers.count < run->workers) {
		PM_TRY_ALLOC(pm_vector_push(&self->workers, (struct worker){0}));
		PM_TRY(pm_resolver_create(self->symbolizer,
					  &pm_vector_last(&self->workers)->resolver));
	}
	return NULL;
}

static struct pm_error *observe(struct pm_sink *sink, const struct pm_batch *batch,
				PM_UNUSED unsigned slot)
{
	struct needs_sink *self = self_of(sink);

	/* It has no time, so it is ahead of the records that do. */
	pm_vector_each(record, &batch->records) {
		if (record->time)
			break;
		if (self->keeps_trace && record->type == PM_RECORD_AUXTRACE_INFO)
			self->needs_all = true;
	}
	return NULL;
}

static struct pm_error *add_to_set(struct pm_table *set, const void *member)
{
	PM_TRY_ALLOC(member && pm_table_add(set, (uintptr_t)member));
	return NULL;
}

static struct pm_error *need_site(struct worker *worker, const struct pm_site *site)
{
	if (!site->binary)
		return NULL;
	/* Locating is also what finds out that a binary's symbols are missing. */
	const struct pm_location *location = pm_resolver_locate(worker->resolver, site);
	PM_TRY_ALLOC(location);
	if (site->binary->kind == PM_OBJECT_KERNEL)
		PM_TRY(add_to_set(&worker->kernel_locations, location));
	if (site->binary == worker->last_binary)
		return NULL;
	worker->last_binary = site->binary;
	return add_to_set(&worker->binaries, site->binary);
}

static struct pm_error *need_address(struct worker *worker, const struct pm_context *context,
				     enum pm_cpumode cpumode, uint64_t address, uint64_t time)
{
	struct pm_frame frame;

	PM_TRY(pm_resolver_frame(worker->resolver, context, cpumode, address, time, &frame));
	return need_site(worker, &frame.site);
}

/* A tracepoint's text can name the kernel functions that its fields point to. */
static struct pm_error *need_fields(struct worker *worker, const struct pm_context *context,
				    const struct pm_sample *sample)
{
	const struct pm_tracepoint *tracepoint = sample->event->tracepoint;

	for (size_t i = 0; tracepoint && i < tracepoint->field_count; i++)
		if (tracepoint->fields[i].is_address)
			PM_TRY(need_address(worker, context, PM_CPUMODE_KERNEL,
					    pm_field_number(&tracepoint->fields[i], sample->raw),
					    sample->origin.time));
	return NULL;
}

static struct pm_error *need_sample(struct worker *worker, const struct pm_record *record,
				    const struct pm_context *context)
{
	struct pm_sample sample;
	struct pm_stack stack;

	PM_TRY(pm_sample_decode(record, &sample));
	PM_TRY(pm_resolver_stack(worker->resolver, &sample, context, &stack));
	for (size_t i = 0; i < stack.count; i++)
		PM_TRY(need_site(worker, &stack.frames[i].site));
	PM_TRY(need_address(worker, context, PM_CPUMODE_UNKNOWN, sample.ip, record->time));
	if (sample.addr)
		PM_TRY(need_address(worker, context, PM_CPUMODE_UNKNOWN, sample.addr,
				    record->time));
	for (size_t i = 0; i < pm_branch_count(&sample); i++) {
		struct pm_branch branch = pm_branch_at(&sample, i);

		PM_TRY(need_address(worker, context, PM_CPUMODE_UNKNOWN, branch.from,
				    record->time));
		PM_TRY(need_address(worker, context, PM_CPUMODE_UNKNOWN, branch.to, record->time));
	}
	return need_fields(worker, context, &sample);
}

static struct pm_error *need_deferred_chain(struct worker *worker, const struct pm_record *record,
					    const struct pm_context *context)
{
	struct pm_words chain = pm_deferred_chain_decode(record);

	for (size_t i = 0; i < chain.count; i++)
		PM_TRY(need_address(worker, context, PM_CPUMODE_USER, pm_word_at(chain, i),
				    record->time));
	return NULL;
}

static struct pm_error *process(struct pm_sink *sink, const struct pm_batch *batch,
				unsigned worker_index, PM_UNUSED unsigned slot)
{
	struct needs_sink *self = self_of(sink);
	struct worker *worker = &self->workers.items[worker_index];

	for (size_t i = 0; i < batch->records.count; i++) {
		const struct pm_record *record = &batch->records.items[i];
		const struct pm_context *context = batch->contexts[i];
		bool is_map = record->type == PM_RECORD_MMAP || record->type == PM_RECORD_MMAP2;
		const struct pm_map *map =
			is_map && self->needs_all ? pm_map_made_by(record, context) : NULL;

		if (map)
			PM_TRY(add_to_set(&worker->binaries, pm_binary_of(self->symbolizer, map)));
		else if (record->type == PM_RECORD_SAMPLE)
			PM_TRY(need_sample(worker, record, context));
		else if (record->type == PM_RECORD_CALLCHAIN_DEFERRED)
			PM_TRY(need_deferred_chain(worker, record, context));
	}
	return NULL;
}

static struct pm_error *gather(const struct worker *worker, struct pm_table *seen,
			       struct pm_symbol_needs *needs)
{
	const struct pm_table_entry *entry;

	for (size_t at = 0; (entry = pm_table_next(&worker->binaries, &at));) {
		const struct pm_binary *binary = (const void *)(uintptr_t)entry->key;

		if (pm_table_find(seen, entry->key))
			continue;
		PM_TRY_ALLOC(pm_table_add(seen, entry->key) &&
			     pm_vector_push(&needs->binaries, binary));
		if (binary->kind == PM_OBJECT_MODULE)
			PM_TRY_ALLOC(
				pm_intern(&needs->kernel_names, pm_bytes_of(binary->short_name)));
	}
	for (size_t at = 0; (entry = pm_table_next(&worker->kernel_locations, &at));) {
		const struct pm_location *location = (const void *)(uintptr_t)entry->key;

		if (location->name)
			PM_TRY_ALLOC(pm_intern(&needs->kernel_names,
					       pm_bytes_of(location->linkage_name)));
	}
	return NULL;
}

static int compare_binaries(const void *a, const void *b)
{
	const struct pm_binary *first = *(const struct pm_binary *const *)a;
	const struct pm_binary *second = *(const struct pm_binary *const *)b;
	int order = strcmp(first->path, second->path);

	return order ? order : memcmp(&first->build_id, &second->build_id, sizeof(first->build_id));
}

static void free_workers(struct needs_sink *self)
{
	pm_vector_each(worker, &self->workers) {
		pm_resolver_destroy(worker->resolver);
		pm_table_free(&worker->binaries);
		pm_table_free(&worker->kernel_locations);
	}
	pm_vector_free(&self->workers);
	pm_symbolizer_destroy(PM_TAKE(self->symbolizer));
}

static struct pm_error *end(struct pm_sink *sink)
{
	struct needs_sink *self = self_of(sink);
	PM_AUTO(pm_table_free) struct pm_table seen = {0};

	pm_vector_each(worker, &self->workers)
		PM_TRY(gather(worker, &seen, self->needs));
	pm_vector_sort(&self->needs->binaries, compare_binaries);
	free_workers(self);
	return NULL;
}

static void destroy(struct pm_sink *sink)
{
	free_workers(self_of(sink));
	free(self_of(sink));
}

struct pm_error *pm_symbol_needs_sink_create(struct pm_symbols *symbols, bool keeps_trace,
					     struct pm_symbol_needs *needs, struct pm_sink **ret)
{
	static const struct pm_sink_ops ops = {
		.begin = begin,
		.observe = observe,
		.process = process,
		.end = end,
		.destroy = destroy,
	};
	struct needs_sink *self = calloc(1, sizeof(*self));

	PM_TRY_ALLOC(self);
	self->sink = (struct pm_sink){.ops = &ops, .needs = PM_NEED_SAMPLES | PM_NEED_MAPS};
	self->symbols = symbols;
	self->needs = needs;
	self->keeps_trace = keeps_trace;
	*ret = &self->sink;
	return NULL;
}

void pm_symbol_needs_free(struct pm_symbol_needs *needs)
{
	pm_vector_free(&needs->binaries);
	pm_interner_free(&needs->kernel_names);
}
