#include "format/event.h"

#include <inttypes.h>

#include "format/record.h"
#include "format/tracepoint.h"

/* The place of a field if it is present, which moves *next past it; else 0. */
static uint8_t place(uint8_t *next, bool present)
{
	*next += present ? 8 : 0;
	return present ? *next - 8 : 0;
}

void pm_layout_compile(const struct pm_attr *attr, struct pm_layout *layout)
{
	uint64_t type = attr->sample_type;
	uint8_t next = PM_RECORD_HEADER_SIZE;

	*layout = (struct pm_layout){.has_branch_counters =
					     attr->branch_sample_type & PM_BRANCH_COUNTERS};
	uint8_t identifier = place(&next, type & PM_SAMPLE_IDENTIFIER);
	layout->ip = place(&next, type & PM_SAMPLE_IP);
	layout->sample.tid = place(&next, type & PM_SAMPLE_TID);
	layout->sample.time = place(&next, type & PM_SAMPLE_TIME);
	layout->addr = place(&next, type & PM_SAMPLE_ADDR);
	uint8_t id = place(&next, type & PM_SAMPLE_ID);
	layout->sample.id = identifier ? identifier : id;
	layout->sample.stream_id = place(&next, type & PM_SAMPLE_STREAM_ID);
	layout->sample.cpu = place(&next, type & PM_SAMPLE_CPU);
	layout->period = place(&next, type & PM_SAMPLE_PERIOD);
	layout->sample_head_size = next;

	if (!(attr->flags & PM_ATTR_SAMPLE_ID_ALL))
		return;
	next = 8;
	identifier = place(&next, type & PM_SAMPLE_IDENTIFIER);
	layout->trailer.cpu = place(&next, type & PM_SAMPLE_CPU);
	layout->trailer.stream_id = place(&next, type & PM_SAMPLE_STREAM_ID);
	id = place(&next, type & PM_SAMPLE_ID);
	layout->trailer.id = identifier ? identifier : id;
	layout->trailer.time = place(&next, type & PM_SAMPLE_TIME);
	layout->trailer.tid = place(&next, type & PM_SAMPLE_TID);
	layout->trailer_size = next - 8;
}

#define NAME_OR(names, index, fallback) ((index) < PM_COUNT_OF(names) ? (names)[index] : (fallback))

static void put_cache_name(uint64_t config, struct pm_buffer *name)
{
	static const char *const caches[] = {"L1-dcache", "L1-icache", "LLC", "dTLB",
					     "iTLB",	  "branch",    "node"};
	static const char *const accesses[] = {"loads", "stores", "prefetches"};
	static const char *const misses[] = {"load-misses", "store-misses", "prefetch-misses"};
	uint8_t cache = config, operation = config >> 8, missed = config >> 16;

	pm_buffer_printf(name, "%s-%s", NAME_OR(caches, cache, "unknown"),
			 missed ? NAME_OR(misses, operation, "unknown")
				: NAME_OR(accesses, operation, "unknown"));
}

static void put_modifiers(uint64_t flags, struct pm_buffer *name)
{
	unsigned precision = flags >> PM_ATTR_PRECISE_IP_SHIFT & 3;
	bool by_privilege =
		flags & (PM_ATTR_EXCLUDE_KERNEL | PM_ATTR_EXCLUDE_USER | PM_ATTR_EXCLUDE_HV);
	bool by_machine = flags & (PM_ATTR_EXCLUDE_HOST | PM_ATTR_EXCLUDE_GUEST);
	const struct {
		bool applies;
		char letter;
	} modifiers[] = {
		{by_privilege && !(flags & PM_ATTR_EXCLUDE_KERNEL), 'k'},
		{by_privilege && !(flags & PM_ATTR_EXCLUDE_USER), 'u'},
		{by_privilege && !(flags & PM_ATTR_EXCLUDE_HV), 'h'},
		{precision > 0, 'p'},
		{precision > 1, 'p'},
		{precision > 2, 'p'},
		{by_machine && !(flags & PM_ATTR_EXCLUDE_HOST), 'H'},
		{by_machine && !(flags & PM_ATTR_EXCLUDE_GUEST), 'G'},
	};
	const char *separator = ":";

	for (size_t i = 0; i < PM_COUNT_OF(modifiers); i++) {
		if (modifiers[i].applies) {
			pm_buffer_printf(name, "%s%c", separator, modifiers[i].letter);
			separator = "";
		}
	}
}

void pm_event_default_name(const struct pm_event *event, struct pm_buffer *name)
{
	static const char *const hardware[] = {
		"cycles",
		"instructions",
		"cache-references",
		"cache-misses",
		"branches",
		"branch-misses",
		"bus-cycles",
		"stalled-cycles-frontend",
		"stalled-cycles-backend",
		"ref-cycles",
	};
	static const char *const software[] = {
		"cpu-clock",	    "task-clock",   "page-faults",  "context-switches",
		"cpu-migrations",   "minor-faults", "major-faults", "alignment-faults",
		"emulation-faults", "dummy",	    "bpf-output",   "cgroup-switches",
	};
	const struct pm_attr *attr = &event->attr;

	switch (attr->type) {
	case PM_TYPE_HARDWARE:
		/* The high half names the PMU of a hybrid CPU. */
		pm_buffer_text(name, NAME_OR(hardware, (uint32_t)attr->config, "unknown-hardware"));
		break;
	case PM_TYPE_SOFTWARE:
		pm_buffer_text(name, NAME_OR(software, attr->config, "unknown-software"));
		break;
	case PM_TYPE_HW_CACHE:
		put_cache_name(attr->config, name);
		break;
	case PM_TYPE_RAW:
		pm_buffer_printf(name, "raw 0x%" PRIx64, attr->config);
		break;
	case PM_TYPE_BREAKPOINT:
		pm_buffer_printf(name, "mem:0x%" PRIx64 ":%s%s%s", attr->config1,
				 attr->bp_type & 1 ? "r" : "", attr->bp_type & 2 ? "w" : "",
				 attr->bp_type & 4 ? "x" : "");
		break;
	case PM_TYPE_TRACEPOINT:
		if (event->tracepoint)
			pm_buffer_printf(name, "%s:%s", event->tracepoint->system,
					 event->tracepoint->name);
		else
			pm_buffer_printf(name, "tracepoint:%" PRIu64, attr->config);
		return;
	default:
		pm_buffer_printf(name, "unknown attr type: %" PRIu32, attr->type);
		return;
	}
	put_modifiers(attr->flags, name);
}
