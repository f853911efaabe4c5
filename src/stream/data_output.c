#include "stream/data_output.h"

#include <fcntl.h>
#include <zstd.h>

#include "format/header_records.h"

#define WRITE_SIZE (256 * PM_KIB)
/* From this size on, a system call of its own is cheaper than a copy. */
#define DIRECT_SIZE (32 * PM_KIB)
#define PACK_SIZE (PM_EXPANSION_LIMIT / 2)
#define PAYLOAD_LIMIT (PM_ALIGNED_RECORD_SIZE_LIMIT - PM_RECORD_HEADER_SIZE)
#define EMPTY_ZSTD_BLOCK_SIZE 3

static struct pm_error *check_zstd(size_t result)
{
	if (ZSTD_isError(result))
		return pm_error_new(PM_ERROR_UNSUPPORTED, "cannot compress: %s",
				    ZSTD_getErrorName(result));
	return NULL;
}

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

struct pm_error *pm_data_output_compress(struct pm_data_output *output, int level)
{
	PM_TRY_ALLOC(output->compressor = ZSTD_createCCtx());
	return check_zstd(
		ZSTD_CCtx_setParameter(output->compressor, ZSTD_c_compressionLevel, level));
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

/* Flushes the one frame that all records share. Like perf, it never ends that frame. */
static struct pm_error *pack(struct pm_data_output *output)
{
	struct pm_buffer *packed = &output->packed;
	ZSTD_inBuffer in = {output->plain.data, output->plain.size, 0};

	PM_TRY(pm_buffer_check(&output->plain));
	packed->size = 0;
	for (size_t left = 1; left;) {
		size_t room = ZSTD_compressBound(in.size);
		ZSTD_outBuffer out = {pm_buffer_reserve(packed, room), room, 0};

		PM_TRY_ALLOC(out.dst);
		left = ZSTD_compressStream2(output->compressor, &out, &in, ZSTD_e_flush);
		PM_TRY(check_zstd(left));
		packed->size += out.pos;
	}
	/* All of a COMPRESSED record reaches the decoder, so its padding must be valid zstd. */
	while (packed->size % 8 && !packed->failed)
		pm_buffer_fill(packed, 0, EMPTY_ZSTD_BLOCK_SIZE);
	output->plain_total += output->plain.size;
	output->packed_total += packed->size;
	output->plain.size = 0;
	return pm_buffer_check(packed);
}

struct pm_error *pm_data_output_seal(struct pm_data_output *output)
{
	if (!output->plain.size)
		return pm_buffer_check(&output->plain);
	PM_TRY(pack(output));
	for (size_t at = 0; at < output->packed.size; at += PAYLOAD_LIMIT) {
		size_t start =
			pm_record_start(&output->pending, PM_RECORD_COMPRESSED, 0, output->swap);

		pm_buffer_append(&output->pending, output->packed.data + at,
				 PM_MIN(output->packed.size - at, PAYLOAD_LIMIT));
		PM_TRY(pm_record_end(&output->pending, start, output->swap));
	}
	return write_if_full(output);
}

struct pm_error *pm_data_output_put(struct pm_data_output *output, struct pm_bytes bytes)
{
	if (output->compressor)
		PM_TRY(pm_data_output_seal(output));
	if (bytes.size >= DIRECT_SIZE)
		return write_out(output, bytes);
	pm_buffer_bytes(&output->pending, bytes);
	return write_if_full(output);
}

struct pm_error *pm_data_output_put_records(struct pm_data_output *output, struct pm_bytes records)
{
	if (!output->compressor)
		return pm_data_output_put(output, records);
	/* A record may straddle two COMPRESSED records, as it does in perf's own files. */
	for (size_t at = 0, step; at < records.size; at += step) {
		step = PM_MIN(records.size - at, PACK_SIZE - output->plain.size);
		pm_buffer_append(&output->plain, records.data + at, step);
		if (output->plain.size == PACK_SIZE)
			PM_TRY(pm_data_output_seal(output));
	}
	return pm_buffer_check(&output->plain);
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
	ZSTD_freeCCtx(output->compressor);
	pm_appender_free(&output->file);
	pm_pipe_writer_free(&output->stream);
	pm_buffer_free(&output->pending);
	pm_buffer_free(&output->plain);
	pm_buffer_free(&output->packed);
}
