#include "format/file_header.h"

#include <inttypes.h>

#include "base/escape.h"

#define MAGIC_V2 UINT64_C(0x32454c4946524550) /* "PERFILE2" on a little-endian machine */
#define MAGIC_V3 UINT64_C(0x33454c4946524550)
#define SIZE_WITHOUT_BITMAP 72
#define BITMAP_SIZE (PM_FEATURE_LIMIT / 8)

struct pm_section pm_section_decode(struct pm_cursor *cursor)
{
	uint64_t offset = pm_cursor_u64(cursor);

	return (struct pm_section){offset, pm_cursor_u64(cursor)};
}

void pm_section_encode(struct pm_section section, bool swap, struct pm_buffer *out)
{
	pm_buffer_u64(out, section.offset, swap);
	pm_buffer_u64(out, section.size, swap);
}

static bool is_text(struct pm_bytes start)
{
	/* The last character may be cut. */
	for (size_t at = 0, length; at < start.size; at += length) {
		length = pm_printable_length((struct pm_bytes){start.data + at, start.size - at});
		if (!length && start.data[at] >= '\t' && start.data[at] <= '\r')
			length = 1;
		if (!length)
			return at >= 16 && start.size - at < 4;
	}
	return true;
}

static struct pm_error *not_a_recording(struct pm_bytes start)
{
	static const struct {
		const char *magic, *what;
	} kinds[] = {
		{"\177ELF", "an ELF file (a program, a library or a core dump)"},
		{"\027\010\104tracing", "a trace.dat file; read it with trace-cmd"},
		{"\x1f\x8b", "compressed with gzip; unpack it first (gzip -d)"},
		{"\x28\xb5\x2f\xfd", "compressed with zstd; unpack it first (zstd -d)"},
		{"\3757zXZ", "compressed with xz; unpack it first (xz -d)"},
		{"BZh", "compressed with bzip2; unpack it first (bzip2 -d)"},
		{"\x04\x22\x4d\x18", "compressed with lz4; unpack it first (lz4 -d)"},
		{"PK\003\004", "a compressed zip archive; unpack it first (unzip)"},
		{"DTiJ", "a jitdump file"},
		{"JiTD", "a jitdump file"},
		{"SIMPLEPERF", "the output of simpleperf report-sample"},
		{"PERFILE", "in a version of the format that is unknown, or cut short"},
	};
	const char *what =
		!start.size ? "empty"
		: is_text(start)
			? "text"
			: "data of an unknown kind, without the magic PERFILE2 at offset 0";

	for (size_t i = 0; i < PM_COUNT_OF(kinds); i++)
		if (pm_bytes_start_with(start, kinds[i].magic))
			what = kinds[i].what;
	return pm_error_new(PM_ERROR_CORRUPT, "not a perf recording: it is %s", what);
}

static bool identify(struct pm_bytes start, struct pm_file_header *header)
{
	if (start.size < PM_PIPE_HEADER_SIZE)
		return pm_bytes_start_with(start, "PERFILE2") ||
		       pm_bytes_start_with(start, "2ELIFREP");
	for (int swap = 0; swap < 2; swap++) {
		uint64_t magic = pm_load64(start.data, swap);

		header->swap = swap;
		header->container = magic == MAGIC_V2 ? PM_CONTAINER_V2 : PM_CONTAINER_V3;
		if (magic == MAGIC_V2 || magic == MAGIC_V3)
			return true;
	}
	/* Version 1 has one magic for both byte orders, but its header is small. */
	header->container = PM_CONTAINER_V1;
	header->swap = pm_load64(start.data + 8, false) > UINT32_MAX;
	return pm_bytes_start_with(start, "PERFFILE");
}

static bool bitmap_has(const uint8_t *bitmap, size_t word_size, bool swap, unsigned id)
{
	size_t bits = 8 * word_size;

	return pm_load_sized(bitmap + id / bits * word_size, word_size, swap) >> id % bits & 1;
}

/* The bitmap is an array of the recorder's long, whose size shows only by where the bits lie. */
static void decode_bitmap(const uint8_t *bitmap, struct pm_file_header *header)
{
	uint64_t first = pm_load64(bitmap, header->swap);
	bool big_endian = header->swap != PM_HOST_IS_BIG_ENDIAN;
	uint32_t usual = PM_BIT(PM_FEATURE_HOSTNAME) | PM_BIT(PM_FEATURE_EVENT_DESC);
	bool has_short_words = big_endian && header->container != PM_CONTAINER_V3 &&
			       !(first & usual) && ((first >> 32 & usual) || !(uint32_t)first);

	for (unsigned id = 0; id < PM_FEATURE_LIMIT; id++)
		header->has_feature[id] =
			bitmap_has(bitmap, has_short_words ? 4 : 8, header->swap, id);
}

struct pm_error *pm_file_header_decode(struct pm_bytes start, struct pm_file_header *header)
{
	*header = (struct pm_file_header){0};
	if (!identify(start, header))
		return not_a_recording(start);
	struct pm_cursor cursor = pm_cursor_over(start, header->swap);
	pm_cursor_u64(&cursor);
	uint64_t size = pm_cursor_u64(&cursor);

	if (size == PM_PIPE_HEADER_SIZE) {
		header->container = PM_CONTAINER_PIPE;
		return NULL;
	}
	if (!cursor.overrun && size < PM_FILE_HEADER_SIZE && size != SIZE_WITHOUT_BITMAP)
		return pm_error_at(8, "the header claims %" PRIu64 " bytes, which no version has",
				   size);
	header->attr_entry_size = pm_cursor_u64(&cursor);
	if (header->container == PM_CONTAINER_V3) {
		header->data = pm_section_decode(&cursor);
		header->features = pm_section_decode(&cursor);
	} else {
		header->attrs = pm_section_decode(&cursor);
		header->data = pm_section_decode(&cursor);
		header->event_types = pm_section_decode(&cursor);
		header->features.offset = header->data.offset + header->data.size;
	}
	struct pm_bytes bitmap =
		pm_cursor_bytes(&cursor, size == SIZE_WITHOUT_BITMAP ? 0 : BITMAP_SIZE);
	if (cursor.overrun)
		return pm_error_at(start.size, "the file is cut short inside its header");
	if (bitmap.size)
		decode_bitmap(bitmap.data, header);
	return NULL;
}

void pm_file_header_encode(const struct pm_file_header *header, struct pm_buffer *out)
{
	bool swap = header->swap;
	bool is_v3 = header->container == PM_CONTAINER_V3;
	uint64_t bitmap[BITMAP_SIZE / 8] = {0};

	pm_buffer_u64(out, is_v3 ? MAGIC_V3 : MAGIC_V2, swap);
	if (header->container == PM_CONTAINER_PIPE) {
		pm_buffer_u64(out, PM_PIPE_HEADER_SIZE, swap);
		return;
	}
	pm_buffer_u64(out, PM_FILE_HEADER_SIZE, swap);
	pm_buffer_u64(out, header->attr_entry_size, swap);
	if (!is_v3)
		pm_section_encode(header->attrs, swap, out);
	pm_section_encode(header->data, swap, out);
	pm_section_encode(is_v3 ? header->features : header->event_types, swap, out);
	for (unsigned id = 0; id < PM_FEATURE_LIMIT; id++)
		bitmap[id / 64] |= (uint64_t)header->has_feature[id] << id % 64;
	for (size_t i = 0; i < PM_COUNT_OF(bitmap); i++)
		pm_buffer_u64(out, bitmap[i], swap);
	pm_buffer_fill(out, 0, is_v3 ? PM_SECTION_SIZE : 0);
}
