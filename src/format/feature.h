/* Features: what a recording says about its machine and itself. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"

enum pm_feature_id {
	PM_FEATURE_TRACING_DATA = 1,
	PM_FEATURE_BUILD_ID,
	PM_FEATURE_HOSTNAME,
	PM_FEATURE_OSRELEASE,
	PM_FEATURE_VERSION,
	PM_FEATURE_ARCH,
	PM_FEATURE_NRCPUS,
	PM_FEATURE_CPUDESC,
	PM_FEATURE_CPUID,
	PM_FEATURE_TOTAL_MEM,
	PM_FEATURE_CMDLINE,
	PM_FEATURE_EVENT_DESC,
	PM_FEATURE_CPU_TOPOLOGY,
	PM_FEATURE_NUMA_TOPOLOGY,
	PM_FEATURE_BRANCH_STACK,
	PM_FEATURE_PMU_MAPPINGS,
	PM_FEATURE_GROUP_DESC,
	PM_FEATURE_AUXTRACE,
	PM_FEATURE_STAT,
	PM_FEATURE_CACHE,
	PM_FEATURE_SAMPLE_TIME,
	PM_FEATURE_MEM_TOPOLOGY,
	PM_FEATURE_CLOCKID,
	PM_FEATURE_DIR_FORMAT,
	PM_FEATURE_BPF_PROG_INFO,
	PM_FEATURE_BPF_BTF,
	PM_FEATURE_COMPRESSED,
	PM_FEATURE_CPU_PMU_CAPS,
	PM_FEATURE_CLOCK_DATA,
	PM_FEATURE_HYBRID_TOPOLOGY,
	PM_FEATURE_PMU_CAPS,
	PM_FEATURE_CPU_DOMAIN_INFO,
	PM_FEATURE_E_MACHINE,
	PM_FEATURE_CLN_SIZE,
	PM_FEATURE_KNOWN_END,

	/* simpleperf's own, which hiperf shares in part */
	PM_FEATURE_SIMPLEPERF_FILE = 128,
	PM_FEATURE_SIMPLEPERF_META_INFO,

	PM_FEATURE_LIMIT = 256,
};

#define PM_FEATURE_SIZE_LIMIT (256 * PM_MIB)

struct pm_features {
	bool swap;
	bool present[PM_FEATURE_LIMIT];
	struct pm_buffer bodies[PM_FEATURE_LIMIT]; /* as stored */
	uint64_t offsets[PM_FEATURE_LIMIT];	   /* in the file, for errors */
};

/* Over the body, which is empty if the feature is absent. */
static inline struct pm_cursor pm_feature_cursor(const struct pm_features *features, unsigned id)
{
	return pm_cursor_over(pm_buffer_view(&features->bodies[id]), features->swap);
}

/* The strings in features have a length and are padded. */
static inline struct pm_bytes pm_feature_read_text(struct pm_cursor *cursor)
{
	return pm_cursor_text(cursor, pm_cursor_u32(cursor));
}

void pm_feature_put_text(struct pm_buffer *out, struct pm_bytes text, bool swap);

/* A feature that is one string, such as the host name; empty if it is absent. */
struct pm_bytes pm_feature_text(const struct pm_features *features, unsigned id);

/* Each of these gives false if the feature is absent or unusable. */
bool pm_feature_cpu_counts(const struct pm_features *features, uint32_t *available,
			   uint32_t *online);
bool pm_feature_sample_time(const struct pm_features *features, uint64_t *first, uint64_t *last);

struct pm_clock_data {
	uint32_t clockid;
	uint64_t wall_ns, clock_ns; /* the same instant on both */
};

bool pm_feature_clock_data(const struct pm_features *features, struct pm_clock_data *clock);

/* perf's name for a clock, such as "monotonic". */
const char *pm_clock_name(uint32_t clockid);

void pm_features_free(struct pm_features *features);
