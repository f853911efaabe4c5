/* A print format, run on raw data. The input is a byte of switches, the format, a NUL and the data.
 */
#include "fuzz.h"
#include "sinks/tracepoint/text.h"

static const struct pm_field model_fields[] = {
	{"common_pid", "int", 0, 4, 4, .is_signed = true},
	{"b", "u8", 4, 1, 1, .is_signed = false},
	{"h", "short", 6, 2, 2, .is_signed = true},
	{"i", "int", 8, 4, 4, .is_signed = true},
	{"u", "u32", 12, 4, 4, .is_signed = false},
	{"p", "void *", 16, 8, 8, .is_address = true},
	{"name", "char", 24, 16, 1, .is_array = true, .is_text = true},
	{"words", "u64", 24, 32, 8, .is_array = true},
	{"path", "char", 56, 4, 1, PM_FIELD_DATA_LOC, .is_array = true, .is_text = true},
	{"mask", "u32", 60, 4, 4, PM_FIELD_REL_LOC, .is_array = true},
	{"rest", "char", 64, 0, 1, PM_FIELD_TO_END, .is_array = true, .is_text = true},
};

static void print(const struct pm_tracepoint *tracepoint, struct pm_bytes raw)
{
	PM_AUTO(pm_trace_compiler_free) struct pm_trace_compiler compiler = {0};
	PM_AUTO(pm_buffer_free) struct pm_buffer text = {0};
	struct pm_trace_output output = {.text = &text};
	const struct pm_trace_plan *plan;
	struct pm_error *error = pm_trace_compile(&compiler, tracepoint, &plan);

	assert(!error);
	pm_trace_print(plan, raw, &output);
	assert(text.size < 9 * PM_KIB + 32 * raw.size);
	for (size_t i = 0; i < tracepoint->field_count; i++)
		pm_trace_print_field(plan, i, raw, &output);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (!size)
		return 0;
	PM_AUTO_FREE char *format = strndup((const char *)data + 1, size - 1);
	size_t raw_start = PM_MIN(strlen(format) + 2, size);
	struct pm_bytes raw = {data + raw_start, PM_MIN(size - raw_start, UINT16_MAX)};
	struct pm_tracing_data tracing = {
		.swap = data[0] & 1, .long_size = data[0] & 2 ? 4 : 8, .printk_formats = raw};
	struct pm_field fields[PM_COUNT_OF(model_fields)];

	for (size_t i = 0; i < PM_COUNT_OF(fields); i++) {
		fields[i] = model_fields[i];
		fields[i].swap = tracing.swap;
	}
	print(&(struct pm_tracepoint){.tracing = &tracing,
				      .print_format = format,
				      .fields = fields,
				      .field_count = PM_COUNT_OF(fields),
				      .common_count = 1},
	      raw);
	return 0;
}
