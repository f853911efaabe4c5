/* Workers sort each batch's events by CPU and encode them; commits place them in the streams. */
#include "sinks/ctf/ctf.h"

#include <inttypes.h>

#include "sinks/ctf/classes.h"
#include "sinks/ctf/streams.h"

/* One thread reads, and a few more keep up with it. */
#define USEFUL_THREADS 4
#define NO_RECORD UINT32_MAX

/* A batch's records of one CPU, as a list through `next_of_lane`. */
struct lane {
	uint32_t cpu;
	uint32_t first;
};

struct losses {
	uint64_t in_stream; /* as the kernel reported them, when they happened */
	uint64_t overflows; /* the part of those that a full buffer caused */
	uint64_t recounted; /* the overflows again, as the recorder read them at its end */
};

struct slot {
	struct pm_time_span span;
	struct pm_table lane_by_cpu;
	PM_VECTOR(struct lane) lanes;
	PM_VECTOR(uint32_t) next_of_lane;
	PM_VECTOR(struct pm_ctf_segment) segments;
	struct pm_buffer events;
	struct pm_ctf_writes writes;
	/* Of all batches that had this slot. */
	struct pm_ctf_totals totals;
	struct losses losses;
	PM_CACHE_PADDING;
};

struct ctf_sink {
	struct pm_sink sink;
	struct pm_ctf_options options;
	const struct pm_run *run;
	struct pm_ctf_folder folder;
	struct pm_ctf_metadata metadata;
	struct pm_ctf_streams streams;
	PM_VECTOR(struct pm_ctf_class) classes; /* by event index */
	uint32_t first_sideband_id;
	PM_VECTOR(struct slot) slots;
	uint64_t time_limit;
	uint64_t last_time;
};

static struct ctf_sink *ctf_of(struct pm_sink *sink)
{
	return PM_CONTAINER_OF(sink, struct ctf_sink, sink);
}

/* From what identifies the recording, so that converting it again gives the same bytes. */
static void derive_uuid(const struct pm_header *header, const struct pm_ctf_options *options,
			uint8_t *uuid)
{
	uint64_t hash = pm_hash_combine(
		header->data_size, options->all | options->time_of_day << 1 | options->ascii << 2);

	for (size_t id = 0; id < PM_FEATURE_LIMIT; id++)
		hash = pm_hash_bytes(hash, pm_buffer_view(&header->features.bodies[id]));
	pm_vector_each(event, &header->events)
		pm_vector_each(id, &(*event)->ids)
			hash = pm_hash_combine(hash, *id);
	pm_store64(uuid, hash, PM_HOST_IS_BIG_ENDIAN);
	pm_store64(uuid + 8, pm_hash_word(~hash), PM_HOST_IS_BIG_ENDIAN);
	uuid[6] = (uuid[6] & 0x0f) | 0x80; /* version 8: made by its own rule */
	uuid[8] = (uuid[8] & 0x3f) | 0x80;
}

static bool any_event_names_cpus(const struct pm_header *header)
{
	pm_vector_each(event, &header->events)
		if (pm_event_has(*event, PM_SAMPLE_CPU))
			return true;
	return false;
}

static struct pm_error *begin(struct pm_sink *sink, const struct pm_run *run)
{
	struct ctf_sink *ctf = ctf_of(sink);
	struct pm_clock_data clock;
	uint32_t available, online;

	if (ctf->run)
		return pm_error_new(PM_ERROR_USAGE, "a CTF trace is made from one recording");
	ctf->run = run;
	if (ctf->options.time_of_day && !pm_feature_clock_data(&run->header->features, &clock))
		return pm_error_new(PM_ERROR_USAGE,
				    "%s: Can't provide --tod time, missing clock data. Please "
				    "record with -k/--clockid option.",
				    pm_reader_facts(run->reader)->name);
	PM_TRY_ALLOC(ctf->slots.items = calloc(run->slots, sizeof(struct slot)));
	ctf->slots.count = run->slots;
	/* Readers add the clock's offset to a time, in a signed number. */
	int64_t offset = ctf->options.time_of_day ? clock.wall_ns - clock.clock_ns : 0;
	ctf->time_limit = PM_REAL_TIME_LIMIT - 1 - PM_MAX(offset, 0);
	ctf->first_sideband_id = run->header->events.count;
	ctf->streams.swap = run->header->swap;
	if (pm_feature_cpu_counts(&run->header->features, &available, &online) &&
	    any_event_names_cpus(run->header))
		ctf->streams.expected_count = online;
	derive_uuid(run->header, &ctf->options, ctf->streams.uuid);
	pm_ctf_declare_trace(&ctf->metadata, run->header, ctf->streams.uuid,
			     ctf->options.time_of_day ? &clock : NULL);
	return NULL;
}

static struct pm_error *add_event(struct pm_sink *sink, const struct pm_event *event)
{
	struct ctf_sink *ctf = ctf_of(sink);
	uint32_t id =
		event->index + (event->index < ctf->first_sideband_id ? 0 : PM_CTF_SIDEBAND_COUNT);

	PM_TRY_ALLOC(pm_vector_push(&ctf->classes, (struct pm_ctf_class){0}));
	return pm_ctf_class_compile(event, id, &ctf->metadata, ctf->streams.swap,
				    pm_vector_last(&ctf->classes));
}

static struct pm_error *observe(struct pm_sink *sink, PM_UNUSED const struct pm_batch *batch,
				unsigned slot)
{
	ctf_of(sink)->slots.items[slot].span = ctf_of(sink)->run->span;
	return NULL;
}

static bool is_loss(const struct pm_record *record)
{
	return record->type == PM_RECORD_LOST ||
	       (record->type == PM_RECORD_LOST_SAMPLES &&
		!(pm_record_misc(record) & PM_MISC_LOST_TO_BPF_FILTER));
}

PM_INLINE bool is_wanted(const struct ctf_sink *ctf, const struct pm_record *record)
{
	return PM_LIKELY(record->type == PM_RECORD_SAMPLE) || is_loss(record) ||
	       (ctf->options.all && pm_ctf_sideband_of(record->type) != PM_CTF_SIDEBAND_COUNT);
}

static struct pm_error *find_lane(struct slot *slot, uint32_t cpu, struct lane **ret)
{
	union pm_table_value *number = pm_table_find(&slot->lane_by_cpu, cpu);

	if (PM_UNLIKELY(!number)) {
		PM_TRY_ALLOC(number = pm_table_add(&slot->lane_by_cpu, cpu));
		number->number = slot->lanes.count;
		PM_TRY_ALLOC(pm_vector_push(&slot->lanes, (struct lane){cpu, NO_RECORD}));
	}
	*ret = &slot->lanes.items[number->number];
	return NULL;
}

/* From the last record back, so that each goes to the front of its list. */
static struct pm_error *sort_into_lanes(const struct ctf_sink *ctf, const struct pm_batch *batch,
					struct slot *slot)
{
	PM_TRY_ALLOC(pm_vector_reserve(&slot->next_of_lane, batch->records.count));
	uint32_t *next = slot->next_of_lane.items;
	struct lane *lane = NULL;

	pm_table_clear(&slot->lane_by_cpu);
	slot->lanes.count = 0;
	for (uint32_t i = batch->records.count; i-- > 0;) {
		if (!is_wanted(ctf, &batch->records.items[i]))
			continue;
		uint32_t cpu = pm_record_cpu(&batch->records.items[i]);
		if (!lane || lane->cpu != cpu)
			PM_TRY(find_lane(slot, cpu, &lane));
		next[i] = lane->first;
		lane->first = i;
	}
	return NULL;
}

static int compare_lanes(const void *a, const void *b)
{
	return PM_COMPARE(((const struct lane *)a)->first, ((const struct lane *)b)->first);
}

/* Gives the events that the record adds to the trace's count of discarded ones. */
static uint64_t count_loss(const struct pm_record *record, struct losses *losses)
{
	uint64_t count = pm_lost_decode(record);

	if (record->type == PM_RECORD_LOST_SAMPLES && !record->time) {
		losses->recounted += count;
		return 0;
	}
	losses->in_stream += count;
	losses->overflows += record->type == PM_RECORD_LOST ? count : 0;
	return count;
}

PM_INLINE struct pm_error *encode_record(const struct ctf_sink *ctf, const struct pm_record *record,
					 uint64_t time, struct slot *slot)
{
	slot->totals.input_bytes += record->size;
	if (PM_LIKELY(record->type == PM_RECORD_SAMPLE)) {
		slot->totals.samples++;
		return pm_ctf_put_sample(
			&ctf->classes.items[pm_record_counted_event(record)->index], record, time,
			ctf->options.ascii, &slot->events);
	}
	slot->totals.non_samples++;
	return pm_ctf_put_sideband(record, ctf->first_sideband_id, time, ctf->options.ascii,
				   &slot->events);
}

/* A made-up time would open a viewer on the whole uptime, or is more than readers can hold. */
static struct pm_error *replace_time(const struct pm_record *record, const struct slot *slot,
				     uint64_t *time)
{
	if (record->time && record->time < PM_OFF_CPU_TIME)
		return pm_record_error(
			record, "a record's time, %" PRIu64 " ns, is more than a trace can hold",
			record->time);
	*time = record->time ? slot->span.last : slot->span.first;
	return NULL;
}

static struct pm_error *encode_lane(const struct ctf_sink *ctf, const struct pm_batch *batch,
				    const struct lane *lane, struct slot *slot)
{
	struct pm_ctf_segment *segment = NULL;
	bool segment_is_late = false;

	for (uint32_t i = lane->first; i != NO_RECORD; i = slot->next_of_lane.items[i]) {
		const struct pm_record *record = &batch->records.items[i];
		uint64_t time = record->time;
		bool loses = PM_UNLIKELY(record->type != PM_RECORD_SAMPLE) && is_loss(record);
		uint64_t lost = loses ? count_loss(record, &slot->losses) : 0;

		if (loses && !lost)
			continue;
		if (PM_UNLIKELY(!time || time > ctf->time_limit))
			PM_TRY(replace_time(record, slot, &time));
		if (PM_UNLIKELY(!segment || lost || time < segment->last_time ||
				record->late != segment_is_late)) {
			PM_TRY_ALLOC(pm_vector_push(
				&slot->segments,
				(struct pm_ctf_segment){lane->cpu, time, time, lost,
							.offset = slot->events.size}));
			segment = pm_vector_last(&slot->segments);
			segment_is_late = record->late;
		}
		if (!loses)
			PM_TRY(encode_record(ctf, record, time, slot));
		segment->last_time = time;
		segment->size = slot->events.size - segment->offset;
	}
	return NULL;
}

static struct pm_error *process(struct pm_sink *sink, const struct pm_batch *batch,
				PM_UNUSED unsigned worker, unsigned index)
{
	const struct ctf_sink *ctf = ctf_of(sink);
	struct slot *slot = &ctf->slots.items[index];

	slot->segments.count = slot->events.size = 0;
	PM_TRY(sort_into_lanes(ctf, batch, slot));
	pm_vector_sort(&slot->lanes, compare_lanes); /* streams are numbered by first use */
	pm_vector_each(lane, &slot->lanes)
		PM_TRY(encode_lane(ctf, batch, lane, slot));
	return NULL;
}

static struct pm_error *commit(struct pm_sink *sink, PM_UNUSED const struct pm_batch *batch,
			       unsigned index)
{
	struct ctf_sink *ctf = ctf_of(sink);
	struct slot *slot = &ctf->slots.items[index];

	pm_vector_each(segment, &slot->segments) {
		PM_TRY(pm_ctf_streams_add(&ctf->streams, segment, slot->events.data,
					  &slot->writes));
		ctf->last_time = PM_MAX(ctf->last_time, segment->last_time);
	}
	return NULL;
}

static struct pm_error *deliver(struct pm_sink *sink, unsigned index)
{
	return pm_ctf_writes_run(&ctf_of(sink)->slots.items[index].writes);
}

static struct pm_error *write_metadata(struct ctf_sink *ctf)
{
	const struct pm_buffer *text = &ctf->metadata.text;
	PM_AUTO_CLOSE int fd = -1;

	if (ctf->options.all)
		pm_ctf_declare_sideband(&ctf->metadata, ctf->first_sideband_id);
	PM_TRY(pm_buffer_check(text));
	PM_TRY(pm_ctf_folder_open_file(&ctf->folder, PM_CTF_METADATA_NAME, &fd));
	PM_TRY(pm_file_write(fd, ctf->folder.name, text->data, text->size));
	return pm_ctf_folder_close_file(&ctf->folder, &fd);
}

static struct pm_error *end(struct pm_sink *sink)
{
	struct ctf_sink *ctf = ctf_of(sink);
	struct pm_ctf_totals totals = {0};
	uint64_t overflows = 0, recounted = 0;

	pm_vector_each(slot, &ctf->slots) {
		totals.samples += slot->totals.samples;
		totals.non_samples += slot->totals.non_samples;
		totals.input_bytes += slot->totals.input_bytes;
		totals.lost += slot->losses.in_stream;
		overflows += slot->losses.overflows;
		recounted += slot->losses.recounted;
	}
	/* The kernel reports an overflow with the next record that fits, so the last can go untold.
	 */
	if (recounted > overflows) {
		struct pm_ctf_segment untold = {0, ctf->last_time, ctf->last_time,
						.lost_before = recounted - overflows};

		totals.lost += untold.lost_before;
		PM_TRY(pm_ctf_streams_add(&ctf->streams, &untold, NULL, &ctf->slots.items->writes));
		PM_TRY(deliver(sink, 0));
	}
	if (ctf->options.totals)
		*ctf->options.totals = totals;
	PM_TRY(pm_ctf_streams_finish(&ctf->streams, ctf->run->pool));
	return write_metadata(ctf);
}

static struct pm_error *publish(struct pm_sink *sink)
{
	return pm_ctf_folder_publish(&ctf_of(sink)->folder);
}

static void destroy(struct pm_sink *sink)
{
	struct ctf_sink *ctf = ctf_of(sink);

	pm_vector_each(slot, &ctf->slots) {
		pm_table_free(&slot->lane_by_cpu);
		pm_vector_free(&slot->lanes);
		pm_vector_free(&slot->next_of_lane);
		pm_vector_free(&slot->segments);
		pm_buffer_free(&slot->events);
		pm_ctf_writes_free(&slot->writes);
	}
	pm_vector_free(&ctf->slots);
	pm_vector_each(compiled, &ctf->classes)
		pm_vector_free(&compiled->steps);
	pm_vector_free(&ctf->classes);
	pm_ctf_streams_free(&ctf->streams);
	pm_ctf_metadata_free(&ctf->metadata);
	pm_ctf_folder_close(&ctf->folder);
	free(ctf);
}

struct pm_error *pm_ctf_sink_create(const struct pm_ctf_options *options, struct pm_sink **ret)
{
	static const struct pm_sink_ops ops = {
		.begin = begin,
		.add_event = add_event,
		.observe = observe,
		.process = process,
		.commit = commit,
		.deliver = deliver,
		.end = end,
		.publish = publish,
		.destroy = destroy,
	};
	struct ctf_sink *ctf = malloc(sizeof(*ctf));

	PM_TRY_ALLOC(ctf);
	*ctf = (struct ctf_sink){
		.sink = {&ops, PM_NEED_CPU_ORDER | PM_NEED_COUNTER_DELTAS | PM_NEED_WHOLE_CHAINS,
			 USEFUL_THREADS},
		.options = *options,
		.metadata = {.ascii = options->ascii},
		.streams = {.folder = &ctf->folder},
	};
	PM_AUTO(pm_sink_destroyp) struct pm_sink *sink = &ctf->sink;
	PM_TRY(pm_ctf_folder_open(&ctf->folder, options->path, options->replace));
	*ret = PM_TAKE(sink);
	return NULL;
}
