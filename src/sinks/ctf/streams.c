#include "sinks/ctf/streams.h"

#include <stdio.h>

#include "base/appender.h"
#include "sinks/ctf/classes.h"

#define PACKET_MAGIC 0xc1fc1fc1
#define PACKET_HEAD_SIZE 68
/* A packet ends once it has this much, so it is at most this and one batch's events. */
#define PACKET_SIZE (64 * PM_KIB)
#define BUFFER_BUDGET (12 * PM_MIB)
/* Later streams are opened for each packet, so that 1,024 CPUs need no more descriptors. */
#define KEPT_OPEN 64
#define STREAM_LIMIT 65536

struct pm_ctf_stream {
	struct pm_ctf_stream *next_of_cpu;
	uint32_t index, cpu;
	struct pm_appender file;
	uint64_t lost;	 /* in all, which is what a packet states */
	bool has_packet; /* one is being filled, if only with news of a loss */
	bool has_written;
	uint64_t first_time, last_time;
	struct pm_buffer events;
};

static struct pm_error *close_file(struct pm_ctf_streams *streams, struct pm_ctf_stream *stream)
{
	PM_TRY(pm_appender_flush(&stream->file));
	pm_appender_free(&stream->file);
	return pm_ctf_folder_close_file(streams->folder, &stream->file.fd);
}

/* Writes the packet being filled, with `more` events after its own. */
static struct pm_error *write_packet(struct pm_ctf_streams *streams, struct pm_ctf_stream *stream,
				     struct pm_bytes more)
{
	uint64_t bits = 8 * (uint64_t)(PACKET_HEAD_SIZE + stream->events.size + more.size);
	const uint64_t context[] = {stream->first_time, stream->last_time, bits, bits,
				    stream->lost};
	uint8_t head[PACKET_HEAD_SIZE];
	uint8_t *out = mempcpy(pm_ctf_put32(head, PACKET_MAGIC, streams->swap), streams->uuid,
			       sizeof(streams->uuid));

	out = pm_ctf_put32(out, 0, streams->swap); /* the stream class */
	for (size_t i = 0; i < PM_COUNT_OF(context); i++)
		out = pm_ctf_put64(out, context[i], streams->swap);
	pm_ctf_put32(out, stream->cpu, streams->swap);

	if (stream->file.fd < 0) {
		char name[sizeof(PM_CTF_STREAM_PREFIX) + 10];

		snprintf(name, sizeof(name), PM_CTF_STREAM_PREFIX "%u", stream->index);
		PM_TRY(pm_ctf_folder_append(streams->folder, name, &stream->file.fd));
	}
	const struct pm_bytes parts[] = {
		{head, sizeof(head)}, pm_buffer_view(&stream->events), more};
	PM_TRY(pm_appender_add(&stream->file, parts, PM_COUNT_OF(parts)));
	stream->events.size = 0;
	stream->has_packet = false;
	stream->has_written = true;
	return stream->index < KEPT_OPEN ? NULL : close_file(streams, stream);
}

static struct pm_error *write_all_packets(struct pm_ctf_streams *streams)
{
	pm_vector_each(stream, &streams->all) {
		if ((*stream)->has_packet)
			PM_TRY(write_packet(streams, *stream, (struct pm_bytes){0}));
		pm_buffer_free(&(*stream)->events);
	}
	streams->buffered = 0;
	return NULL;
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
	*added = (struct pm_ctf_stream){.index = streams->all.count - 1,
					.cpu = segment->cpu,
					.file = {.fd = -1, .name = streams->folder->name}};
	if (last)
		last->next_of_cpu = added;
	else
		first->pointer = added;
	*ret = PM_TAKE(added);
	return NULL;
}

static void extend_packet(struct pm_ctf_stream *stream, uint64_t first_time, uint64_t last_time)
{
	if (!stream->has_packet)
		stream->first_time = first_time;
	stream->last_time = last_time;
	stream->has_packet = true;
}

/* Readers find a loss by comparing two packets, so one must end before it. */
static struct pm_error *note_loss(struct pm_ctf_streams *streams, struct pm_ctf_stream *stream,
				  uint64_t time, uint64_t count)
{
	if (!stream->has_written && !stream->has_packet)
		extend_packet(stream, time, time);
	if (stream->has_packet)
		PM_TRY(write_packet(streams, stream, (struct pm_bytes){0}));
	stream->lost += count;
	return NULL;
}

struct pm_error *pm_ctf_streams_add(struct pm_ctf_streams *streams,
				    const struct pm_ctf_segment *segment, const uint8_t *events)
{
	struct pm_bytes bytes = {segment->size ? events + segment->offset : NULL, segment->size};
	struct pm_ctf_stream *stream;

	PM_TRY(find_stream(streams, segment, &stream));
	if (segment->lost_before)
		PM_TRY(note_loss(streams, stream, segment->first_time, segment->lost_before));
	extend_packet(stream, segment->first_time, segment->last_time);
	if (stream->events.size + bytes.size >= PACKET_SIZE)
		return write_packet(streams, stream, bytes);
	streams->buffered -= stream->events.capacity;
	pm_buffer_bytes(&stream->events, bytes);
	streams->buffered += stream->events.capacity;
	PM_TRY(pm_buffer_check(&stream->events));
	return streams->buffered > BUFFER_BUDGET ? write_all_packets(streams) : NULL;
}

struct pm_error *pm_ctf_streams_finish(struct pm_ctf_streams *streams)
{
	/* babeltrace2 takes a folder without streams for no trace. */
	if (!streams->all.count)
		PM_TRY(pm_ctf_streams_add(streams, &(struct pm_ctf_segment){0}, NULL));
	PM_TRY(write_all_packets(streams));
	pm_vector_each(stream, &streams->all)
		PM_TRY(close_file(streams, *stream));
	return NULL;
}

void pm_ctf_streams_free(struct pm_ctf_streams *streams)
{
	pm_vector_each(stream, &streams->all) {
		pm_close(&(*stream)->file.fd);
		pm_appender_free(&(*stream)->file);
		pm_buffer_free(&(*stream)->events);
		free(*stream);
	}
	pm_vector_free(&streams->all);
	pm_table_free(&streams->first_by_cpu);
}
