/*
 * A recording in any container, through the reader, the ordering and the CTF sink: once as a file,
 * and once from a pipe, with --salvage and the smallest memory budget.
 */
#include <fcntl.h>
#include <stdlib.h>

#include "fuzz.h"
#include "pipeline/pipeline.h"
#include "sinks/ctf/ctf.h"

static struct pm_error *run_plan(struct pm_plan *plan, int fd, bool salvage)
{
	/* The trace is never published, so the sink removes it. */
	struct pm_ctf_options options = {.path = "/dev/shm/perfmill-fuzz.ctf", .all = true};
	PM_AUTO(pm_reader_destroyp) struct pm_reader *reader = NULL;
	struct pm_sink *sink;

	PM_TRY(pm_reader_open_fd(fd, "input", &(struct pm_reader_options){.salvage = salvage},
				 &reader));
	PM_TRY(pm_ctf_sink_create(&options, &sink));
	PM_TRY(pm_plan_add_sink(plan, sink));
	PM_TRY(pm_plan_run(plan, reader));
	return sink->ops->finish ? sink->ops->finish(sink) : NULL;
}

static void convert(int fd, bool salvage, size_t memory_budget)
{
	struct pm_plan plan = {.threads = 1, .memory_budget = memory_budget};
	struct pm_error *error = run_plan(&plan, fd, salvage);

	/* No input of this size has a right to that much memory. */
	assert(!error || error->kind != PM_ERROR_NO_MEMORY);
	pm_error_free(error);
	pm_plan_free(&plan);
	close(fd);
}

/* A pipe that holds as much of the input as fits. */
static int filled_pipe(const uint8_t *data, size_t size)
{
	int ends[2];

	if (pipe2(ends, O_NONBLOCK) < 0 || write(ends[1], data, size) < 0)
		abort();
	close(ends[1]);
	return ends[0];
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	convert(fuzz_file(data, size), false, 0);
	convert(filled_pipe(data, size), true, 1);
	return 0;
}
