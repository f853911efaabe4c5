#include "stream/data_output.h"

#include <fcntl.h>

#define WRITE_SIZE (256 * PM_KIB)
/* From this size on, a system call of its own is cheaper than a copy. */
#define DIRECT_SIZE (32 * PM_KIB)

struct pm_data_output pm_data_output_to(int fd, const char *name, bool swap)
{
	struct stat status;

	return (struct pm_data_output){
		.file = {.fd = fd, .name = name},
		.stream = {.fd = fd, .name = name},
		.is_new_file = fstat(fd, &status) == 0 && S_ISREG(status.st_mode) &&
			       !status.st_size && lseek(fd, 0, SEEK_CUR) == 0 &&
			       !(fcntl(fd, F_GETFL) & O_APPEND),
		.swap = swap,
	};
}

struct pm_error *pm_data_output_compress(struct pm_data_output *output, int level, unsigned helpers)
{
	return pm_packer_create(level, helpers, output->swap, &output->packer);
}

static struct pm_error *write_out(struct pm_data_output *output, struct pm_bytes after_pending)
{
	struct pm_bytes parts[] = {pm_buffer_view(&output->pending), after_pending};

	PM_TRY(pm_buffer_check(&output->pending));
	if (output->is_new_file)
		PM_TRY(pm_appender_add(&output->file, parts, PM_COUNT_OF(parts)));
	else
		for (size_t i = 0; i < PM_COUNT_OF(parts); i++)
			PM_TRY(pm_pipe_writer_put(&output->stream, parts[i]));
	output->written += output->pending.size + after_pending.size;
	output->pending.size = 0;
	return NULL;
}

static struct pm_error *write_if_full(struct pm_data_output *output)
{
	return output->pending.size >= WRITE_SIZE ? write_out(output, (struct pm_bytes){0}) : NULL;
}

struct pm_error *pm_data_output_seal(struct pm_data_output *output)
{
	if (output->packer)
		PM_TRY(pm_packer_drain(output->packer, &output->pending));
	return write_if_full(output);
}

struct pm_error *pm_data_output_put(struct pm_data_output *output, struct pm_bytes bytes)
{
	if (bytes.size >= DIRECT_SIZE) {
		PM_TRY(pm_data_output_seal(output));
		return write_out(output, bytes);
	}
	if (output->packer && !pm_packer_is_empty(output->packer))
		PM_TRY(pm_packer_add_verbatim(output->packer, bytes, &output->pending));
	else
		pm_buffer_bytes(&output->pending, bytes);
	return write_if_full(output);
}

struct pm_error *pm_data_output_put_records(struct pm_data_output *output, struct pm_bytes records)
{
	if (!output->packer)
		return pm_data_output_put(output, records);
	PM_TRY(pm_packer_add_records(output->packer, records, &output->pending));
	return write_if_full(output);
}

struct pm_error *pm_data_output_copy(struct pm_data_output *output, struct pm_file_range range)
{
	PM_TRY(pm_data_output_seal(output));
	for (uint64_t at = 0, step; at < range.size; at += step) {
		step = PM_MIN(range.size - at, WRITE_SIZE);
		uint8_t *room = pm_buffer_reserve(&output->pending, step);

		PM_TRY_ALLOC(room);
		PM_TRY(pm_file_read_at(range.fd, "the recording", room, step, range.offset + at));
		output->pending.size += step;
		PM_TRY(write_if_full(output));
	}
	return NULL;
}

struct pm_error *pm_data_output_flush(struct pm_data_output *output)
{
	PM_TRY(pm_data_output_seal(output));
	PM_TRY(write_out(output, (struct pm_bytes){0}));
	return pm_appender_flush(&output->file);
}

void pm_data_output_free(struct pm_data_output *output)
{
	pm_packer_destroy(output->packer);
	pm_appender_free(&output->file);
	pm_pipe_writer_free(&output->stream);
	pm_buffer_free(&output->pending);
}
