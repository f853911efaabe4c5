#include "format/feature.h"

#define TEXT_ALIGNMENT 64
#define CLOCK_DATA_VERSION 1

void pm_feature_put_text(struct pm_buffer *out, struct pm_bytes text, bool swap)
{
	size_t padded = PM_ROUND_UP(text.size + 1, TEXT_ALIGNMENT);

	pm_buffer_u32(out, padded, swap);
	pm_buffer_bytes(out, text);
	pm_buffer_fill(out, 0, padded - text.size);
}

struct pm_bytes pm_feature_text(const struct pm_features *features, unsigned id)
{
	struct pm_cursor cursor = pm_feature_cursor(features, id);

	return pm_feature_read_text(&cursor);
}

bool pm_feature_cpu_counts(const struct pm_features *features, uint32_t *available,
			   uint32_t *online)
{
	struct pm_cursor cursor = pm_feature_cursor(features, PM_FEATURE_NRCPUS);

	*available = pm_cursor_u32(&cursor);
	*online = pm_cursor_u32(&cursor);
	return !cursor.overrun;
}

bool pm_feature_sample_time(const struct pm_features *features, uint64_t *first, uint64_t *last)
{
	struct pm_cursor cursor = pm_feature_cursor(features, PM_FEATURE_SAMPLE_TIME);

	*first = pm_cursor_u64(&cursor);
	*last = pm_cursor_u64(&cursor);
	return *last && *first <= *last;
}

bool pm_feature_clock_data(const struct pm_features *features, struct pm_clock_data *clock)
{
	struct pm_cursor cursor = pm_feature_cursor(features, PM_FEATURE_CLOCK_DATA);
	uint32_t version = pm_cursor_u32(&cursor);

	clock->clockid = pm_cursor_u32(&cursor);
	clock->wall_ns = pm_cursor_u64(&cursor);
	clock->clock_ns = pm_cursor_u64(&cursor);
	return version == CLOCK_DATA_VERSION && !cursor.overrun;
}

const char *pm_clock_name(uint32_t clockid)
{
	static const char *const names[] = {[0] = "realtime",
					    [1] = "monotonic",
					    [4] = "monotonic_raw",
					    [7] = "boottime",
					    [11] = "tai"};

	return clockid < PM_COUNT_OF(names) && names[clockid] ? names[clockid] : "(not found)";
}

void pm_features_free(struct pm_features *features)
{
	for (size_t id = 0; id < PM_FEATURE_LIMIT; id++)
		pm_buffer_free(&features->bodies[id]);
}
