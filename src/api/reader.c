#include "api/reader.h"

#include "transform/selection.h"

static unsigned needs_of(uint64_t flags)
{
	unsigned needs = PM_NEED_SAMPLES;

	if (flags & PERFMILL_READ_STACKS)
		needs |= PM_NEED_MAPS;
	if (flags & (PERFMILL_READ_STACKS | PERFMILL_READ_TASKS))
		needs |= PM_NEED_TASKS;
	if (flags & (PERFMILL_READ_STACKS | PERFMILL_READ_TASKS | PERFMILL_READ_TIME_ORDER))
		needs |= PM_NEED_ORDER | PM_NEED_COUNTER_DELTAS | PM_NEED_WHOLE_CHAINS;
	return needs;
}

static struct pm_error *open_symbols(struct perfmill_reader *reader,
				     const struct perfmill_symbol_options *options)
{
	PM_TRY(pm_api_symbols_open(&reader->symbols, options));
	PM_TRY(pm_symbolizer_create(reader->symbols.symbols, reader->input, &reader->symbolizer));
	return pm_resolver_create(reader->symbolizer, &reader->resolver);
}

PM_DEFINE_AUTO(perfmill_reader, perfmill_reader_close)

/* `fd` is NULL to open the name. */
static struct pm_error *open_reader(const int *fd, const char *name,
				    const struct perfmill_reader_options *given,
				    struct perfmill_reader **ret)
{
	PM_AUTO(perfmill_reader_closep) struct perfmill_reader *reader = calloc(1, sizeof(*reader));
	struct perfmill_reader_options options;

	PM_TRY_ALLOC(reader);
	reader->name = strdup(name);
	PM_TRY_ALLOC(reader->name);
	PM_TRY(pm_api_copy_in(&options, given));
	PM_TRY(pm_api_check_flags(options.flags, PERFMILL_READ_SALVAGE));
	PM_TRY(pm_api_monitor(options.callbacks, &reader->callbacks, &reader->plan.monitor));
	PM_TRY(pm_api_plan_filter(&reader->plan, options.filter));
	PM_TRY(pm_api_plan_itrace(&reader->plan, options.itrace, &reader->symbols,
				  options.symbols));
	reader->plan.needs =
		needs_of(options.flags | (options.itrace ? PERFMILL_READ_TIME_ORDER : 0));
	reader->plan.threads = 1;
	reader->sample = (struct perfmill_sample){.size = sizeof(reader->sample), .raw.data = ""};

	struct pm_reader_options input = {
		.salvage = options.flags & PERFMILL_READ_SALVAGE,
		.monitor = reader->plan.monitor,
	};
	PM_TRY(fd ? pm_reader_open_fd(*fd, reader->name, &input, &reader->input)
		  : pm_reader_open(reader->name, &input, &reader->input));
	reader->has_stages = true;
	PM_TRY(pm_stages_open(&reader->stages, &reader->plan, reader->input));
	reader->is_plain = !reader->stages.run.header->swap && !reader->stages.run.system;
	if (options.flags & PERFMILL_READ_STACKS)
		PM_TRY(open_symbols(reader, options.symbols));
	*ret = PM_TAKE(reader);
	return NULL;
}

struct perfmill_error *perfmill_reader_open(const char *path,
					    const struct perfmill_reader_options *options,
					    struct perfmill_reader **ret)
{
	return pm_api_error(open_reader(NULL, path, options, ret));
}

struct perfmill_error *perfmill_reader_open_fd(int fd, const char *name,
					       const struct perfmill_reader_options *options,
					       struct perfmill_reader **ret)
{
	return pm_api_error(open_reader(&fd, name, options, ret));
}

void perfmill_reader_close(struct perfmill_reader *reader)
{
	if (!reader)
		return;
	if (reader->resolver)
		pm_resolver_destroy(reader->resolver);
	if (reader->symbolizer)
		pm_symbolizer_destroy(reader->symbolizer);
	pm_batch_free(&reader->batch);
	if (reader->has_stages)
		pm_stages_close(&reader->stages);
	pm_plan_free(&reader->plan);
	pm_reader_destroy(reader->input);
	pm_api_symbols_close(&reader->symbols);
	pm_vector_free(&reader->callchain.list);
	pm_vector_free(&reader->counters);
	pm_vector_free(&reader->branches);
	pm_vector_free(&reader->user_registers.list);
	pm_vector_free(&reader->interrupt_registers.list);
	pm_vector_free(&reader->frames);
	pm_vector_free(&reader->frame_pointers);
	free(reader->name);
	free(reader);
}

struct pm_error *pm_api_refill(struct perfmill_reader *reader)
{
	reader->next = reader->end = reader->current = NULL;
	if (reader->has_failed)
		return pm_error_new(PM_ERROR_USAGE, "%s: cannot read on after an error",
				    reader->name);
	pm_batch_clear(&reader->batch);
	struct pm_error *error = pm_stages_next(&reader->stages, &reader->batch);

	reader->has_failed = error;
	if (!error && reader->batch.records.count) {
		reader->next = reader->batch.records.items;
		reader->end = reader->next + reader->batch.records.count;
	}
	return error;
}

struct perfmill_error *perfmill_reader_next(struct perfmill_reader *reader,
					    const struct perfmill_record **ret)
{
	struct pm_error *error = reader->next == reader->end ? pm_api_refill(reader) : NULL;

	if (error)
		return pm_api_error(error);
	*ret = NULL;
	if (reader->next == reader->end)
		return NULL;
	const struct pm_record *record = reader->current = reader->next++;

	reader->record = (struct perfmill_record){
		.type = pm_load32(record->bytes, record->swap),
		.misc = pm_record_misc(record),
		.is_swapped = record->swap,
		.time = record->event ? pm_record_origin(record).time : PERFMILL_NO_TIME,
		.event = pm_api_event(pm_record_counted_event(record)),
		.bytes = {(const char *)record->bytes, record->size},
	};
	*ret = &reader->record;
	return NULL;
}

const struct perfmill_event *perfmill_reader_event_at(const struct perfmill_reader *reader,
						      size_t index)
{
	const struct pm_header *header = pm_reader_header(reader->input);

	return index < header->events.count ? pm_api_event(header->events.items[index]) : NULL;
}

const struct perfmill_event *perfmill_reader_event(const struct perfmill_reader *reader,
						   const char *name)
{
	pm_vector_each(event, &pm_reader_header(reader->input)->events) {
		if (pm_event_name_matches(name, (*event)->name))
			return pm_api_event(*event);
	}
	return NULL;
}

struct perfmill_bytes perfmill_reader_fact(const struct perfmill_reader *reader,
					   enum perfmill_fact fact)
{
	static const unsigned features[] = {
		[PERFMILL_FACT_HOSTNAME] = PM_FEATURE_HOSTNAME,
		[PERFMILL_FACT_KERNEL_RELEASE] = PM_FEATURE_OSRELEASE,
		[PERFMILL_FACT_PERF_VERSION] = PM_FEATURE_VERSION,
		[PERFMILL_FACT_ARCHITECTURE] = PM_FEATURE_ARCH,
		[PERFMILL_FACT_CPU_MODEL] = PM_FEATURE_CPUDESC,
	};

	if ((size_t)fact >= PM_COUNT_OF(features))
		return pm_api_bytes((struct pm_bytes){0});
	return pm_api_bytes(
		pm_feature_text(&pm_reader_header(reader->input)->features, features[fact]));
}

static struct perfmill_reader *reader_of(const struct perfmill_record *record)
{
	return PM_CONTAINER_OF(record, struct perfmill_reader, record);
}

const struct perfmill_task *perfmill_record_task(const struct perfmill_record *record)
{
	struct perfmill_reader *reader = reader_of(record);
	struct perfmill_task task = {.size = sizeof(task), .time = record->time, .comm.data = ""};

	if (record->type == PM_RECORD_COMM) {
		struct pm_comm comm = pm_comm_decode(reader->current);

		task.change = comm.exec ? PERFMILL_TASK_EXEC : PERFMILL_TASK_RENAME;
		task.pid = comm.pid;
		task.tid = comm.tid;
		task.parent_pid = task.parent_tid = -1;
		task.comm = pm_api_bytes(comm.name);
	} else if (record->type == PM_RECORD_FORK || record->type == PM_RECORD_EXIT) {
		struct pm_fork fork = pm_fork_decode(reader->current);

		task.change =
			record->type == PM_RECORD_FORK ? PERFMILL_TASK_FORK : PERFMILL_TASK_EXIT;
		task.time = task.time == PERFMILL_NO_TIME ? fork.time : task.time;
		task.pid = fork.pid;
		task.tid = fork.tid;
		task.parent_pid = fork.ppid;
		task.parent_tid = fork.ptid;
	} else {
		return NULL;
	}
	reader->task = task;
	return &reader->task;
}

const struct perfmill_map *perfmill_record_map(const struct perfmill_record *record)
{
	struct perfmill_reader *reader = reader_of(record);

	if (record->type != PM_RECORD_MMAP && record->type != PM_RECORD_MMAP2)
		return NULL;
	struct pm_mmap map = pm_mmap_decode(reader->current);

	reader->map_build_id = map.build_id;
	reader->map = (struct perfmill_map){
		.size = sizeof(reader->map),
		.time = record->time,
		.pid = map.pid,
		.tid = map.tid,
		.start = map.start,
		.length = map.length,
		.file_offset = map.pgoff,
		.prot = map.prot,
		.flags = map.flags,
		.path = pm_api_bytes(map.path),
		.build_id = {(const char *)reader->map_build_id.bytes, map.build_id.size},
	};
	return &reader->map;
}
