#include "sinks/profile/gzip.h"

#include <zlib.h>

#define GZIP_WRAPPER 16
#define MEMORY_LEVEL 8

struct pm_gzip {
	struct pm_output *output;
	z_stream stream;
	uint8_t block[64 * PM_KIB];
};

struct pm_error *pm_gzip_create(struct pm_output *output, struct pm_gzip **ret)
{
	PM_AUTO_FREE struct pm_gzip *gzip = calloc(1, sizeof(*gzip));

	PM_TRY_ALLOC(gzip &&
		     deflateInit2(&gzip->stream, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + GZIP_WRAPPER,
				  MEMORY_LEVEL, Z_DEFAULT_STRATEGY) == Z_OK);
	gzip->output = output;
	*ret = PM_TAKE(gzip);
	return NULL;
}

void pm_gzip_destroy(struct pm_gzip *gzip)
{
	if (gzip)
		deflateEnd(&gzip->stream);
	free(gzip);
}

struct pm_error *pm_gzip_drain(struct pm_gzip *gzip, struct pm_buffer *buffer, bool is_last)
{
	z_stream *stream = &gzip->stream;

	PM_TRY(pm_buffer_check(buffer));
	stream->next_in = buffer->data;
	stream->avail_in = buffer->size;
	do {
		stream->next_out = gzip->block;
		stream->avail_out = sizeof(gzip->block);
		/* It fails only if it is misused, or has nothing to do. */
		deflate(stream, is_last ? Z_FINISH : Z_NO_FLUSH);
		PM_TRY(pm_file_write(gzip->output->fd, gzip->output->name, gzip->block,
				     sizeof(gzip->block) - stream->avail_out));
	} while (!stream->avail_out);
	buffer->size = 0;
	return NULL;
}
