/* Counts records by type, and samples by event. */
#include <inttypes.h>

#include "sinks/inspect/listing.h"

struct event_counts {
	uint64_t samples, lost, filtered;
};

struct stats {
	struct pm_listing listing;
	uint64_t records[PM_RECORD_USER_END + 1]; /* by type; the last stands for all above */
	PM_VECTOR(struct event_counts) events;
};

#define STATS_OF(pointer) PM_CONTAINER_OF(pointer, struct stats, listing.sink)

/* Records are counted in a stage ahead of the sink, before group reads are split or dropped. */
struct counter {
	struct pm_transform transform;
	struct pm_stage stage;
	uint64_t *records;
};

static struct pm_error *count_records(struct pm_stage *stage, struct pm_batch *batch)
{
	uint64_t *records = PM_CONTAINER_OF(stage, struct counter, stage)->records;
	uint64_t samples = 0;

	PM_TRY(pm_stage_next(stage->upstream, batch));
	pm_vector_each(record, &batch->records) {
		if (PM_LIKELY(record->type == PM_RECORD_SAMPLE))
			samples++;
		else
			records[PM_MIN(record->type, PM_RECORD_USER_END)]++;
	}
	records[PM_RECORD_SAMPLE] += samples;
	return NULL;
}

static void keep_stage(struct pm_stage *stage PM_UNUSED)
{
}

static struct pm_error *give_stage(struct pm_transform *transform, struct pm_run *run PM_UNUSED,
				   struct pm_stage **ret)
{
	*ret = &PM_CONTAINER_OF(transform, struct counter, transform)->stage;
	return NULL;
}

static void destroy_counter(struct pm_transform *transform)
{
	free(PM_CONTAINER_OF(transform, struct counter, transform));
}

static struct pm_error *add_event(struct pm_sink *sink, const struct pm_event *event PM_UNUSED)
{
	PM_TRY_ALLOC(pm_vector_push(&STATS_OF(sink)->events, (struct event_counts){0}));
	return NULL;
}

static struct pm_error *observe(struct pm_sink *sink, const struct pm_batch *batch,
				unsigned slot PM_UNUSED)
{
	struct event_counts *events = STATS_OF(sink)->events.items;

	pm_vector_each(record, &batch->records) {
		if (PM_LIKELY(record->type == PM_RECORD_SAMPLE)) {
			events[pm_record_counted_event(record)->index].samples++;
		} else if (record->type == PM_RECORD_LOST_SAMPLES && events) {
			struct event_counts *counts = &events[record->event->index];
			bool filtered = pm_record_misc(record) & PM_MISC_LOST_TO_BPF_FILTER;

			*(filtered ? &counts->filtered : &counts->lost) += pm_lost_decode(record);
		}
	}
	return NULL;
}

/* Adds what the reader kept to itself, moves unknown types to the end, and gives the total. */
static uint64_t complete_counts(struct stats *stats)
{
	const struct pm_reader_facts *facts = pm_reader_facts(stats->listing.run->reader);
	uint64_t *records = stats->records, total = 0;

	records[PM_RECORD_SAMPLE] += facts->samples_without_event;
	for (uint32_t type = 0; type < PM_RECORD_USER_END; type++) {
		records[type] += facts->absorbed[type];
		if (!pm_record_type_name(type)) {
			records[PM_RECORD_USER_END] += records[type];
			records[type] = 0;
		}
		total += records[type];
	}
	return total + records[PM_RECORD_USER_END];
}

static const char *type_name(uint32_t type)
{
	return type == PM_RECORD_USER_END ? "UNKNOWN" : pm_record_type_name(type);
}

static void put_event_count(struct pm_buffer *out, const char *name, uint64_t count)
{
	if (count)
		pm_buffer_printf(out, "%20s events: %10" PRIu64 "\n", name, count);
}

static void put_text(struct stats *stats, uint64_t total)
{
	struct pm_buffer *out = &stats->listing.text;

	pm_buffer_text(out, "\nAggregated stats:");
	if (stats->listing.run->header->features.present[PM_FEATURE_AUXTRACE])
		pm_buffer_text(out, " (excludes AUX area (e.g. instruction trace) decoded / "
				    "synthesized events)");
	pm_buffer_printf(out, "\n%20s events: %10" PRIu64 "\n", "TOTAL", total);
	for (uint32_t type = 0; type <= PM_RECORD_USER_END; type++)
		if (stats->records[type])
			pm_buffer_printf(out, "%20s events: %10" PRIu64 "  (%4.1f%%)\n",
					 type_name(type), stats->records[type],
					 100 * (double)stats->records[type] / (double)total);
	for (size_t i = 0; i < stats->events.count; i++) {
		const struct event_counts *counts = &stats->events.items[i];

		if (!counts->samples && !counts->lost && !counts->filtered)
			continue;
		pm_buffer_escaped(out,
				  pm_bytes_of(stats->listing.run->header->events.items[i]->name));
		pm_buffer_text(out, " stats:\n");
		put_event_count(out, "SAMPLE", counts->samples);
		put_event_count(out, "LOST_SAMPLES", counts->lost);
		put_event_count(out, "LOST_SAMPLES (BPF)", counts->filtered);
	}
}

static void put_json(struct stats *stats, uint64_t total)
{
	struct pm_json json = {.out = &stats->listing.text};

	pm_json_open(&json, NULL, '{');
	pm_json_unsigned(&json, "total", total);
	pm_json_open(&json, "records", '{');
	for (uint32_t type = 0; type <= PM_RECORD_USER_END; type++)
		if (stats->records[type])
			pm_json_unsigned(&json, type_name(type), stats->records[type]);
	pm_json_close(&json, "}");
	pm_json_open(&json, "events", '[');
	for (size_t i = 0; i < stats->events.count; i++) {
		pm_json_break(&json);
		pm_json_open(&json, NULL, '{');
		pm_json_text(&json, "name", stats->listing.run->header->events.items[i]->name);
		pm_json_unsigned(&json, "samples", stats->events.items[i].samples);
		pm_json_unsigned(&json, "lost_samples", stats->events.items[i].lost);
		pm_json_unsigned(&json, "filtered_samples", stats->events.items[i].filtered);
		pm_json_close(&json, "}");
	}
	pm_json_close(&json, "]}\n");
}

static struct pm_error *end(struct pm_sink *sink)
{
	struct stats *stats = STATS_OF(sink);

	(stats->listing.json ? put_json : put_text)(stats, complete_counts(stats));
	return pm_listing_flush(&stats->listing);
}

static void destroy(struct pm_sink *sink)
{
	struct stats *stats = STATS_OF(sink);

	pm_buffer_free(&stats->listing.text);
	pm_vector_free(&stats->events);
	free(stats);
}

struct pm_error *pm_stats_plan(struct pm_plan *plan, struct pm_output *output, bool json)
{
	static const struct pm_sink_ops ops = {.begin = pm_listing_begin,
					       .add_event = add_event,
					       .observe = observe,
					       .end = end,
					       .destroy = destroy};
	struct stats *stats = calloc(1, sizeof(*stats));

	PM_TRY_ALLOC(stats);
	stats->listing = (struct pm_listing){
		.sink = {.ops = &ops, .needs = PM_NEED_SAMPLES | PM_NEED_COUNTER_DELTAS},
		.output = output,
		.json = json,
	};
	PM_TRY(pm_plan_add_sink(plan, &stats->listing.sink));

	struct counter *counter = malloc(sizeof(*counter));

	PM_TRY_ALLOC(counter);
	*counter = (struct counter){
		.transform = {.place = PM_PLACE_BEFORE_ORDER,
			      .create_stage = give_stage,
			      .destroy = destroy_counter},
		.stage = {.next = count_records, .destroy = keep_stage},
		.records = stats->records,
	};
	return pm_plan_add_transform(plan, &counter->transform);
}
