/*
 * Intel PT through the decoder and --strip. The input is a byte that picks the letters, the traced
 * program's ELF file and a recording. Every record that comes out must be whole.
 */
#include "format/sample.h"
#include "format/trace.h"
#include "fuzz.h"
#include "itrace/itrace.h"
#include "pipeline/stages.h"
#include "symbols/symbols.h"
#include "transform/strip.h"

#define PROGRAM_SIZE 512
#define PROGRAM_FD 77 /* the seeds map /proc/self/fd/77 */
#define RECORD_LIMIT 100000

static const char *const letters[] = {
	"ibxwpe", "i100usle", "i7igl3", "i16tcrg2", "qibxwpe", "qqip", "bs5Z", "i1000ilxwp",
};

static struct pm_error *check_records(struct pm_stages *stages, struct pm_batch *batch)
{
	struct pm_sample sample;

	for (size_t count = 0; count < RECORD_LIMIT; count += batch->records.count) {
		PM_TRY(pm_stages_next(stages, batch));
		if (!batch->records.count)
			break;
		pm_vector_each(record, &batch->records) {
			assert(record->size == pm_load16(record->bytes + 6, record->swap));
			if (record->type != PM_RECORD_SAMPLE)
				continue;
			struct pm_error *damage = pm_sample_decode(record, &sample);

			assert(pm_record_is_decoded(record) && !damage);
		}
	}
	return NULL;
}

static struct pm_error *decode(struct pm_plan *plan, struct pm_symbols *symbols, int fd,
			       const char *chosen)
{
	PM_AUTO(pm_reader_destroyp) struct pm_reader *reader = NULL;
	struct pm_itrace_options options;
	struct pm_transform *transform;
	struct pm_stages stages = {0};
	struct pm_batch batch = {0};

	PM_TRY(pm_reader_open_fd(fd, "input", &(struct pm_reader_options){0}, &reader));
	PM_TRY(pm_itrace_options_parse(chosen, &options));
	PM_TRY(pm_itrace_create(&options, true, symbols, &transform));
	PM_TRY(pm_plan_add_transform(plan, transform));
	PM_TRY(pm_strip_transform_create(&transform));
	PM_TRY(pm_plan_add_transform(plan, transform));
	struct pm_error *error = pm_stages_open(&stages, plan, reader);

	if (!error)
		error = check_records(&stages, &batch);
	pm_batch_free(&batch);
	pm_stages_close(&stages);
	return error;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (size <= PROGRAM_SIZE)
		return 0;
	struct pm_plan plan = {.threads = 1};
	struct pm_symbols *symbols = NULL;
	int program = fuzz_file(data + 1, PROGRAM_SIZE - 1);
	int recording = fuzz_file(data + PROGRAM_SIZE, size - PROGRAM_SIZE);
	struct pm_error *error = pm_symbols_create(&(struct pm_symbols_options){0}, &symbols);

	dup2(program, PROGRAM_FD);
	if (!error)
		error = decode(&plan, symbols, recording, letters[data[0] % PM_COUNT_OF(letters)]);
	assert(!error || error->kind != PM_ERROR_NO_MEMORY);
	pm_error_free(error);
	pm_plan_free(&plan);
	pm_symbols_destroy(symbols);
	close(recording);
	close(program);
	return 0;
}
