#include "stream/frame.h"

#include "format/sample.h"

/* Real types are small. Larger values, such as text, mean that the framing is lost. */
#define TYPE_LIMIT UINT16_MAX
#define TYPE_HIPERF_CALLSTACK INT32_MAX
#define PREFETCH_DISTANCE 2048
#define MISC_RESERVED 0x0ff8
/* The records in a row that show that the framing is found again, unless the bytes end first. */
#define RUN 2
#define RUN_IN_PAYLOAD 8

/* For a record that has no trailer although it should. */
static const struct pm_event bare_event = {.name = ""};

void pm_framer_init(struct pm_framer *framer, const struct pm_header *header, bool thorough)
{
	framer->header = header;
	framer->thorough = thorough;
	for (size_t i = 0; i < PM_FRAMER_CACHE_SIZE; i++)
		framer->cache[i] = (struct pm_framer_entry){.least_size = UINT32_MAX};
}

static const char *tie_sample(struct pm_framer *framer, struct pm_record *record)
{
	const struct pm_header *header = framer->header;
	size_t id_offset = header->sample_id_offset;

	if (record->size < id_offset + 8)
		return "a sample is too short for its id";
	uint64_t id = id_offset ? pm_load64(record->bytes + id_offset, record->swap) : 0;
	const struct pm_event *event =
		id_offset ? pm_header_event_by_id(header, id) : header->events.items[0];
	if (!event) {
		record->type = PM_RECORD_SAMPLE_WITHOUT_EVENT;
		return NULL;
	}
	if (record->size < event->layout.sample_head_size)
		return "a sample is too short for the fields of its event";
	record->event = event;
	if (!framer->thorough)
		framer->cache[id % PM_FRAMER_CACHE_SIZE] = (struct pm_framer_entry){
			.id = id,
			.event = event,
			.time_mask = event->layout.sample.time ? UINT64_MAX : 0,
			.least_size = event->layout.sample_head_size,
			.time_offset = event->layout.sample.time,
		};
	return NULL;
}

static void tie_sideband(struct pm_framer *framer, struct pm_record *record)
{
	const struct pm_header *header = framer->header;
	size_t spare = record->size - PM_RECORD_HEADER_SIZE - pm_record_least_body(record->type);
	size_t id_offset = header->trailer_id_offset;
	const struct pm_event *event = NULL;

	if (id_offset && id_offset <= spare)
		event = pm_table_pointer(
			&header->event_by_id,
			pm_load64(record->bytes + record->size - id_offset, record->swap));
	if (!event)
		event = header->events.items[0];
	record->event = event->layout.trailer_size <= spare ? event : &bare_event;
}

static bool decodes(const struct pm_record *record)
{
	struct pm_sample sample;
	PM_AUTO(pm_error_freep) struct pm_error *error = pm_sample_decode(record, &sample);

	return !error;
}

/* Gives the cause if the record is damaged. */
static const char *tie_to_event(struct pm_framer *framer, struct pm_record *record)
{
	if (!framer->header->events.count) {
		record->event = &bare_event;
		return record->type == PM_RECORD_SAMPLE
			       ? "a sample comes before any event is described"
			       : NULL;
	}
	if (record->type != PM_RECORD_SAMPLE) {
		tie_sideband(framer, record);
	} else if (framer->header->ids_disagree) {
		return "there are several events, and their samples have no id in one place to "
		       "tell them apart";
	} else {
		const char *why = tie_sample(framer, record);

		if (why || !record->event)
			return why;
		if (framer->thorough && !decodes(record))
			return "the fields of a sample overrun it";
	}
	const uint8_t *time = PM_RECORD_FIELD(record, time);
	record->time = time ? pm_load64(time, record->swap) : 0;
	record->time = record->time == UINT64_MAX ? 0 : record->time;
	if (framer->thorough && record->time > PM_REAL_TIME_LIMIT && record->time < PM_OFF_CPU_TIME)
		return "a record has an impossible time";
	return NULL;
}

enum pm_frame_result pm_frame_one(struct pm_framer *framer, struct pm_bytes bytes,
				  uint64_t position, struct pm_record *record, const char **why)
{
	bool swap = framer->header->swap;

	*why = NULL;
	if (bytes.size < PM_RECORD_HEADER_SIZE)
		return PM_FRAME_INCOMPLETE;
	*record = (struct pm_record){
		.bytes = bytes.data,
		.position = position,
		.type = pm_load32(bytes.data, swap),
		.size = pm_load16(bytes.data + 6, swap),
		.swap = swap,
	};
	if (!record->type || (record->type > TYPE_LIMIT && record->type != TYPE_HIPERF_CALLSTACK))
		*why = "a record has an impossible type";
	else if (record->size < PM_RECORD_HEADER_SIZE + pm_record_least_body(record->type))
		*why = "a record claims a size that is too small for its type";
	else if (record->size > bytes.size)
		return PM_FRAME_INCOMPLETE;
	else if (record->type < PM_RECORD_USER_START)
		*why = tie_to_event(framer, record);
	return *why ? PM_FRAME_DAMAGED : PM_FRAME_WHOLE;
}

/* Frames samples of events in the cache, into at most `room` records. Every record passes here. */
PM_INLINE struct pm_record *frame_samples(const struct pm_framer *framer, const uint8_t **cursor,
					  const uint8_t *end, uint64_t position,
					  struct pm_record *out, size_t room, bool swap)
{
	const size_t id_offset = framer->header->sample_id_offset;
	const uint64_t id_mask = id_offset ? UINT64_MAX : 0;
	const uint8_t *at = *cursor;

	for (; room && (size_t)(end - at) >= id_offset + 8; room--) {
		/* Each record's place depends on the one before, so the CPU cannot look ahead. */
		pm_prefetch(at, PREFETCH_DISTANCE);
		pm_prefetch(at, PREFETCH_DISTANCE + 64);
		size_t size = pm_load16(at + 6, swap);
		uint64_t id = pm_load64(at + id_offset, swap) & id_mask;
		const struct pm_framer_entry *entry = &framer->cache[id % PM_FRAMER_CACHE_SIZE];

		if (pm_load32(at, swap) != PM_RECORD_SAMPLE || entry->id != id ||
		    size < entry->least_size || size > (size_t)(end - at))
			break;
		uint64_t time = pm_load64(at + entry->time_offset, swap) & entry->time_mask;
		if (time == UINT64_MAX)
			break;
		*out++ = (struct pm_record){.bytes = at,
					    .event = entry->event,
					    .time = time,
					    .position = position,
					    .type = PM_RECORD_SAMPLE,
					    .size = size,
					    .swap = swap};
		at += size;
		position += size;
	}
	*cursor = at;
	return out;
}

struct pm_error *pm_frame_many(struct pm_framer *framer, struct pm_bytes bytes, uint64_t position,
			       struct pm_batch *batch, size_t *used)
{
	const uint8_t *at = bytes.data;

	*used = 0;
	while (*used < bytes.size) {
		const uint8_t *end = bytes.data + bytes.size;
		const char *why;

		PM_TRY_ALLOC(pm_vector_reserve(&batch->records, batch->records.count + 2));
		struct pm_record *out = batch->records.items + batch->records.count;
		size_t room = batch->records.capacity - batch->records.count - 1;
		out = framer->header->swap
			      ? frame_samples(framer, &at, end, position + *used, out, room, true)
			      : frame_samples(framer, &at, end, position + *used, out, room, false);
		batch->records.count = out - batch->records.items;
		*used = at - bytes.data;
		if (pm_frame_one(framer, (struct pm_bytes){at, end - at}, position + *used, out,
				 &why) != PM_FRAME_WHOLE ||
		    (!out->event && out->type != PM_RECORD_FINISHED_ROUND))
			break;
		batch->records.count++;
		at += out->size;
		*used += out->size;
	}
	return NULL;
}

struct pm_error *pm_frame_again(struct pm_framer *framer, struct pm_bytes bytes, uint64_t position,
				struct pm_batch *batch)
{
	for (size_t done = 0, used; done < bytes.size; done += used) {
		struct pm_bytes rest = {bytes.data + done, bytes.size - done};
		struct pm_record record = {.position = position + done};
		const char *why;

		PM_TRY(pm_frame_many(framer, rest, position + done, batch, &used));
		if (used)
			continue;
		if (pm_frame_one(framer, rest, position + done, &record, &why) != PM_FRAME_WHOLE)
			return pm_record_error(&record, "the file changed while it was read");
		PM_TRY_ALLOC(pm_vector_push(&batch->records, record));
		used = record.size;
	}
	return NULL;
}

/* A record other than a sample can be larger, but is then no evidence. */
static size_t usual_size_limit(uint32_t type)
{
	switch (type) {
	case PM_RECORD_MMAP:
	case PM_RECORD_MMAP2:
	case PM_RECORD_READ:
	case PM_RECORD_KSYMBOL:
	case PM_RECORD_CGROUP:
	case PM_RECORD_CALLCHAIN_DEFERRED:
		return 4 * PM_KIB;
	case PM_RECORD_COMM:
	case PM_RECORD_NAMESPACES:
	case PM_RECORD_TEXT_POKE:
		return 256;
	default:
		return PM_RECORD_HEADER_SIZE + pm_record_least_body(type) + 8;
	}
}

/* Stricter than framing, since any bytes at all are tried. */
static bool is_convincing(struct pm_framer *framer, struct pm_bytes bytes, struct pm_record *record)
{
	const char *why;

	if (pm_frame_one(framer, bytes, 0, record, &why) != PM_FRAME_WHOLE ||
	    !pm_record_type_name(record->type))
		return false;
	if (record->type == PM_RECORD_FINISHED_ROUND)
		return record->size == PM_RECORD_HEADER_SIZE;
	if (!record->event)
		return true;
	if (record->size % 4 || record->event == &bare_event ||
	    pm_record_misc(record) & MISC_RESERVED)
		return false;
	if (record->type == PM_RECORD_SAMPLE)
		return decodes(record);
	return record->size - pm_record_trailer_size(record) <= usual_size_limit(record->type);
}

static bool starts_run(struct pm_framer *framer, struct pm_bytes bytes, bool in_payload)
{
	/* The recorder's other types have little that can be checked. */
	bool has_proof = !in_payload;
	size_t count = 0;

	for (; bytes.size && count < (in_payload ? RUN_IN_PAYLOAD : RUN); count++) {
		struct pm_record record;

		if (!is_convincing(framer, bytes, &record))
			return false;
		has_proof |= record.event || record.type == PM_RECORD_FINISHED_ROUND;
		bytes = (struct pm_bytes){bytes.data + record.size, bytes.size - record.size};
	}
	return has_proof && count > in_payload;
}

static size_t find_run(struct pm_framer *framer, struct pm_bytes bytes, size_t at, size_t limit,
		       bool in_payload)
{
	while (at < limit &&
	       !starts_run(framer, (struct pm_bytes){bytes.data + at, bytes.size - at}, in_payload))
		at++;
	return at;
}

size_t pm_frame_search(struct pm_framer *framer, struct pm_bytes bytes, size_t limit,
		       bool in_payload)
{
	size_t found = find_run(framer, bytes, 0, limit, in_payload);

	if (found == limit)
		return found;
	/* A few stray bytes can pass for the header of a large record, and hide real ones. */
	size_t end = PM_MIN(found + pm_load16(bytes.data + found + 6, framer->header->swap), limit);
	size_t hidden = find_run(framer, bytes, found + 1, end, true);
	return hidden < end ? hidden : found;
}

size_t pm_frame_guess(struct pm_framer *framer, struct pm_bytes bytes)
{
	for (size_t at = 0; at < PM_RECORD_SIZE_LIMIT && at + PM_RECORD_HEADER_SIZE <= bytes.size;
	     at += 8) {
		/* Most places fail this much quicker test. */
		if (pm_load32(bytes.data + at, framer->header->swap) - 1 < PM_RECORD_USER_END &&
		    starts_run(framer, (struct pm_bytes){bytes.data + at, bytes.size - at}, false))
			return at;
	}
	return 0;
}
