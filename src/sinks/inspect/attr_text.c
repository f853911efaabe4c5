/* The fields of an attr under the names that the kernel and perf give them. */
#include <inttypes.h>

#include "sinks/inspect/events.h"

#define FIELD_LIMIT 80

struct bit_name {
	uint64_t bit;
	const char *name;
};

#define SAMPLE(name)                    \
	{                               \
		PM_SAMPLE_##name, #name \
	}

/* In perf's order. Each list ends with a NULL name. */
static const struct bit_name sample_bits[] = {
	SAMPLE(IP),
	SAMPLE(TID),
	SAMPLE(TIME),
	SAMPLE(ADDR),
	SAMPLE(READ),
	SAMPLE(CALLCHAIN),
	SAMPLE(ID),
	SAMPLE(CPU),
	SAMPLE(PERIOD),
	SAMPLE(STREAM_ID),
	SAMPLE(RAW),
	SAMPLE(BRANCH_STACK),
	SAMPLE(REGS_USER),
	SAMPLE(STACK_USER),
	SAMPLE(IDENTIFIER),
	SAMPLE(REGS_INTR),
	SAMPLE(DATA_SRC),
	SAMPLE(WEIGHT),
	SAMPLE(PHYS_ADDR),
	SAMPLE(AUX),
	SAMPLE(CGROUP),
	SAMPLE(DATA_PAGE_SIZE),
	SAMPLE(CODE_PAGE_SIZE),
	SAMPLE(WEIGHT_STRUCT),
	SAMPLE(TRANSACTION),
	{0},
};

static const struct bit_name read_bits[] = {
	{PM_READ_TIME_ENABLED, "TOTAL_TIME_ENABLED"},
	{PM_READ_TIME_RUNNING, "TOTAL_TIME_RUNNING"},
	{PM_READ_ID, "ID"},
	{PM_READ_GROUP, "GROUP"},
	{PM_READ_LOST, "LOST"},
	{0},
};

static const struct bit_name branch_bits[] = {
	{1 << 0, "USER"},	{1 << 1, "KERNEL"},	{1 << 2, "HV"},
	{1 << 3, "ANY"},	{1 << 4, "ANY_CALL"},	{1 << 5, "ANY_RETURN"},
	{1 << 6, "IND_CALL"},	{1 << 7, "ABORT_TX"},	{1 << 8, "IN_TX"},
	{1 << 9, "NO_TX"},	{1 << 10, "COND"},	{1 << 11, "CALL_STACK"},
	{1 << 12, "IND_JUMP"},	{1 << 13, "CALL"},	{1 << 14, "NO_FLAGS"},
	{1 << 15, "NO_CYCLES"}, {1 << 16, "TYPE_SAVE"}, {1 << 17, "HW_INDEX"},
	{1 << 18, "PRIV_SAVE"}, {1 << 19, "COUNTERS"},	{0},
};

/* By bit. precise_ip has two. */
static const char *const flag_names[] = {"disabled",
					 "inherit",
					 "pinned",
					 "exclusive",
					 "exclude_user",
					 "exclude_kernel",
					 "exclude_hv",
					 "exclude_idle",
					 "mmap",
					 "comm",
					 "freq",
					 "inherit_stat",
					 "enable_on_exec",
					 "task",
					 "watermark",
					 "precise_ip",
					 NULL,
					 "mmap_data",
					 "sample_id_all",
					 "exclude_host",
					 "exclude_guest",
					 "exclude_callchain_kernel",
					 "exclude_callchain_user",
					 "mmap2",
					 "comm_exec",
					 "use_clockid",
					 "context_switch",
					 "write_backward",
					 "namespaces",
					 "ksymbol",
					 "bpf_event",
					 "aux_output",
					 "cgroup",
					 "text_poke",
					 "build_id",
					 "inherit_thread",
					 "remove_on_exec",
					 "sigtrap",
					 "defer_callchain",
					 "defer_output"};

enum style {
	DECIMAL,
	SIGNED,
	HEX,
	BITS,
	TYPE,
	CONFIG
};

struct field {
	const char *name;
	uint64_t value;
	enum style style;
	const char *label; /* perf's, if the field is part of a union */
	const struct bit_name *bits;
};

static size_t keep_set_fields(struct field *kept, const struct field *fields, size_t count)
{
	size_t kept_count = 0;

	for (size_t i = 0; i < count; i++)
		if (fields[i].value || fields[i].style == TYPE || fields[i].style == CONFIG)
			kept[kept_count++] = fields[i];
	return kept_count;
}

static size_t list_fields(const struct pm_attr *attr, struct field fields[FIELD_LIMIT])
{
#define FIELD(member, ...)                                          \
	{                                                           \
		.name = #member, .value = attr->member, __VA_ARGS__ \
	}
	const struct field before_flags[] = {
		FIELD(type, TYPE),
		FIELD(size),
		FIELD(config, CONFIG),
		{attr->flags & PM_ATTR_FREQ ? "sample_freq" : "sample_period", attr->sample_period,
		 .label = "{ sample_period, sample_freq }"},
		FIELD(sample_type, BITS, .bits = sample_bits),
		FIELD(read_format, BITS, .bits = read_bits),
	};
	const struct field after_flags[] = {
		FIELD(wakeup, .label = "{ wakeup_events, wakeup_watermark }"),
		FIELD(bp_type),
		FIELD(config1, HEX, "{ bp_addr, config1 }"),
		FIELD(config2, HEX, "{ bp_len, config2 }"),
		FIELD(branch_sample_type, BITS, .bits = branch_bits),
		FIELD(sample_regs_user, HEX),
		FIELD(sample_stack_user),
		FIELD(clockid, SIGNED),
		FIELD(sample_regs_intr, HEX),
		FIELD(aux_watermark),
		FIELD(sample_max_stack),
		FIELD(aux_sample_size),
		FIELD(sig_data),
		{.name = "aux_start_paused", .value = attr->aux_action & 1},
		{.name = "aux_pause", .value = attr->aux_action >> 1 & 1},
		{.name = "aux_resume", .value = attr->aux_action >> 2 & 1},
		FIELD(config3, HEX),
		FIELD(config4, HEX),
	};
#undef FIELD
	_Static_assert(PM_COUNT_OF(before_flags) + PM_COUNT_OF(flag_names) +
				       PM_COUNT_OF(after_flags) <=
			       FIELD_LIMIT,
		       "every field fits");
	size_t count = keep_set_fields(fields, before_flags, PM_COUNT_OF(before_flags));

	for (size_t bit = 0; bit < PM_COUNT_OF(flag_names); bit++) {
		uint64_t value = attr->flags >> bit & (bit == PM_ATTR_PRECISE_IP_SHIFT ? 3 : 1);

		if (value && flag_names[bit])
			fields[count++] = (struct field){.name = flag_names[bit], .value = value};
	}
	return count + keep_set_fields(fields + count, after_flags, PM_COUNT_OF(after_flags));
}

#define NAME_AT(names, index) ((index) < PM_COUNT_OF(names) ? (names)[index] : NULL)

static void put_type(const struct pm_event_catalog *catalog, uint32_t type, struct pm_buffer *out)
{
	static const char *const names[] = {"HARDWARE", "SOFTWARE", "TRACEPOINT",
					    "HW_CACHE", "RAW",	    "BREAKPOINT"};
	const struct pm_value *pmu = pm_table_pointer(&catalog->pmus, type);
	const char *name = NAME_AT(names, type);

	pm_buffer_decimal(out, type, 0, ' ');
	if (pmu && (!name || type == PM_TYPE_RAW)) {
		pm_buffer_text(out, " (");
		pm_buffer_escaped(out, pmu->text);
		pm_buffer_char(out, ')');
	} else if (name) {
		pm_buffer_printf(out, " (PERF_TYPE_%s)", name);
	}
}

static void put_cache_name(uint32_t config, struct pm_buffer *name)
{
	static const char *const caches[] = {"L1D", "L1I", "LL", "DTLB", "ITLB", "BPU", "NODE"};
	static const char *const operations[] = {"READ", "WRITE", "PREFETCH"};
	static const char *const results[] = {"ACCESS", "MISS"};
	const char *cache = NAME_AT(caches, config & 0xff);
	const char *operation = NAME_AT(operations, config >> 8 & 0xff);
	const char *result = NAME_AT(results, config >> 16);

	if (cache && operation && result)
		pm_buffer_printf(name,
				 "PERF_COUNT_HW_CACHE_RESULT_%s | PERF_COUNT_HW_CACHE_OP_%s | "
				 "PERF_COUNT_HW_CACHE_%s",
				 result, operation, cache);
}

/* Appends nothing for a config without a name. */
static void put_config_name(const struct pm_event *event, struct pm_buffer *name)
{
	static const char *const hardware[] = {"CPU_CYCLES",
					       "INSTRUCTIONS",
					       "CACHE_REFERENCES",
					       "CACHE_MISSES",
					       "BRANCH_INSTRUCTIONS",
					       "BRANCH_MISSES",
					       "BUS_CYCLES",
					       "STALLED_CYCLES_FRONTEND",
					       "STALLED_CYCLES_BACKEND",
					       "REF_CPU_CYCLES"};
	static const char *const software[] = {
		"CPU_CLOCK",	    "TASK_CLOCK",      "PAGE_FAULTS",	  "CONTEXT_SWITCHES",
		"CPU_MIGRATIONS",   "PAGE_FAULTS_MIN", "PAGE_FAULTS_MAJ", "ALIGNMENT_FAULTS",
		"EMULATION_FAULTS", "DUMMY",	       "BPF_OUTPUT",	  "CGROUP_SWITCHES"};
	uint32_t type = event->attr.type;
	uint64_t config = event->attr.config;

	if (type == PM_TYPE_HARDWARE && (uint32_t)config < PM_COUNT_OF(hardware))
		pm_buffer_printf(name, "PERF_COUNT_HW_%s", hardware[(uint32_t)config]);
	else if (type == PM_TYPE_SOFTWARE && config < PM_COUNT_OF(software))
		pm_buffer_printf(name, "PERF_COUNT_SW_%s", software[config]);
	else if (type == PM_TYPE_HW_CACHE)
		put_cache_name(config, name);
	else if (event->tracepoint)
		pm_buffer_printf(name, "%s:%s", event->tracepoint->system, event->tracepoint->name);
}

static void put_config(const struct pm_event_catalog *catalog, const struct pm_event *event,
		       struct pm_buffer *out)
{
	PM_AUTO(pm_buffer_free) struct pm_buffer name = {0};
	/* On a hybrid CPU, the high half of a named config is the type of a PMU. */
	uint32_t pmu_type = event->attr.config >> 32;
	const struct pm_value *pmu = pmu_type ? pm_table_pointer(&catalog->pmus, pmu_type) : NULL;

	pm_buffer_printf(out, "%#" PRIx64, event->attr.config);
	put_config_name(event, &name);
	out->failed |= name.failed;
	if (!name.size)
		return;
	pm_buffer_text(out, " (");
	if (pmu) {
		pm_buffer_escaped(out, pmu->text);
		pm_buffer_char(out, '/');
	}
	pm_buffer_escaped(out, pm_buffer_view(&name));
	pm_buffer_text(out, pmu ? "/)" : ")");
}

static void put_bits(const struct field *field, struct pm_buffer *out)
{
	uint64_t left = field->value;

	for (const struct bit_name *bit = field->bits; bit->name; bit++) {
		if (left & bit->bit) {
			left &= ~bit->bit;
			pm_buffer_printf(out, "%s%s", bit->name, left ? "|" : "");
		}
	}
	if (left)
		pm_buffer_printf(out, "%#" PRIx64, left);
}

void pm_attr_text(const struct pm_event_catalog *catalog, const struct pm_event *event,
		  const char *equals, struct pm_buffer *out)
{
	struct field fields[FIELD_LIMIT];
	size_t count = list_fields(&event->attr, fields);

	for (const struct field *field = fields; field < fields + count; field++) {
		pm_buffer_printf(out, "%s%s%s", field > fields ? ", " : "",
				 field->label ? field->label : field->name, equals);
		if (field->style == TYPE)
			put_type(catalog, field->value, out);
		else if (field->style == CONFIG)
			put_config(catalog, event, out);
		else if (field->style == BITS)
			put_bits(field, out);
		else if (field->style == HEX)
			pm_buffer_printf(out, "%#" PRIx64, field->value);
		else if (field->style == SIGNED)
			pm_buffer_signed(out, (int64_t)field->value, 0);
		else
			pm_buffer_decimal(out, field->value, 0, ' ');
	}
}

static void put_bits_json(const struct field *field, struct pm_json *json)
{
	uint64_t left = field->value;

	pm_json_open(json, field->name, '[');
	for (const struct bit_name *bit = field->bits; bit->name; left &= ~bit++->bit)
		if (left & bit->bit)
			pm_json_text(json, NULL, bit->name);
	if (left)
		pm_json_hex(json, NULL, left);
	pm_json_close(json, "]");
}

void pm_attr_json(const struct pm_event *event, struct pm_json *json)
{
	struct field fields[FIELD_LIMIT];
	size_t count = list_fields(&event->attr, fields);

	for (const struct field *field = fields; field < fields + count; field++) {
		if (field->style == BITS)
			put_bits_json(field, json);
		else if (field->style == HEX || field->style == CONFIG)
			pm_json_hex(json, field->name, field->value);
		else if (field->style == SIGNED)
			pm_json_signed(json, field->name, (int64_t)field->value);
		else
			pm_json_unsigned(json, field->name, field->value);
	}
}
