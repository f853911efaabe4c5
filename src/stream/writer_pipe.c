/* Pipe format: the description goes out as records, ahead of those that need it. */
#include "format/header_records.h"
#include "stream/writer_internal.h"

/* perf 6.1 wants exactly this id at the end, and later versions put up with it. */
#define OLDEST_FEATURES_END (PM_FEATURE_PMU_CAPS + 1)

static struct pm_error *encode_feature(struct pm_writer *writer, unsigned id, struct pm_buffer *out)
{
	struct pm_bytes body = pm_buffer_view(&writer->header.features.bodies[id]);

	if (body.size <= PM_PIPE_FEATURE_SIZE_LIMIT)
		return pm_feature_record_encode(id, body, writer->options.swap, out);
	/* The events' names have another way. */
	if (id != PM_FEATURE_EVENT_DESC)
		pm_warn(&writer->options.monitor,
			"feature %u is left out: its %zu bytes do not fit in a pipe record", id,
			body.size);
	return NULL;
}

/* Whether a feature has yet to be written, which the caller then does. */
static bool take_feature(struct pm_writer *writer, unsigned id)
{
	bool is_due = writer->header.features.present[id] && !writer->feature_written[id];

	writer->feature_written[id] |= is_due;
	return is_due;
}

static struct pm_error *encode_features(struct pm_writer *writer, struct pm_buffer *out)
{
	const struct pm_buffer *tracing = &writer->header.features.bodies[PM_FEATURE_TRACING_DATA];
	unsigned end = OLDEST_FEATURES_END;

	/* Tracing data and build ids have record types of their own. */
	for (unsigned id = 0; id < PM_FEATURE_LIMIT; id++) {
		if (id == PM_FEATURE_TRACING_DATA || id == PM_FEATURE_BUILD_ID ||
		    !take_feature(writer, id))
			continue;
		PM_TRY(encode_feature(writer, id, out));
		if (id >= OLDEST_FEATURES_END)
			end = PM_FEATURE_KNOWN_END;
	}
	if (!writer->has_started)
		PM_TRY(pm_features_end_encode(end, writer->options.swap, out));
	if (take_feature(writer, PM_FEATURE_TRACING_DATA) && tracing->size)
		PM_TRY(pm_tracing_record_encode(pm_buffer_view(tracing), writer->options.swap,
						out));
	return NULL;
}

/* perf settles on a name from the attr before it reads EVENT_DESC, except for a tracepoint. */
static bool needs_name_record(const struct pm_event *event, bool is_in_event_desc)
{
	PM_AUTO(pm_buffer_free) struct pm_buffer from_attr = {0};

	if (!event->is_named || (!event->ids.count && event->index))
		return false;
	if (event->attr.type == PM_TYPE_TRACEPOINT)
		return !is_in_event_desc;
	pm_event_default_name(event, &from_attr);
	return strcmp(event->name, pm_buffer_string(&from_attr)) != 0;
}

static struct pm_error *encode_names(struct pm_writer *writer, struct pm_buffer *out)
{
	const struct pm_header *header = &writer->header;
	bool is_in_event_desc =
		!writer->has_started &&
		header->features.bodies[PM_FEATURE_EVENT_DESC].size <= PM_PIPE_FEATURE_SIZE_LIMIT;

	for (size_t i = writer->events_written; i < header->events.count; i++)
		if (needs_name_record(header->events.items[i], is_in_event_desc))
			PM_TRY(pm_event_name_record_encode(header->events.items[i],
							   writer->options.swap, out));
	return NULL;
}

struct pm_error *pm_writer_describe_pipe(struct pm_writer *writer)
{
	PM_AUTO(pm_buffer_free) struct pm_buffer out = {0};
	const struct pm_header *header = &writer->header;

	if (!writer->has_started) {
		pm_file_header_encode(&writer->layout, &out);
		PM_TRY(pm_writer_make_own_features(writer));
	}
	for (size_t i = writer->events_written; i < header->events.count; i++)
		PM_TRY(pm_attr_record_encode(header->events.items[i], writer->options.swap, &out));
	PM_TRY(encode_features(writer, &out));
	for (; writer->file_ids_written < writer->file_ids.atoms.count; writer->file_ids_written++)
		pm_build_id_record_encode(
			pm_atom_bytes(writer->file_ids.atoms.items[writer->file_ids_written]),
			writer->options.swap, &out);
	PM_TRY(encode_names(writer, &out));
	writer->events_written = header->events.count;
	return pm_writer_put_buffer(writer, &out);
}
