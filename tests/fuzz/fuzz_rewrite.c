/*
 * Whatever the reader accepts must come back the same from every container, and must go through
 * every transform of inject's without a crash.
 */
#include <stdio.h>

#include "base/hash.h"
#include "fuzz.h"
#include "sinks/perf_data/sink.h"
#include "transform/build_ids.h"
#include "transform/compat.h"
#include "transform/sched_stat.h"
#include "transform/scrub.h"

static struct pm_error *open_from_start(int fd, struct pm_reader **ret)
{
	lseek(fd, 0, SEEK_SET);
	return pm_reader_open_fd(fd, "input", &(struct pm_reader_options){0}, ret);
}

/* The others are encoded again, or added. */
static bool is_copied(uint32_t type)
{
	return type < PM_RECORD_USER_START || type == PM_RECORD_SAMPLE_WITHOUT_EVENT;
}

static struct pm_error *hash_records(int fd, uint64_t *hash)
{
	PM_AUTO(pm_reader_destroyp) struct pm_reader *reader = NULL;
	PM_AUTO(pm_batch_free) struct pm_batch batch = {0};

	*hash = 0;
	PM_TRY(open_from_start(fd, &reader));
	do {
		PM_TRY(pm_stage_next(pm_reader_stage(reader), &batch));
		pm_vector_each(record, &batch.records)
			if (is_copied(record->type))
				*hash = pm_hash_bytes(
					*hash, (struct pm_bytes){record->bytes, record->size});
	} while (batch.records.count);
	return NULL;
}

static struct pm_error *add_transforms(struct pm_plan *plan, struct pm_reader *reader,
				       struct pm_sink *sink)
{
	struct pm_build_id_options build_ids = {.symfs = "/nonexistent"};
	struct pm_edit *edit;

	PM_TRY(pm_sched_stat_plan(plan));
	PM_TRY(pm_build_id_records_plan(plan, &build_ids));
	PM_TRY(pm_build_id_maps_plan(plan, &build_ids));
	PM_TRY(pm_scrub_edit_create(&edit));
	PM_TRY(pm_perf_data_sink_add_edit(sink, edit));
	PM_TRY(pm_compat_plan(plan, pm_reader_header(reader), false, &edit));
	return pm_perf_data_sink_add_edit(sink, edit);
}

static struct pm_error *rewrite(int input, int output, const struct pm_perf_data_options *options,
				bool transforms)
{
	PM_AUTO(pm_reader_destroyp) struct pm_reader *reader = NULL;
	PM_AUTO(pm_plan_free) struct pm_plan plan = {.threads = 1};
	struct pm_sink *sink;

	PM_TRY(open_from_start(input, &reader));
	PM_TRY(pm_perf_data_sink_create(output, "output", options, &sink));
	PM_TRY(pm_plan_add_sink(&plan, sink));
	if (transforms)
		PM_TRY(add_transforms(&plan, reader, sink));
	return pm_plan_run(&plan, reader);
}

static bool went_well(struct pm_error *error)
{
	bool result = !error;

	pm_error_free(error);
	return result;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	uint64_t choice = pm_hash_bytes(0, (struct pm_bytes){data, size});
	struct pm_perf_data_options options = {.container = PM_CONTAINER_V2 + choice % 3,
					       .compression_level = choice / 3 % 2};
	PM_AUTO_CLOSE int input = fuzz_file(data, size);
	PM_AUTO_CLOSE int copy = fuzz_file(data, 0);
	PM_AUTO_CLOSE int transformed = fuzz_file(data, 0);
	uint64_t before, after;

	if (!went_well(hash_records(input, &before)))
		return 0;
	if (went_well(rewrite(input, copy, &options, false))) {
		struct pm_error *error = hash_records(copy, &after);

		if (error)
			fprintf(stderr, "%s\n", error->message);
		assert(!error && after == before);
	}
	pm_error_free(rewrite(input, transformed, &options, true));
	return 0;
}
