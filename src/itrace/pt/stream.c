#include "itrace/pt/stream.h"

#include "itrace/pt/clock.h"

#define PADDING_UNIT 8
#define READ_SIZE (4 * PM_KIB)
/* More than a PSB with its status packets takes. */
#define STATUS_SIZE 512
/* Processors send a PSB at least every 64 KiB or so. */
#define CHUNK_LIMIT PM_MIB
#define SNAPSHOT_WINDOW (256 * PM_KIB)

static const struct pm_pt_extent *extent_at(const struct pm_pt_stream *stream, uint64_t position)
{
	size_t low = 0, high = stream->extents.count - 1;

	while (low < high) {
		size_t middle = high - (high - low) / 2;

		if (stream->extents.items[middle].position <= position)
			low = middle;
		else
			high = middle - 1;
	}
	return &stream->extents.items[low];
}

uint64_t pm_pt_stream_offset(const struct pm_pt_stream *stream, uint64_t position)
{
	return position + extent_at(stream, position)->padding;
}

static struct pm_error *read_stream(const struct pm_pt_stream *stream, uint64_t position,
				    uint8_t *out, size_t size)
{
	while (size) {
		const struct pm_pt_extent *extent = extent_at(stream, position);
		uint64_t skip = position - extent->position;
		size_t part = PM_MIN(size, extent->bytes.size - skip);

		PM_TRY(pm_file_read_at(extent->bytes.fd, stream->name, out, part,
				       extent->bytes.offset + skip));
		position += part;
		out += part;
		size -= part;
	}
	return NULL;
}

/* Makes `out`, which starts at the stream's position, `size` bytes long, or as long as the trace.
 */
static bool lengthen(const struct pm_pt_stream *stream, size_t size, struct pm_buffer *out)
{
	size = PM_MIN(size, extent_at(stream, stream->position)->trace_end - stream->position);
	if (!pm_buffer_reserve(out, size - out->size + PM_PT_SLACK))
		return false;
	out->size = size;
	memset(out->data + size, 0, PM_PT_SLACK);
	return true;
}

/* The same, and reads the new bytes. */
static struct pm_error *fill(const struct pm_pt_stream *stream, size_t size, struct pm_buffer *out)
{
	size_t start = out->size;

	PM_TRY_ALLOC(lengthen(stream, size, out));
	return read_stream(stream, stream->position + start, out->data + start, out->size - start);
}

/* A count of cycles can run on across a PSB, so a chunk's clock starts one PSB early. */
static struct pm_error *load_lead_in(struct pm_pt_chunk *chunk)
{
	size_t size = chunk->position - chunk->previous_position;
	uint8_t *room = pm_buffer_reserve(&chunk->previous, size + PM_PT_SLACK);

	PM_TRY_ALLOC(room);
	PM_TRY(read_stream(chunk->stream, chunk->previous_position, room, size));
	memset(room + size, 0, PM_PT_SLACK);
	const uint8_t *start = room, *end = room + size;

	for (const uint8_t *psb; (psb = pm_pt_find_psb(start + PM_PT_PSB_SIZE, end));)
		start = psb;
	chunk->lead_in = (struct pm_bytes){start, end - start};
	return NULL;
}

struct pm_error *pm_pt_stream_load(struct pm_pt_chunk *chunk)
{
	chunk->lead_in = (struct pm_bytes){0};
	if (chunk->setup->counts_cycles && !chunk->is_first)
		PM_TRY(load_lead_in(chunk));
	return read_stream(chunk->stream, chunk->position, chunk->bytes.data, chunk->unread);
}

/*
 * Reads up to the first PSB from `from` on, with its status packets. *psb is the size of `out` if
 * the trace ends first, or it has come to the limit.
 */
static struct pm_error *read_to_psb(const struct pm_pt_stream *stream, size_t from,
				    struct pm_buffer *out, size_t *psb)
{
	for (size_t size = from + READ_SIZE;; from = size - STATUS_SIZE, size += READ_SIZE) {
		PM_TRY(fill(stream, size, out));
		const uint8_t *end = out->data + out->size;
		const uint8_t *found = pm_pt_find_psb(out->data + PM_MIN(from, out->size), end);
		bool is_all = out->size < size || size >= CHUNK_LIMIT;

		*psb = (found ? found : end) - out->data;
		if (is_all || out->size - *psb >= STATUS_SIZE)
			return NULL;
	}
}

/* Makes the PSB at this offset of `bytes`, which start at the position, the next chunk's start. */
static void move_to_psb(struct pm_pt_stream *stream, const struct pm_buffer *bytes, size_t psb)
{
	struct pm_pt_packets status = {bytes->data + psb + PM_PT_PSB_SIZE,
				       bytes->data + bytes->size, 0};
	uint64_t tsc = pm_pt_status_peek(status).tsc;

	stream->position += psb;
	tsc = tsc ? pm_pt_widen_tsc(tsc, extent_at(stream, stream->position)->reference) : 0;
	stream->tsc = PM_MAX(stream->tsc, tsc);
}

/* Skips to a PSB, without which nothing can be decoded. */
static struct pm_error *start_trace(struct pm_pt_stream *stream)
{
	PM_AUTO(pm_buffer_free) struct pm_buffer bytes = {0};
	size_t psb;

	stream->is_first = true;
	while (stream->extents.count &&
	       stream->position < pm_vector_last(&stream->extents)->trace_end) {
		bytes.size = 0;
		PM_TRY(read_to_psb(stream, 0, &bytes, &psb));
		if (psb < bytes.size) {
			move_to_psb(stream, &bytes, psb);
			return NULL;
		}
		stream->position += bytes.size < CHUNK_LIMIT ? psb : psb - PM_PT_PSB_SIZE;
	}
	stream->has_ended = true;
	return NULL;
}

struct pm_error *pm_pt_stream_cut(struct pm_pt_stream *stream, size_t size,
				  struct pm_pt_chunk *chunk)
{
	chunk->previous_position = stream->previous_position;
	chunk->position = stream->previous_position = stream->position;
	chunk->is_first = stream->is_first;
	chunk->start_tsc = stream->tsc;
	chunk->reference = extent_at(stream, stream->position)->reference;
	chunk->bytes.size = 0;
	PM_TRY_ALLOC(lengthen(stream, size, &chunk->bytes));
	chunk->unread = chunk->bytes.size;
	PM_TRY(read_to_psb(stream, size, &chunk->bytes, &chunk->last_psb));
	chunk->is_overlong = chunk->last_psb >= CHUNK_LIMIT && chunk->last_psb == chunk->bytes.size;
	if (chunk->last_psb == chunk->bytes.size) {
		stream->position += chunk->bytes.size;
		return start_trace(stream);
	}
	stream->is_first = false;
	move_to_psb(stream, &chunk->bytes, chunk->last_psb);
	return NULL;
}

/* Replaces `out` with up to `size` bytes of the range, from `skip` on. */
static struct pm_error *read_range(const char *name, struct pm_file_range range, uint64_t skip,
				   size_t size, struct pm_buffer *out)
{
	out->size = 0;
	PM_TRY_ALLOC(pm_buffer_reserve(out, size));
	out->size = PM_MIN(size, range.size - skip);
	return pm_file_read_at(range.fd, name, out->data, out->size, range.offset + skip);
}

/* The end of a snapshot from its last PSB that is whole, without what may be padding. */
static struct pm_bytes find_ending(const struct pm_buffer *tail)
{
	const uint8_t *end = tail->data + tail->size, *last = NULL;

	while (end > tail->data && !end[-1])
		end--;
	for (const uint8_t *psb = pm_pt_find_psb(tail->data, end); psb;
	     psb = pm_pt_find_psb(psb + PM_PT_PSB_SIZE, end))
		if (!last || end - psb > 4 * PM_PT_PSB_SIZE)
			last = psb;
	return (struct pm_bytes){last, last ? end - last : 0};
}

/* If the later snapshot repeats the end of the earlier, trims both so that it continues it. */
static struct pm_error *join_snapshots(const char *name, struct pm_file_range *earlier,
				       struct pm_file_range *later, bool *joined)
{
	PM_AUTO(pm_buffer_free) struct pm_buffer tail = {0};
	PM_AUTO(pm_buffer_free) struct pm_buffer window = {0};
	uint64_t tail_start = earlier->size - PM_MIN(earlier->size, SNAPSHOT_WINDOW);

	PM_TRY(read_range(name, *earlier, tail_start, SNAPSHOT_WINDOW, &tail));
	struct pm_bytes ending = find_ending(&tail);

	for (uint64_t skip = 0; ending.size && skip < later->size; skip += SNAPSHOT_WINDOW) {
		PM_TRY(read_range(name, *later, skip, SNAPSHOT_WINDOW + ending.size, &window));
		const uint8_t *found = memmem(window.data, window.size, ending.data, ending.size);

		if (!found)
			continue;
		earlier->size = tail_start + (ending.data - tail.data);
		later->offset += skip + (found - window.data);
		later->size -= skip + (found - window.data);
		*joined = true;
		break;
	}
	return NULL;
}

/* Sets *joined if the buffer's trace continues that of the one before, which may then be trimmed.
 */
static struct pm_error *join(const struct pm_trace *trace, struct pm_pt_stream *stream,
			     const struct pm_aux_buffer *buffer, struct pm_pt_extent *extent,
			     bool *joined)
{
	struct pm_pt_extent *earlier = pm_vector_last(&stream->extents);
	uint64_t padding = earlier->bytes.size - (buffer->record.offset - buffer[-1].record.offset);

	extent->padding = earlier->padding;
	if (trace->info.is_snapshot) {
		PM_TRY(join_snapshots(stream->name, &earlier->bytes, &extent->bytes, joined));
	} else {
		/* Padding could stand in the middle of a packet. */
		*joined = true;
		if (padding < PADDING_UNIT && padding <= earlier->bytes.size) {
			earlier->bytes.size -= padding;
			extent->padding += padding;
		}
	}
	extent->position = earlier->position + earlier->bytes.size;
	earlier->trace_end = *joined ? UINT64_MAX : extent->position;
	return NULL;
}

struct pm_error *pm_pt_stream_open(struct pm_pt_stream *stream, const struct pm_trace *trace,
				   const struct pm_trace_queue *queue)
{
	stream->name = pm_reader_facts(trace->run->reader)->name;
	pm_vector_each(buffer, &queue->buffers) {
		struct pm_pt_extent extent = {.bytes = buffer->bytes,
					      .reference = buffer->record.reference};
		bool joined = false;

		if (stream->extents.count)
			PM_TRY(join(trace, stream, buffer, &extent, &joined));
		extent.trace_end = extent.position + extent.bytes.size;
		PM_TRY_ALLOC(pm_vector_push(&stream->extents, extent));
	}
	for (size_t i = stream->extents.count; i-- > 1;)
		if (stream->extents.items[i - 1].trace_end == UINT64_MAX)
			stream->extents.items[i - 1].trace_end = stream->extents.items[i].trace_end;
	return start_trace(stream);
}

void pm_pt_stream_free(struct pm_pt_stream *stream)
{
	pm_vector_free(&stream->extents);
}
