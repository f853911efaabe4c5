/* Which fields a line has: the defaults for each type of event, and what -F makes of them. */
#pragma once

#include "format/header.h"

enum pm_script_field {
	/* Those that say how a place in the code is shown come first: see PM_SHOW_PLACE_FIELDS. */
	PM_SHOW_SYM = 1 << 0,
	PM_SHOW_SYMOFF = 1 << 1,
	PM_SHOW_DSO = 1 << 2,
	PM_SHOW_DSOFF = 1 << 3,
	PM_SHOW_SRCLINE = 1 << 4,
	PM_SHOW_COMM = 1 << 5,
	PM_SHOW_PID = 1 << 6,
	PM_SHOW_TID = 1 << 7,
	PM_SHOW_CPU = 1 << 8,
	PM_SHOW_MISC = 1 << 9,
	PM_SHOW_TOD = 1 << 10,
	PM_SHOW_TIME = 1 << 11,
	PM_SHOW_PERIOD = 1 << 12,
	PM_SHOW_EVENT = 1 << 13,
	PM_SHOW_TRACE = 1 << 14,
	PM_SHOW_SYNTH = 1 << 15,
	PM_SHOW_ADDR = 1 << 16,
	PM_SHOW_DATA_SRC = 1 << 17,
	PM_SHOW_WEIGHT = 1 << 18,
	PM_SHOW_INS_LAT = 1 << 19,
	PM_SHOW_RETIRE_LAT = 1 << 20,
	PM_SHOW_CGROUP = 1 << 21,
	PM_SHOW_IP = 1 << 22,
	PM_SHOW_IREGS = 1 << 23,
	PM_SHOW_UREGS = 1 << 24,
	PM_SHOW_BRSTACK = 1 << 25,
	PM_SHOW_BRSTACKSYM = 1 << 26,
	PM_SHOW_BRSTACKOFF = 1 << 27,
	PM_SHOW_BPF_OUTPUT = 1 << 28,
	PM_SHOW_PHYS_ADDR = 1 << 29,
	PM_SHOW_DATA_PAGE_SIZE = 1 << 30,
};

#define PM_SHOW_CODE_PAGE_SIZE PM_BIT(31)
#define PM_SHOW_PLACE_FIELDS (PM_SHOW_COMM - 1)

/* The attr's types, then these. */
enum {
	PM_SCRIPT_TYPE_SYNTHESIZED = PM_TYPE_BREAKPOINT + 1,
	PM_SCRIPT_TYPE_OTHER,
	PM_SCRIPT_TYPE_COUNT,
};

struct pm_type_fields {
	uint64_t shown;
	uint64_t required; /* asked for by name, so an event that lacks one is an error */
	bool is_changed;
	bool is_checked; /* against the first event of the type, which decides for all */
};

struct pm_script_fields {
	struct pm_type_fields types[PM_SCRIPT_TYPE_COUNT];
	bool flow; /* "flags", which perf shows for all types or none */
};

void pm_script_fields_init(struct pm_script_fields *fields);

/* Applies one -F. A field of perf's that is not built gives PM_ERROR_UNSUPPORTED. */
struct pm_error *pm_script_fields_parse(struct pm_script_fields *fields, const char *text);

/* Drops the default fields that the event cannot give, and fails for a required one. */
struct pm_error *pm_script_fields_check(struct pm_script_fields *fields,
					const struct pm_header *header,
					const struct pm_event *event, bool with_stacks);

unsigned pm_script_type(const struct pm_event *event);
