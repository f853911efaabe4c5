#include "stream/reader.h"

#include <inttypes.h>

#include "stream/container.h"
#include "stream/scanner.h"

/* simpleperf can put many megabytes of symbols before the description of its tracepoints. */
#define PROLOGUE_BATCH_LIMIT 64

struct pm_reader {
	struct pm_stage stage;
	struct pm_reader_facts facts;
	struct pm_monitor monitor;
	struct pm_source source;
	struct pm_header header;
	struct pm_scanner scanner;
	/* What opening read ahead, to complete the header, and the error that stopped it. */
	PM_VECTOR(struct pm_batch) prologue;
	size_t prologue_given;
	bool prologue_paused;
	struct pm_error *prologue_error;
};

static void drop_prologue(struct pm_reader *reader)
{
	pm_vector_each(batch, &reader->prologue)
		pm_batch_free(batch);
	pm_vector_free(&reader->prologue);
}

static struct pm_error *next_batch(struct pm_stage *stage, struct pm_batch *batch)
{
	struct pm_reader *reader = PM_CONTAINER_OF(stage, struct pm_reader, stage);

	if (reader->prologue_given < reader->prologue.count) {
		PM_SWAP(*batch, reader->prologue.items[reader->prologue_given]);
		if (++reader->prologue_given == reader->prologue.count)
			drop_prologue(reader);
		return NULL;
	}
	if (reader->prologue_error)
		return PM_TAKE(reader->prologue_error);
	return pm_scanner_next(&reader->scanner, batch);
}

static bool has_kernel_record(const struct pm_batch *batch)
{
	pm_vector_each(record, &batch->records)
		if (record->event)
			return true;
	return false;
}

/* Events and features can come as records, ahead of the kernel's. */
static struct pm_error *read_prologue(struct pm_reader *reader)
{
	reader->scanner.prompt = true;
	for (bool done = false; !done && reader->prologue.count < PROLOGUE_BATCH_LIMIT;) {
		PM_TRY_ALLOC(pm_vector_push(&reader->prologue, (struct pm_batch){0}));
		struct pm_batch *batch = pm_vector_last(&reader->prologue);

		reader->prologue_error = pm_scanner_next(&reader->scanner, batch);
		reader->prologue_paused = batch->is_urgent;
		batch->is_urgent = false;
		done = reader->prologue_error || !batch->records.count || has_kernel_record(batch);
		if (reader->prologue_error) {
			pm_batch_free(batch);
			reader->prologue.count--;
		}
	}
	reader->scanner.prompt = reader->scanner.was_slow = false;
	/* A file's header is whole without its records, so damage there can wait for who reads
	 * them. */
	if (reader->prologue_error && (reader->header.container == PM_CONTAINER_PIPE ||
				       reader->prologue_error->kind != PM_ERROR_CORRUPT))
		return pm_reader_locate(reader, PM_TAKE(reader->prologue_error));
	return NULL;
}

static struct pm_error *check_owner(const struct pm_reader *reader)
{
	uid_t owner = reader->source.status.st_uid;

	if (reader->source.is_stream || owner == 0 || owner == geteuid())
		return NULL;
	return pm_error_new(PM_ERROR_USAGE,
			    "'%s' is not owned by the current user or root (use -f to override)",
			    reader->facts.name);
}

static struct pm_error *load(struct pm_reader *reader, const struct pm_reader_options *options)
{
	PM_AUTO(pm_buffer_free) struct pm_buffer missing = {0};
	struct pm_reader_facts *facts = &reader->facts;
	struct pm_source *source = &reader->source;

	if (options->check_owner)
		PM_TRY(check_owner(reader));
	PM_TRY(pm_error_wrap(pm_container_load(source, options->salvage, &reader->header, &missing),
			     "%s", source->parts.items[0].name));
	if (missing.size)
		pm_warn(&reader->monitor, "%s: %s; reading all whole records", facts->name,
			pm_buffer_string(&missing));
	facts->directory = source->is_directory ? facts->name : NULL;
	facts->status = source->status;
	for (size_t i = 0; i < source->parts.count && !source->is_stream; i++)
		facts->size += source->parts.items[i].end - source->parts.items[i].start;
	facts->bytes_to_read = facts->size;
	reader->scanner.salvage = options->salvage;
	reader->scanner.warned_of_loss = missing.size;
	pm_scanner_start(&reader->scanner);
	return read_prologue(reader);
}

/* Opens `fd`, or the path `name` if that is -1. */
static struct pm_error *open_reader(int fd, const char *name,
				    const struct pm_reader_options *options, struct pm_reader **ret)
{
	PM_AUTO(pm_reader_destroyp) struct pm_reader *reader = calloc(1, sizeof(*reader));

	PM_TRY_ALLOC(reader);
	reader->stage.next = next_batch;
	reader->monitor = options->monitor;
	reader->source.monitor = &reader->monitor;
	reader->scanner.source = &reader->source;
	reader->scanner.header = &reader->header;
	reader->scanner.facts = &reader->facts;
	reader->scanner.aux_fd = -1;
	PM_TRY_ALLOC(reader->facts.name = pm_arena_copy(&reader->header.arena, pm_bytes_of(name)));
	PM_TRY(fd < 0 ? pm_source_open(&reader->source, name)
		      : pm_source_open_fd(&reader->source, fd, name));
	PM_TRY(load(reader, options));
	*ret = PM_TAKE(reader);
	return NULL;
}

struct pm_error *pm_reader_open(const char *path, const struct pm_reader_options *options,
				struct pm_reader **ret)
{
	if (strcmp(path, "-") == 0)
		return open_reader(STDIN_FILENO, "standard input", options, ret);
	return open_reader(-1, path, options, ret);
}

struct pm_error *pm_reader_open_fd(int fd, const char *name,
				   const struct pm_reader_options *options, struct pm_reader **ret)
{
	if (fd < 0)
		return pm_error_new(PM_ERROR_USAGE, "'%s' is not an open file", name);
	return open_reader(fd, name, options, ret);
}

void pm_reader_destroy(struct pm_reader *reader)
{
	if (!reader)
		return;
	drop_prologue(reader);
	pm_error_free(reader->prologue_error);
	pm_scanner_free(&reader->scanner);
	pm_source_close(&reader->source);
	pm_vector_free(&reader->facts.aux_buffers);
	pm_header_free(&reader->header);
	free(reader);
}

struct pm_header *pm_reader_header(struct pm_reader *reader)
{
	return &reader->header;
}

const struct pm_reader_facts *pm_reader_facts(const struct pm_reader *reader)
{
	return &reader->facts;
}

struct pm_stage *pm_reader_stage(struct pm_reader *reader)
{
	return &reader->stage;
}

void pm_reader_be_prompt(struct pm_reader *reader)
{
	if (reader->prologue.count)
		pm_vector_last(&reader->prologue)->is_urgent = reader->prologue_paused;
	reader->scanner.prompt = true;
}

void pm_reader_expect_second_pass(struct pm_reader *reader)
{
	reader->facts.bytes_to_read = 2 * reader->facts.size;
}

struct pm_error *pm_reader_rewind(struct pm_reader *reader)
{
	if (reader->source.is_stream)
		return pm_error_new(PM_ERROR_USAGE, "'%s' is a stream, which cannot be read twice",
				    reader->facts.name);
	drop_prologue(reader);
	pm_error_free(PM_TAKE(reader->prologue_error));
	reader->facts.bytes_read = reader->facts.bytes_to_read - reader->facts.size;
	pm_scanner_start(&reader->scanner);
	return NULL;
}

bool pm_reader_plain_ahead(const struct pm_reader *reader, uint64_t *position, uint64_t *end)
{
	const struct pm_scanner *scanner = &reader->scanner;
	const bool *has = reader->header.features.present;

	if (reader->source.is_stream || reader->prologue.count || reader->prologue_error ||
	    scanner->ended || scanner->salvage || scanner->unpacking ||
	    has[PM_FEATURE_COMPRESSED] || has[PM_FEATURE_AUXTRACE])
		return false;
	*position = pm_scanner_position(scanner);
	*end = PM_POSITION(PM_POSITION_PART(*position), pm_scanner_part(scanner)->end);
	return true;
}

struct pm_error *pm_reader_skip_to(struct pm_reader *reader, uint64_t position)
{
	pm_scanner_skip_to(&reader->scanner, position);
	return pm_reader_report(reader);
}

struct pm_error *pm_reader_read_at(const struct pm_reader *reader, uint64_t position, size_t size,
				   struct pm_buffer *out)
{
	return pm_source_read_at(&reader->source, position, size, out);
}

void pm_reader_count_read(struct pm_reader *reader, uint64_t size)
{
	reader->facts.bytes_read += size;
}

struct pm_error *pm_reader_locate(const struct pm_reader *reader, struct pm_error *error)
{
	if (!error || !error->has_position)
		return error;
	size_t part = PM_MIN(PM_POSITION_PART(error->position), reader->source.parts.count - 1);
	uint64_t offset = PM_POSITION_OFFSET(error->position);

	error->has_position = false;
	return pm_error_wrap(error, "%s: " PM_OFFSET_FORMAT, reader->source.parts.items[part].name,
			     offset, offset);
}

struct pm_error *pm_reader_report(const struct pm_reader *reader)
{
	return pm_scanner_report(&reader->scanner);
}
