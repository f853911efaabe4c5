#include "symbols/unpack.h"

#include <libdeflate.h>
#include <lzma.h>
#include <zstd.h>
#include <zstd_errors.h>

#define SIZE_LIMIT (1024 * PM_MIB)

enum {
	SECTION_ZLIB = 1,
	SECTION_ZSTD = 2
};

enum outcome {
	UNPACKED,
	NEEDS_ROOM,
	DAMAGED
};

/* `*size` is the room at `out`, and becomes the size of the result. */
typedef enum outcome unpacker(struct pm_bytes packed, uint8_t *out, size_t *size);

static enum outcome unpack_xz(struct pm_bytes packed, uint8_t *out, size_t *size)
{
	uint64_t memory_limit = 128 * PM_MIB;
	size_t read = 0, written = 0;
	lzma_ret result = lzma_stream_buffer_decode(&memory_limit, 0, NULL, packed.data, &read,
						    packed.size, out, &written, *size);

	*size = written;
	return result == LZMA_OK ? UNPACKED : result == LZMA_BUF_ERROR ? NEEDS_ROOM : DAMAGED;
}

static enum outcome unpack_zstd(struct pm_bytes packed, uint8_t *out, size_t *size)
{
	*size = ZSTD_decompress(out, *size, packed.data, packed.size);
	if (!ZSTD_isError(*size))
		return UNPACKED;
	return ZSTD_getErrorCode(*size) == ZSTD_error_dstSize_tooSmall ? NEEDS_ROOM : DAMAGED;
}

static enum outcome unpack_deflate(__typeof__(libdeflate_zlib_decompress) *decompress,
				   struct pm_bytes packed, uint8_t *out, size_t *size)
{
	struct libdeflate_decompressor *state = libdeflate_alloc_decompressor();

	if (!state)
		return DAMAGED;

	enum libdeflate_result result =
		decompress(state, packed.data, packed.size, out, *size, size);

	libdeflate_free_decompressor(state);
	if (result == LIBDEFLATE_SUCCESS)
		return UNPACKED;
	return result == LIBDEFLATE_INSUFFICIENT_SPACE ? NEEDS_ROOM : DAMAGED;
}

static enum outcome unpack_gzip(struct pm_bytes packed, uint8_t *out, size_t *size)
{
	return unpack_deflate(libdeflate_gzip_decompress, packed, out, size);
}

static unpacker *unpacker_for(struct pm_bytes packed)
{
	if (pm_bytes_start_with(packed, "\3757zXZ"))
		return unpack_xz;
	if (pm_bytes_start_with(packed, "\x28\xb5\x2f\xfd"))
		return unpack_zstd;
	return pm_bytes_start_with(packed, "\x1f\x8b") ? unpack_gzip : NULL;
}

bool pm_unpack_file(struct pm_bytes packed, struct pm_buffer *out)
{
	unpacker *unpack = unpacker_for(packed);

	/* Room that is not written costs nothing, so the first guess is generous. */
	for (size_t ratio = 8; unpack && ratio <= PM_UNPACK_RATIO_LIMIT; ratio *= 4) {
		size_t size = PM_MIN(ratio * (uint64_t)packed.size, SIZE_LIMIT);
		uint8_t *start = pm_buffer_reserve(out, size);
		enum outcome outcome = start ? unpack(packed, start, &size) : DAMAGED;

		if (outcome == UNPACKED)
			out->size += size;
		if (outcome != NEEDS_ROOM)
			return outcome == UNPACKED;
	}
	return false;
}

bool pm_unpack_section(uint32_t ch_type, struct pm_bytes packed, void *out, size_t size)
{
	size_t written = size;
	enum outcome outcome = DAMAGED;

	if (ch_type == SECTION_ZLIB)
		outcome = unpack_deflate(libdeflate_zlib_decompress, packed, out, &written);
	else if (ch_type == SECTION_ZSTD)
		outcome = unpack_zstd(packed, out, &written);
	return outcome == UNPACKED && written == size;
}
