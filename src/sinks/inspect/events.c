#include "sinks/inspect/events.h"

#include <inttypes.h>

static struct pm_error *read_pmus(struct pm_event_catalog *catalog)
{
	const struct pm_value *pmus;

	PM_TRY(pm_feature_value(&catalog->header->features, PM_FEATURE_PMU_MAPPINGS,
				&catalog->arena, &pmus));
	if (!pmus)
		return NULL;
	pm_value_each(pmu, pmus) {
		union pm_table_value *slot =
			pm_table_add(&catalog->pmus, pm_value_get(pmu, "type")->number);

		PM_TRY_ALLOC(slot);
		slot->pointer = (void *)pm_value_get(pmu, "name");
	}
	return NULL;
}

static struct pm_error *read_groups(struct pm_event_catalog *catalog)
{
	const struct pm_header *header = catalog->header;
	const struct pm_value *groups;
	uint64_t next = 0;

	PM_TRY_ALLOC(catalog->groups = calloc(header->events.count + 1, sizeof(*catalog->groups)));
	PM_TRY(pm_feature_value(&header->features, PM_FEATURE_GROUP_DESC, &catalog->arena,
				&groups));
	if (!groups)
		return NULL;
	pm_value_each(group, groups) {
		uint64_t leader = pm_value_get(group, "leader")->number;
		uint64_t size = pm_value_get(group, "members")->number;
		struct pm_bytes name = pm_value_get(group, "name")->text;

		if (size < 2 || leader < next || leader + size > header->events.count)
			continue;
		if (pm_bytes_equal(name, pm_bytes_of("{anon_group}")))
			name.size = 0;
		catalog->groups[leader] = (struct pm_event_group){name, size};
		next = leader + size;
	}
	return NULL;
}

struct pm_error *pm_event_catalog_read(struct pm_event_catalog *catalog,
				       const struct pm_header *header)
{
	catalog->header = header;
	PM_TRY(read_pmus(catalog));
	return read_groups(catalog);
}

void pm_event_catalog_free(struct pm_event_catalog *catalog)
{
	pm_table_free(&catalog->pmus);
	free(catalog->groups);
	pm_arena_free(&catalog->arena);
}

void pm_event_group_text(const struct pm_event_catalog *catalog, size_t leader,
			 struct pm_buffer *out)
{
	const struct pm_event_group *group = &catalog->groups[leader];

	pm_buffer_escaped(out, group->name);
	for (size_t i = 0; i < group->size; i++) {
		pm_buffer_char(out, i ? ',' : '{');
		pm_buffer_escaped(out,
				  pm_bytes_of(catalog->header->events.items[leader + i]->name));
	}
	pm_buffer_char(out, '}');
}

static void put_event_json(const struct pm_event *event, size_t leader, struct pm_json *json)
{
	const struct pm_tracepoint *tracepoint = event->tracepoint;

	pm_json_break(json);
	pm_json_open(json, NULL, '{');
	pm_json_text(json, "name", event->name);
	pm_json_unsigned(json, "leader", leader);
	pm_json_open(json, "ids", '[');
	pm_vector_each(id, &event->ids)
		pm_json_unsigned(json, NULL, *id);
	pm_json_close(json, "]");
	pm_json_open(json, "attr", '{');
	pm_attr_json(event, json);
	pm_json_close(json, "}");
	if (tracepoint) {
		pm_json_open(json, "trace_fields", '[');
		for (size_t i = tracepoint->common_count; i < tracepoint->field_count; i++)
			pm_json_text(json, NULL, tracepoint->fields[i].name);
		pm_json_close(json, "]");
	}
	pm_json_close(json, "}");
}

void pm_events_json(const struct pm_event_catalog *catalog, struct pm_json *json)
{
	size_t leader = 0;

	pm_json_open(json, "events", '[');
	for (size_t i = 0; i < catalog->header->events.count; i++) {
		if (i >= leader + catalog->groups[leader].size)
			leader = i;
		put_event_json(catalog->header->events.items[i], leader, json);
	}
	pm_json_close(json, "]");
}

static void put_trace_fields(const struct pm_event *event, struct pm_buffer *out)
{
	const struct pm_tracepoint *tracepoint = event->tracepoint;

	if (event->attr.type != PM_TYPE_TRACEPOINT) {
		pm_buffer_text(out, "(not a tracepoint)");
		return;
	}
	if (!tracepoint || tracepoint->field_count == tracepoint->common_count) {
		pm_buffer_text(out, "(no trace field)");
		return;
	}
	for (size_t i = tracepoint->common_count; i < tracepoint->field_count; i++) {
		pm_buffer_text(out, i == tracepoint->common_count ? "trace_fields: " : ",");
		pm_buffer_escaped(out, pm_bytes_of(tracepoint->fields[i].name));
	}
}

static void put_event_line(const struct pm_event_catalog *catalog, const struct pm_event *event,
			   const struct pm_evlist_options *options, struct pm_buffer *out)
{
	pm_buffer_escaped(out, pm_bytes_of(event->name));
	if (options->verbose) {
		pm_buffer_text(out, ": ");
		pm_attr_text(catalog, event, ": ", out);
	} else if (options->frequency) {
		pm_buffer_printf(out, ": sample_%s=%" PRIu64,
				 event->attr.flags & PM_ATTR_FREQ ? "freq" : "period",
				 event->attr.sample_period);
	}
	if (options->trace_fields) {
		pm_buffer_text(out, options->verbose || options->frequency ? ", " : ": ");
		put_trace_fields(event, out);
	}
	pm_buffer_char(out, '\n');
}

static void put_evlist(const struct pm_event_catalog *catalog,
		       const struct pm_evlist_options *options, struct pm_buffer *out)
{
	bool has_tracepoint = false, has_group = false;

	for (size_t i = 0, next = 0; i < catalog->header->events.count; i++) {
		const struct pm_event *event = catalog->header->events.items[i];

		has_tracepoint |= event->attr.type == PM_TYPE_TRACEPOINT;
		has_group |= catalog->groups[i].size != 0;
		if (options->groups && catalog->groups[i].size) {
			pm_event_group_text(catalog, i, out);
			pm_buffer_char(out, '\n');
			next = i + catalog->groups[i].size;
		} else if (i >= next) {
			put_event_line(catalog, event, options, out);
		}
	}
	if (has_tracepoint && !options->trace_fields)
		pm_buffer_text(out, "# Tip: use 'perf evlist --trace-fields' to show fields for "
				    "tracepoint events\n");
	if (has_group && !options->groups)
		pm_buffer_text(out, "# Tip: use 'perf evlist -g' to show group information\n");
}

struct pm_error *pm_evlist_text(const struct pm_header *header,
				const struct pm_evlist_options *options, struct pm_buffer *out)
{
	PM_AUTO(pm_event_catalog_free) struct pm_event_catalog catalog = {0};
	struct pm_json json = {.out = out};

	PM_TRY(pm_event_catalog_read(&catalog, header));
	if (options->json) {
		pm_json_open(&json, NULL, '{');
		pm_events_json(&catalog, &json);
		pm_json_close(&json, "}\n");
	} else {
		put_evlist(&catalog, options, out);
	}
	return pm_buffer_check(out);
}
