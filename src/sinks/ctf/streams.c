#include "sinks/ctf/streams.h"

#include <stdio.h>

#include "base/parallel.h"
#include "sinks/ctf/classes.h"

#define PACKET_MAGIC 0xc1fc1fc1
#define PACKET_HEAD_SIZE 68
/* The streams share it equally. The page cache takes long writes much faster than short ones. */
#define BUFFER_BUDGET (24 * PM_MIB)
#define SMALLEST_WRITE (4 * PM_KIB)
/* Streams that fill at one rate fall due together, and would hold the budget a second time. */
#define PUT_OFF_LIMIT PM_MIB
/* Later streams are opened for each write, so that 1,024 CPUs need no more descriptors. */
#define KEPT_OPEN 64
#define STREAM_LIMIT 65536

struct pm_ctf_stream {
	const struct pm_ctf_folder *folder;
	uint32_t index, cpu;
	struct pm_ctf_stream *next_of_cpu;
	struct pm_appender file; /* the open packet ends its tail */
	uint64_t lost;		 /* in all, which is what a packet states */
	bool has_packet;	 /* one is open, if only with news of a loss */
	size_t packet_offset;
	uint64_t first_time, last_time;
};

struct pm_ctf_write {
	const struct pm_ctf_stream *stream;
	struct pm_placed_write placed;
};

static struct pm_error *open_file(const struct pm_ctf_stream *stream, int *fd)
{
	char name[sizeof(PM_CTF_STREAM_PREFIX) + 10];

	snprintf(name, sizeof(name), PM_CTF_STREAM_PREFIX "%u", stream->index);
	return pm_ctf_folder_open_file(stream->folder, name, fd);
}

static struct pm_error *run_write(struct pm_ctf_write *write)
{
	const struct pm_ctf_stream *stream = write->stream;
	PM_AUTO_CLOSE int passing_fd = -1;

	if (stream->index >= KEPT_OPEN)
		PM_TRY(open_file(stream, &passing_fd));
	PM_TRY(pm_placed_write_run(&write->placed, passing_fd < 0 ? stream->file.fd : passing_fd,
				   stream->folder->name));
	return pm_ctf_folder_close_file(stream->folder, &passing_fd);
}

struct pm_error *pm_ctf_writes_run(struct pm_ctf_writes *writes)
{
	pm_vector_each(write, &writes->list)
		PM_TRY(run_write(write));
	writes->list.count = writes->memory = 0;
	return NULL;
}

void pm_ctf_writes_free(struct pm_ctf_writes *writes)
{
	pm_vector_each(write, &writes->list)
		pm_buffer_free(&write->placed.tail);
	pm_vector_free(&writes->list);
}

/* Writes end at multiples of this. */
static size_t write_size(const struct pm_ctf_streams *streams)
{
	size_t share = BUFFER_BUDGET / PM_MAX(streams->all.count, streams->expected_count);

	return PM_CLAMP(share - share % SMALLEST_WRITE, SMALLEST_WRITE, PM_APPENDER_PIECE_SIZE);
}

static struct pm_error *hold(struct pm_ctf_streams *streams, struct pm_ctf_stream *stream,
			     struct pm_bytes bytes)
{
	struct pm_buffer *tail = &stream->file.tail;

	streams->buffered -= tail->capacity;
	/* Buffers of one size are reused without gaps or copies. */
	if (!tail->capacity && bytes.size)
		pm_buffer_reserve(tail, write_size(streams) + PACKET_HEAD_SIZE);
	pm_buffer_bytes(tail, bytes);
	streams->buffered += tail->capacity;
	return pm_buffer_check(tail);
}

static struct pm_error *extend_packet(struct pm_ctf_streams *streams, struct pm_ctf_stream *stream,
				      uint64_t first_time, uint64_t last_time)
{
	static const uint8_t blank_head[PACKET_HEAD_SIZE];

	stream->last_time = last_time;
	if (stream->has_packet)
		return NULL;
	stream->has_packet = true;
	stream->first_time = first_time;
	stream->packet_offset = stream->file.tail.size;
	return hold(streams, stream, (struct pm_bytes){blank_head, sizeof(blank_head)});
}

/* Fills in the head of the open packet, if there is one. `more` bytes of it follow the tail. */
static void end_packet(const struct pm_ctf_streams *streams, struct pm_ctf_stream *stream,
		       size_t more)
{
	if (!stream->has_packet)
		return;
	uint64_t bits = 8 * (uint64_t)(stream->file.tail.size - stream->packet_offset + more);
	const uint64_t context[] = {stream->first_time, stream->last_time, bits, bits,
				    stream->lost};
	uint8_t *out = stream->file.tail.data + stream->packet_offset;

	out = mempcpy(pm_ctf_put32(out, PACKET_MAGIC, streams->swap), streams->uuid,
		      sizeof(streams->uuid));
	out = pm_ctf_put32(out, 0, streams->swap); /* the stream class */
	for (size_t i = 0; i < PM_COUNT_OF(context); i++)
		out = pm_ctf_put64(out, context[i], streams->swap);
	pm_ctf_put32(out, stream->cpu, streams->swap);
	stream->has_packet = false;
}

/* Moves the tail and `more` to the writes. No packet is open. */
static struct pm_error *place_write(struct pm_ctf_streams *streams, struct pm_ctf_stream *stream,
				    struct pm_bytes more, struct pm_ctf_writes *writes)
{
	/* Only a file that stays open gives its unused space back, and only a long one gains. */
	bool reserves = stream->index < KEPT_OPEN && more.size;

	if (stream->index < KEPT_OPEN && stream->file.fd < 0)
		PM_TRY(open_file(stream, &stream->file.fd));
	PM_TRY_ALLOC(pm_vector_reserve(&writes->list, writes->list.count + 1));
	streams->buffered -= stream->file.tail.capacity;
	writes->memory += stream->file.tail.capacity;
	writes->list.items[writes->list.count++] =
		(struct pm_ctf_write){stream, pm_appender_place(&stream->file, more, reserves)};
	return NULL;
}

static struct pm_error *place_tail(struct pm_ctf_streams *streams, struct pm_ctf_stream *stream,
				   struct pm_ctf_writes *writes)
{
	end_packet(streams, stream, 0);
	return stream->file.tail.size ? place_write(streams, stream, (struct pm_bytes){0}, writes)
				      : NULL;
}

/* A packet ends with the events that complete a write. */
static struct pm_error *append(struct pm_ctf_streams *streams, struct pm_ctf_stream *stream,
			       struct pm_bytes events, struct pm_ctf_writes *writes)
{
	uint64_t start = stream->file.written + stream->file.tail.size;
	uint64_t end = start + events.size;

	end -= end % write_size(streams);
	if (end > stream->file.written) {
		size_t now = end > start ? end - start : 0;

		end_packet(streams, stream, events.size);
		PM_TRY(place_write(streams, stream, (struct pm_bytes){events.data, now}, writes));
		if (events.size)
			events = (struct pm_bytes){events.data + now, events.size - now};
	}
	return hold(streams, stream, events);
}

static struct pm_error *find_stream(struct pm_ctf_streams *streams,
				    const struct pm_ctf_segment *segment,
				    struct pm_ctf_stream **ret)
{
	union pm_table_value *first = pm_table_add(&streams->first_by_cpu, segment->cpu);
	struct pm_ctf_stream *last = NULL;

	PM_TRY_ALLOC(first);
	for (*ret = first->pointer; *ret; last = *ret, *ret = last->next_of_cpu)
		if ((*ret)->last_time <= segment->first_time)
			return NULL;
	if (streams->all.count == STREAM_LIMIT)
		return pm_error_new(PM_ERROR_UNSUPPORTED,
				    "the trace would have more than the limit of %d streams",
				    STREAM_LIMIT);
	PM_AUTO_FREE struct pm_ctf_stream *added = malloc(sizeof(*added));
	PM_TRY_ALLOC(added && pm_vector_push(&streams->all, added));
	*added = (struct pm_ctf_stream){.folder = streams->folder,
					.index = streams->all.count - 1,
					.cpu = segment->cpu,
					.file = {.fd = -1, .name = streams->folder->name}};
	if (last)
		last->next_of_cpu = added;
	else
		first->pointer = added;
	*ret = PM_TAKE(added);
	return NULL;
}

/* Readers find a loss by comparing two packets, so one must end before it. */
static struct pm_error *note_loss(struct pm_ctf_streams *streams, struct pm_ctf_stream *stream,
				  uint64_t time, uint64_t count)
{
	if (!stream->file.written && !stream->file.tail.size)
		PM_TRY(extend_packet(streams, stream, time, time));
	end_packet(streams, stream, 0);
	stream->lost += count;
	return NULL;
}

struct pm_error *pm_ctf_streams_add(struct pm_ctf_streams *streams,
				    const struct pm_ctf_segment *segment, const uint8_t *events,
				    struct pm_ctf_writes *writes)
{
	struct pm_bytes bytes = {segment->size ? events + segment->offset : NULL, segment->size};
	struct pm_ctf_stream *stream;

	PM_TRY(find_stream(streams, segment, &stream));
	if (segment->lost_before)
		PM_TRY(note_loss(streams, stream, segment->first_time, segment->lost_before));
	PM_TRY(extend_packet(streams, stream, segment->first_time, segment->last_time));
	PM_TRY(append(streams, stream, bytes, writes));
	/* Buffers have this much only if there are more streams than expected. */
	if (streams->buffered > BUFFER_BUDGET + BUFFER_BUDGET / 8)
		pm_vector_each(other, &streams->all)
			PM_TRY(place_tail(streams, *other, writes));
	return writes->memory > PUT_OFF_LIMIT ? pm_ctf_writes_run(writes) : NULL;
}

static struct pm_error *run_share(void *shares, struct pm_part part)
{
	return pm_ctf_writes_run((struct pm_ctf_writes *)shares + part.start);
}

static struct pm_error *write_tails(struct pm_ctf_streams *streams, struct pm_pool *pool)
{
	size_t count = PM_MIN(pm_pool_threads(pool), 1 + streams->buffered / PM_MIB);
	PM_AUTO_FREE struct pm_ctf_writes *shares = calloc(count, sizeof(*shares));
	struct pm_error *error = NULL;

	PM_TRY_ALLOC(shares);
	for (size_t i = 0; i < streams->all.count && !error; i++)
		error = place_tail(streams, streams->all.items[i], &shares[i % count]);
	if (!error)
		error = pm_parallel_for(pool, count, 1, run_share, shares);
	for (size_t i = 0; i < count; i++)
		pm_ctf_writes_free(&shares[i]);
	return error;
}

struct pm_error *pm_ctf_streams_finish(struct pm_ctf_streams *streams, struct pm_pool *pool)
{
	struct pm_ctf_stream *only;

	/* babeltrace2 takes a folder without streams for no trace. */
	if (!streams->all.count) {
		PM_TRY(find_stream(streams, &(struct pm_ctf_segment){0}, &only));
		PM_TRY(extend_packet(streams, only, 0, 0));
	}
	PM_TRY(write_tails(streams, pool));
	pm_vector_each(stream, &streams->all) {
		PM_TRY(pm_appender_flush(&(*stream)->file));
		PM_TRY(pm_ctf_folder_close_file(streams->folder, &(*stream)->file.fd));
	}
	return NULL;
}

void pm_ctf_streams_free(struct pm_ctf_streams *streams)
{
	pm_vector_each(stream, &streams->all) {
		pm_close(&(*stream)->file.fd);
		pm_appender_free(&(*stream)->file);
		free(*stream);
	}
	pm_vector_free(&streams->all);
	pm_table_free(&streams->first_by_cpu);
}
