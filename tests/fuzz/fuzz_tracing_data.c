/* Tracing data, and the reading of each of its fields from raw bytes. */
#include "format/tracepoint.h"
#include "fuzz.h"

static void read_fields(const struct pm_tracepoint *tracepoint, struct pm_bytes raw)
{
	assert(tracepoint->common_count <= tracepoint->field_count);
	for (size_t i = 0; i < tracepoint->field_count; i++) {
		const struct pm_field *field = &tracepoint->fields[i];
		struct pm_bytes bytes = pm_field_bytes(field, raw);

		assert(pm_tracepoint_field(tracepoint, field->name));
		assert(field->element_size <= 8 && __builtin_popcount(field->element_size) == 1);
		assert(!bytes.size || bytes.data + bytes.size <= raw.data + raw.size);
		fuzz_use(pm_field_element(field, bytes, 0));
		fuzz_use(pm_field_element(field, bytes, bytes.size / field->element_size));
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct pm_bytes bytes = {data, size};
	struct pm_tracing_data tracing = {0};
	struct pm_error *error = pm_tracing_data_parse(bytes, &tracing);
	struct pm_table_entry *entry;

	for (size_t at = 0; !error && (entry = pm_table_next(&tracing.by_id, &at));)
		read_fields(entry->value.pointer, bytes);
	pm_error_free(error);
	pm_tracing_data_free(&tracing);
	return 0;
}
