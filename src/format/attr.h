/* struct perf_event_attr, of any size and byte order. */
#pragma once

#include "base/bytes.h"

#define PM_ATTR_SIZE_FIRST 64
#define PM_ATTR_SIZE_KNOWN 144
#define PM_ATTR_SIZE_LIMIT 4096

enum pm_attr_type {
	PM_TYPE_HARDWARE,
	PM_TYPE_SOFTWARE,
	PM_TYPE_TRACEPOINT,
	PM_TYPE_HW_CACHE,
	PM_TYPE_RAW,
	PM_TYPE_BREAKPOINT,
};

#define PM_SOFTWARE_DUMMY 9
#define PM_SOFTWARE_BPF_OUTPUT 10

/* sample_type */
enum {
	PM_SAMPLE_IP = 1 << 0,
	PM_SAMPLE_TID = 1 << 1,
	PM_SAMPLE_TIME = 1 << 2,
	PM_SAMPLE_ADDR = 1 << 3,
	PM_SAMPLE_READ = 1 << 4,
	PM_SAMPLE_CALLCHAIN = 1 << 5,
	PM_SAMPLE_ID = 1 << 6,
	PM_SAMPLE_CPU = 1 << 7,
	PM_SAMPLE_PERIOD = 1 << 8,
	PM_SAMPLE_STREAM_ID = 1 << 9,
	PM_SAMPLE_RAW = 1 << 10,
	PM_SAMPLE_BRANCH_STACK = 1 << 11,
	PM_SAMPLE_REGS_USER = 1 << 12,
	PM_SAMPLE_STACK_USER = 1 << 13,
	PM_SAMPLE_WEIGHT = 1 << 14,
	PM_SAMPLE_DATA_SRC = 1 << 15,
	PM_SAMPLE_IDENTIFIER = 1 << 16,
	PM_SAMPLE_TRANSACTION = 1 << 17,
	PM_SAMPLE_REGS_INTR = 1 << 18,
	PM_SAMPLE_PHYS_ADDR = 1 << 19,
	PM_SAMPLE_AUX = 1 << 20,
	PM_SAMPLE_CGROUP = 1 << 21,
	PM_SAMPLE_DATA_PAGE_SIZE = 1 << 22,
	PM_SAMPLE_CODE_PAGE_SIZE = 1 << 23,
	PM_SAMPLE_WEIGHT_STRUCT = 1 << 24,
};

/* read_format */
enum {
	PM_READ_TIME_ENABLED = 1 << 0,
	PM_READ_TIME_RUNNING = 1 << 1,
	PM_READ_ID = 1 << 2,
	PM_READ_GROUP = 1 << 3,
	PM_READ_LOST = 1 << 4,
};

/* branch_sample_type */
enum {
	PM_BRANCH_ANY = 1 << 3,
	PM_BRANCH_CALL_STACK = 1 << 11,
	PM_BRANCH_HW_INDEX = 1 << 17,
	PM_BRANCH_COUNTERS = 1 << 19,
};

/* flags */
#define PM_ATTR_DISABLED PM_BIT(0)
#define PM_ATTR_INHERIT PM_BIT(1)
#define PM_ATTR_EXCLUDE_USER PM_BIT(4)
#define PM_ATTR_EXCLUDE_KERNEL PM_BIT(5)
#define PM_ATTR_EXCLUDE_HV PM_BIT(6)
#define PM_ATTR_MMAP PM_BIT(8)
#define PM_ATTR_COMM PM_BIT(9)
#define PM_ATTR_FREQ PM_BIT(10)
#define PM_ATTR_TASK PM_BIT(13)
#define PM_ATTR_PRECISE_IP_SHIFT 15 /* two bits */
#define PM_ATTR_SAMPLE_ID_ALL PM_BIT(18)
#define PM_ATTR_EXCLUDE_HOST PM_BIT(19)
#define PM_ATTR_EXCLUDE_GUEST PM_BIT(20)
#define PM_ATTR_EXCLUDE_CALLCHAIN_KERNEL PM_BIT(21)
#define PM_ATTR_EXCLUDE_CALLCHAIN_USER PM_BIT(22)
#define PM_ATTR_MMAP2 PM_BIT(23)
#define PM_ATTR_COMM_EXEC PM_BIT(24)
#define PM_ATTR_USE_CLOCKID PM_BIT(25)
#define PM_ATTR_CONTEXT_SWITCH PM_BIT(26)
#define PM_ATTR_WRITE_BACKWARD PM_BIT(27)
#define PM_ATTR_BUILD_ID PM_BIT(34)
#define PM_ATTR_DEFER_CALLCHAIN PM_BIT(38)
#define PM_ATTR_DEFER_OUTPUT PM_BIT(39)

/* In host order. Fields past the stored size are 0. */
struct pm_attr {
	uint32_t type;
	uint32_t size;
	uint64_t config;
	uint64_t sample_period; /* a frequency with PM_ATTR_FREQ */
	uint64_t sample_type;
	uint64_t read_format;
	uint64_t flags; /* numbered as on a little-endian machine */
	uint32_t wakeup;
	uint32_t bp_type;
	uint64_t config1;
	uint64_t config2;
	uint64_t branch_sample_type;
	uint64_t sample_regs_user;
	uint32_t sample_stack_user;
	int32_t clockid;
	uint64_t sample_regs_intr;
	uint32_t aux_watermark;
	uint16_t sample_max_stack;
	uint32_t aux_sample_size;
	uint32_t aux_action;
	uint64_t sig_data;
	uint64_t config3;
	uint64_t config4;
};

/* `size` becomes that of `stored`, whatever the stored field says. */
void pm_attr_decode(struct pm_bytes stored, bool swap, struct pm_attr *attr);

/* Writes the fields that fit in attr->size bytes, and leaves unknown bytes as they are. */
void pm_attr_encode(const struct pm_attr *attr, bool swap, uint8_t *stored);
