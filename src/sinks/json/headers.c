/* The start of a document, in perf's layout. */
#include <inttypes.h>

#include "sinks/json/samples.h"

static void put_number(struct pm_buffer *out, const char *key, uint64_t value)
{
	pm_buffer_printf(out, ",\n\t\t\"%s\": %" PRIu64, key, value);
}

static void put_text(struct pm_buffer *out, const char *key, struct pm_bytes text)
{
	pm_buffer_printf(out, ",\n\t\t\"%s\": ", key);
	pm_buffer_json_string(out, text);
}

static void put_capture_time(struct pm_buffer *out, time_t seconds)
{
	char text[64] = "";
	struct tm utc;

	if (gmtime_r(&seconds, &utc))
		strftime(text, sizeof(text), "%FT%TZ", &utc);
	put_text(out, "captured-on", pm_bytes_of(text));
}

static void put_machine(struct pm_buffer *out, const struct pm_features *features)
{
	uint32_t available, online;
	struct pm_clock_data clock;

	put_text(out, "hostname", pm_feature_text(features, PM_FEATURE_HOSTNAME));
	put_text(out, "os-release", pm_feature_text(features, PM_FEATURE_OSRELEASE));
	put_text(out, "arch", pm_feature_text(features, PM_FEATURE_ARCH));
	if (features->present[PM_FEATURE_CPUDESC])
		put_text(out, "cpu-desc", pm_feature_text(features, PM_FEATURE_CPUDESC));
	put_text(out, "cpuid", pm_feature_text(features, PM_FEATURE_CPUID));
	if (!pm_feature_cpu_counts(features, &available, &online))
		available = online = 0;
	put_number(out, "nrcpus-online", online);
	put_number(out, "nrcpus-avail", available);
	if (pm_feature_clock_data(features, &clock)) {
		put_number(out, "clockid", clock.clockid);
		put_number(out, "clock-time", clock.clock_ns);
		put_number(out, "real-time", clock.wall_ns);
	}
}

static void put_command_line(struct pm_buffer *out, const struct pm_features *features)
{
	struct pm_cursor cursor = pm_feature_cursor(features, PM_FEATURE_CMDLINE);
	size_t count = pm_cursor_bound(&cursor, pm_cursor_u32(&cursor), sizeof(uint32_t));

	pm_buffer_text(out, ",\n\t\t\"cmdline\": [");
	for (size_t i = 0; i < count && !cursor.overrun; i++) {
		pm_buffer_text(out, i ? ",\n\t\t\t" : "\n\t\t\t");
		pm_buffer_json_string(out, pm_feature_read_text(&cursor));
	}
	pm_buffer_text(out, "\n\t\t]");
}

void pm_json_put_headers(struct pm_reader *reader, struct pm_buffer *out)
{
	const struct pm_header *header = pm_reader_header(reader);

	pm_buffer_printf(out,
			 "{\n\t\"linux-perf-json-version\": 1,\n\t\"headers\": {"
			 "\n\t\t\"header-version\": %d",
			 header->container == PM_CONTAINER_V1	? 0
			 : header->container == PM_CONTAINER_V3 ? 2
								: 1);
	put_capture_time(out, pm_reader_facts(reader)->status.st_mtime);
	put_number(out, "data-offset", header->data_offset);
	put_number(out, "data-size", header->data_size);
	put_number(out, "feat-offset", header->features_offset);
	put_machine(out, &header->features);
	put_text(out, "perf-version", pm_feature_text(&header->features, PM_FEATURE_VERSION));
	put_command_line(out, &header->features);
	pm_buffer_text(out, "\n\t},\n\t\"samples\": [");
}
