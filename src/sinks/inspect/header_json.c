#include <ctype.h>

#include "sinks/inspect/events.h"
#include "sinks/inspect/header_text.h"

#define KEY_SIZE 32

static void put_value(struct pm_json *json, struct pm_bytes name, const struct pm_value *value)
{
	char lower_name[KEY_SIZE] = {0};
	const char *key = name.size ? lower_name : NULL;

	for (size_t i = 0; i < name.size && i < KEY_SIZE - 1; i++)
		lower_name[i] = (char)tolower(name.data[i]);
	if (!value) {
		pm_json_null(json, key);
	} else if (value->kind == PM_VALUE_FLAG) {
		pm_json_bool(json, key, true);
	} else if (value->kind == PM_VALUE_UNSIGNED) {
		pm_json_unsigned(json, key, value->number);
	} else if (value->kind == PM_VALUE_SIGNED) {
		pm_json_signed(json, key, (int64_t)value->number);
	} else if (value->kind == PM_VALUE_TEXT) {
		pm_json_bytes(json, key, value->text);
	} else {
		pm_json_open(json, key, value->kind == PM_VALUE_LIST ? '[' : '{');
		pm_value_each(part, value)
			put_value(json, part->name, part);
		pm_json_close(json, value->kind == PM_VALUE_LIST ? "]" : "}");
	}
}

static struct pm_error *put_features(struct pm_json *json, const struct pm_features *features)
{
	pm_json_open(json, "features", '{');
	for (unsigned id = 1; id < PM_FEATURE_KNOWN_END; id++) {
		PM_AUTO(pm_arena_free) struct pm_arena arena = {0};
		const struct pm_value *value;

		if (!features->present[id])
			continue;
		PM_TRY(pm_feature_value(features, id, &arena, &value));
		pm_json_break(json);
		put_value(json, pm_bytes_of(pm_feature_name(id)), value);
	}
	pm_json_close(json, "}");
	pm_json_open(json, "unknown_features", '[');
	for (unsigned id = PM_FEATURE_KNOWN_END; id < PM_FEATURE_LIMIT; id++)
		if (features->present[id])
			pm_json_unsigned(json, NULL, id);
	pm_json_close(json, "]");
	return NULL;
}

static struct pm_error *put_header(const struct pm_header *header, time_t modified,
				   struct pm_buffer *out)
{
	static const char *const containers[] = {[PM_CONTAINER_V1] = "v1",
						 [PM_CONTAINER_V2] = "v2",
						 [PM_CONTAINER_V3] = "v3",
						 [PM_CONTAINER_PIPE] = "pipe"};
	PM_AUTO(pm_event_catalog_free) struct pm_event_catalog catalog = {0};
	struct pm_json json = {.out = out};

	PM_TRY(pm_event_catalog_read(&catalog, header));
	pm_json_open(&json, NULL, '{');
	pm_json_text(&json, "container", containers[header->container]);
	pm_json_text(&json, "byte_order", header->swap != PM_HOST_IS_BIG_ENDIAN ? "big" : "little");
	pm_json_signed(&json, "captured_on", modified);
	pm_json_unsigned(&json, "data_offset", header->data_offset);
	pm_json_unsigned(&json, "data_size", header->data_size);
	pm_json_unsigned(&json, "features_offset", header->features_offset);
	PM_TRY(put_features(&json, &header->features));
	pm_events_json(&catalog, &json);
	pm_json_close(&json, "}\n");
	return pm_buffer_check(out);
}

struct pm_error *pm_header_json(struct pm_reader *reader, struct pm_buffer *out)
{
	const struct pm_reader_facts *facts = pm_reader_facts(reader);

	return pm_error_wrap(put_header(pm_reader_header(reader), facts->status.st_mtime, out),
			     "%s", facts->name);
}
