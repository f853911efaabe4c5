#include "format/feature_value.h"

#include <inttypes.h>

#include "base/number.h"

struct decoder {
	struct pm_cursor cursor;
	const struct pm_features *features;
	struct pm_arena *arena;
	size_t value_count;
	bool no_memory;
	struct pm_value discarded; /* stands in after a failure, so that only the end is checked */
};

static bool is_going(const struct decoder *in)
{
	return !in->cursor.overrun && !in->no_memory && in->value_count <= PM_FEATURE_VALUE_LIMIT;
}

static struct pm_value *add_named(struct decoder *in, struct pm_value *parent, struct pm_bytes name,
				  enum pm_value_kind kind)
{
	struct pm_value *value = pm_arena_alloc(in->arena, sizeof(*value));

	if (!value) {
		in->no_memory = true;
		return &in->discarded;
	}
	in->value_count++;
	*value = (struct pm_value){.kind = kind, .name = name};
	*(parent->last ? &parent->last->next : &parent->first) = value;
	return parent->last = value;
}

static struct pm_value *add(struct decoder *in, struct pm_value *parent, const char *name,
			    enum pm_value_kind kind)
{
	return add_named(in, parent, pm_bytes_of(name), kind);
}

static void add_built_text(struct decoder *in, struct pm_value *parent, const char *name,
			   const struct pm_buffer *text)
{
	const char *copy = pm_arena_copy(in->arena, pm_buffer_view(text));

	in->no_memory |= !copy || text->failed;
	add(in, parent, name, PM_VALUE_TEXT)->text = pm_bytes_of(copy ? copy : "");
}

/* Types are: s a string, w an unsigned 32-bit word, i a signed one, and q 64 bits. */
static void read_scalar(struct decoder *in, struct pm_value *value, char type)
{
	value->kind = type == 's'   ? PM_VALUE_TEXT
		      : type == 'i' ? PM_VALUE_SIGNED
				    : PM_VALUE_UNSIGNED;
	if (type == 's')
		value->text = pm_feature_read_text(&in->cursor);
	else if (type == 'i')
		value->number = pm_sign_extend(pm_cursor_u32(&in->cursor), 32);
	else
		value->number = pm_cursor_integer(&in->cursor, type == 'q' ? 8 : 4);
}

/* A layout is a type alone, or members such as "node:w cpus:s". */
static struct pm_value *read_layout(struct decoder *in, struct pm_value *value, const char *layout)
{
	if (!layout[1]) {
		read_scalar(in, value, layout[0]);
		return value;
	}
	value->kind = PM_VALUE_OBJECT;
	for (const char *colon; (colon = strchr(layout, ':')); layout = colon + 2) {
		layout += *layout == ' ';

		struct pm_bytes name = {(const uint8_t *)layout, colon - layout};

		read_scalar(in, add_named(in, value, name, PM_VALUE_FLAG), colon[1]);
	}
	return value;
}

static struct pm_value *read_item(struct decoder *in, struct pm_value *list, const char *layout)
{
	list->kind = PM_VALUE_LIST;
	return read_layout(in, add(in, list, "", PM_VALUE_FLAG), layout);
}

static void read_list(struct decoder *in, struct pm_value *list, const char *layout)
{
	list->kind = PM_VALUE_LIST;
	for (uint32_t count = pm_cursor_u32(&in->cursor); count && is_going(in); count--)
		read_item(in, list, layout);
}

/* hiperf writes one string where perf has a list. */
static void read_command_line(struct decoder *in, struct pm_value *top)
{
	struct pm_cursor ahead = in->cursor;
	uint32_t count = pm_cursor_u32(&ahead);

	if (count && count == pm_cursor_left(&ahead))
		read_item(in, top, "s");
	else
		read_list(in, top, "s");
}

/* Later versions of perf added the ids, and then the dies. */
static void read_cpu_topology(struct decoder *in, struct pm_value *top)
{
	uint32_t available, online;

	read_list(in, add(in, top, "socket_siblings", PM_VALUE_LIST), "s");
	read_list(in, add(in, top, "thread_siblings", PM_VALUE_LIST), "s");
	if (!pm_feature_cpu_counts(in->features, &available, &online) ||
	    pm_cursor_left(&in->cursor) / 8 < available)
		return;

	struct pm_value *cpus = add(in, top, "cpus", PM_VALUE_LIST);

	for (uint32_t cpu = 0; cpu < available && is_going(in); cpu++)
		add(in, read_item(in, cpus, "core:i socket:i"), "cpu", PM_VALUE_UNSIGNED)->number =
			cpu;
	if (pm_cursor_left(&in->cursor) < 8 + 4 * (uint64_t)available)
		return;
	read_list(in, add(in, top, "die_siblings", PM_VALUE_LIST), "s");
	for (struct pm_value *cpu = cpus->first; cpu && is_going(in); cpu = cpu->next)
		read_layout(in, cpu, "die:i");
}

static void read_caches(struct decoder *in, struct pm_value *top)
{
	in->cursor.overrun |= pm_cursor_u32(&in->cursor) != 1; /* the version */
	read_list(in, top, "level:w line_size:w sets:w ways:w type:s size:s cpus:s");
}

static bool bit_at(struct pm_bytes words, bool swap, uint64_t bit)
{
	return bit / 8 < words.size && pm_load64(words.data + bit / 64 * 8, swap) >> bit % 64 & 1;
}

/* Writes a bitmap as ranges, such as "0,2-32", and gives the number of bits that are set. */
static uint64_t put_ranges(struct pm_buffer *text, struct pm_bytes words, bool swap)
{
	uint64_t set = 0;

	for (uint64_t bit = 0; bit / 8 < words.size; bit++) {
		uint64_t first = bit;

		if (!bit_at(words, swap, bit))
			continue;
		while (bit_at(words, swap, bit + 1))
			bit++;
		if (set)
			pm_buffer_char(text, ',');
		pm_buffer_decimal(text, first, 0, ' ');
		if (bit > first)
			pm_buffer_printf(text, "-%" PRIu64, bit);
		set += bit - first + 1;
	}
	return set;
}

static void read_memory_topology(struct decoder *in, struct pm_value *top)
{
	in->cursor.overrun |= pm_cursor_u64(&in->cursor) != 1; /* the version */
	read_layout(in, top, "block_size:q node_count:q");

	struct pm_value *nodes = add(in, top, "nodes", PM_VALUE_LIST);

	for (uint64_t left = pm_value_get(top, "node_count")->number; left && is_going(in);
	     left--) {
		PM_AUTO(pm_buffer_free) struct pm_buffer ranges = {0};
		struct pm_value *node = read_item(in, nodes, "node:q");

		pm_cursor_u64(&in->cursor); /* the number of bits, which comes again */
		uint64_t bits = pm_cursor_u64(&in->cursor);
		struct pm_bytes words = pm_cursor_array(&in->cursor, bits / 64 + !!(bits % 64), 8);

		/* Each word can become dozens of ranges. */
		in->value_count += words.size;
		if (!is_going(in))
			return;
		add(in, node, "bytes", PM_VALUE_UNSIGNED)->number =
			put_ranges(&ranges, words, in->cursor.swap) *
			pm_value_get(top, "block_size")->number;
		add_built_text(in, node, "blocks", &ranges);
	}
}

/* Offsets in the kernel's struct bpf_prog_info, whose pointers are stored as offsets in the data.
 */
enum {
	BPF_INFO_ID = 4,
	BPF_INFO_NAME = 64,
	BPF_INFO_FUNCTION_COUNT = 104,
	BPF_INFO_ADDRESSES = 112,
	BPF_INFO_SIZES = 120,
	BPF_INFO_TAGS = 184,
	BPF_NAME_SIZE = 16,
	BPF_TAG_SIZE = 8,
};

static struct pm_cursor cursor_at(struct pm_bytes bytes, uint64_t offset, bool swap)
{
	struct pm_cursor cursor = pm_cursor_over(bytes, swap);

	pm_cursor_bytes(&cursor, offset);
	return cursor;
}

static uint64_t number_at(struct pm_bytes bytes, uint64_t offset, size_t size, bool swap)
{
	struct pm_cursor cursor = cursor_at(bytes, offset, swap);

	return pm_cursor_integer(&cursor, size);
}

static void add_bpf_functions(struct decoder *in, struct pm_value *functions, struct pm_bytes info,
			      struct pm_bytes data)
{
	bool swap = in->cursor.swap;
	struct pm_cursor names = cursor_at(info, BPF_INFO_NAME, swap);
	struct pm_bytes program = pm_cursor_text(&names, BPF_NAME_SIZE);
	struct pm_cursor addresses =
		cursor_at(data, number_at(info, BPF_INFO_ADDRESSES, 8, swap), swap);
	struct pm_cursor sizes = cursor_at(data, number_at(info, BPF_INFO_SIZES, 8, swap), swap);
	struct pm_cursor tags = cursor_at(data, number_at(info, BPF_INFO_TAGS, 8, swap), swap);
	size_t count =
		pm_cursor_bound(&addresses, number_at(info, BPF_INFO_FUNCTION_COUNT, 4, swap), 8);

	for (size_t i = 0; i < count && is_going(in); i++) {
		PM_AUTO(pm_buffer_free) struct pm_buffer name = {0};
		struct pm_value *function = add(in, functions, "", PM_VALUE_OBJECT);

		pm_buffer_text(&name, "bpf_prog_");
		pm_buffer_hex_bytes(&name, pm_cursor_bytes(&tags, BPF_TAG_SIZE));
		if (i || program.size) {
			pm_buffer_char(&name, '_');
			pm_buffer_bytes(&name, i ? pm_bytes_of("F") : program);
		}
		add(in, function, "index", PM_VALUE_UNSIGNED)->number = i;
		add_built_text(in, function, "name", &name);
		add(in, function, "address", PM_VALUE_UNSIGNED)->number = pm_cursor_u64(&addresses);
		add(in, function, "size", PM_VALUE_UNSIGNED)->number = pm_cursor_u32(&sizes);
	}
}

static void read_bpf_programs(struct decoder *in, struct pm_value *top)
{
	top->kind = PM_VALUE_LIST;
	for (uint32_t count = pm_cursor_u32(&in->cursor); count && is_going(in); count--) {
		uint32_t info_size = pm_cursor_u32(&in->cursor);
		uint32_t data_size = pm_cursor_u32(&in->cursor);
		struct pm_value *program = add(in, top, "", PM_VALUE_OBJECT);

		pm_cursor_u64(&in->cursor); /* which arrays the data has */
		struct pm_bytes info = pm_cursor_bytes(&in->cursor, info_size);
		struct pm_bytes data = pm_cursor_bytes(&in->cursor, data_size);

		add(in, program, "id", PM_VALUE_UNSIGNED)->number =
			number_at(info, BPF_INFO_ID, 4, in->cursor.swap);
		add_bpf_functions(in, add(in, program, "functions", PM_VALUE_LIST), info, data);
	}
}

static void read_btf(struct decoder *in, struct pm_value *top)
{
	top->kind = PM_VALUE_LIST;
	for (uint32_t count = pm_cursor_u32(&in->cursor); count && is_going(in); count--) {
		const struct pm_value *types = read_item(in, top, "id:w size:w");

		pm_cursor_bytes(&in->cursor, pm_value_get(types, "size")->number);
	}
}

static void read_pmu_capabilities(struct decoder *in, struct pm_value *top)
{
	top->kind = PM_VALUE_LIST;
	for (uint32_t count = pm_cursor_u32(&in->cursor); count && is_going(in); count--) {
		struct pm_value *pmu = add(in, top, "", PM_VALUE_OBJECT);

		read_list(in, add(in, pmu, "capabilities", PM_VALUE_LIST), "name:s value:s");
		read_layout(in, pmu, "pmu:s");
	}
}

static void read_cpu_domains(struct decoder *in, struct pm_value *top)
{
	read_layout(in, top, "schedstat_version:w max_domains:w");

	bool has_names = pm_value_get(top, "schedstat_version")->number >= 17;
	struct pm_value *cpus = add(in, top, "cpus", PM_VALUE_LIST);

	while (pm_cursor_left(&in->cursor) >= 8 && is_going(in))
		read_list(in, add(in, read_item(in, cpus, "cpu:w"), "domains", PM_VALUE_LIST),
			  has_names ? "domain:w name:s mask:s cpus:s" : "domain:w mask:s cpus:s");
}

static const struct description {
	const char *name;
	const char *layout;
	const char *item_layout; /* for a list */
	void (*read)(struct decoder *in, struct pm_value *top);
} descriptions[PM_FEATURE_KNOWN_END] = {
#define FEATURE(id, ...) [PM_FEATURE_##id] = {.name = #id, __VA_ARGS__}
	FEATURE(TRACING_DATA),
	FEATURE(BUILD_ID),
	FEATURE(HOSTNAME, .layout = "s"),
	FEATURE(OSRELEASE, .layout = "s"),
	FEATURE(VERSION, .layout = "s"),
	FEATURE(ARCH, .layout = "s"),
	FEATURE(NRCPUS, .layout = "available:w online:w"),
	FEATURE(CPUDESC, .layout = "s"),
	FEATURE(CPUID, .layout = "s"),
	FEATURE(TOTAL_MEM, .layout = "q"),
	FEATURE(CMDLINE, .read = read_command_line),
	FEATURE(EVENT_DESC),
	FEATURE(CPU_TOPOLOGY, .read = read_cpu_topology),
	FEATURE(NUMA_TOPOLOGY, .item_layout = "node:w total_kb:q free_kb:q cpus:s"),
	FEATURE(BRANCH_STACK),
	FEATURE(PMU_MAPPINGS, .item_layout = "type:w name:s"),
	FEATURE(GROUP_DESC, .item_layout = "name:s leader:w members:w"),
	FEATURE(AUXTRACE),
	FEATURE(STAT),
	FEATURE(CACHE, .read = read_caches),
	FEATURE(SAMPLE_TIME, .layout = "first_ns:q last_ns:q"),
	FEATURE(MEM_TOPOLOGY, .read = read_memory_topology),
	FEATURE(CLOCKID, .layout = "resolution_ns:q"),
	FEATURE(DIR_FORMAT, .layout = "version:q"),
	FEATURE(BPF_PROG_INFO, .read = read_bpf_programs),
	FEATURE(BPF_BTF, .read = read_btf),
	FEATURE(COMPRESSED, .layout = "version:w type:w level:i ratio:w mmap_length:w"),
	FEATURE(CPU_PMU_CAPS, .item_layout = "name:s value:s"),
	FEATURE(CLOCK_DATA, .layout = "version:w clockid:w wall_ns:q clock_ns:q"),
	FEATURE(HYBRID_TOPOLOGY, .item_layout = "pmu:s cpus:s"),
	FEATURE(PMU_CAPS, .read = read_pmu_capabilities),
	FEATURE(CPU_DOMAIN_INFO, .read = read_cpu_domains),
	FEATURE(E_MACHINE, .layout = "machine:w flags:w"),
	FEATURE(CLN_SIZE, .layout = "w"),
#undef FEATURE
};

const char *pm_feature_name(unsigned id)
{
	return id < PM_FEATURE_KNOWN_END ? descriptions[id].name : NULL;
}

struct pm_error *pm_feature_value(const struct pm_features *features, unsigned id,
				  struct pm_arena *arena, const struct pm_value **ret)
{
	struct decoder in = {pm_feature_cursor(features, id), features, .arena = arena};
	const struct description *description = &descriptions[id < PM_FEATURE_KNOWN_END ? id : 0];
	struct pm_value holder = {0};
	struct pm_value *top = add(&in, &holder, "", PM_VALUE_FLAG);

	if (description->layout) {
		read_layout(&in, top, description->layout);
	} else if (description->item_layout) {
		/* A recorder with nothing to list may write no count. */
		top->kind = PM_VALUE_LIST;
		if (pm_cursor_left(&in.cursor))
			read_list(&in, top, description->item_layout);
	} else if (description->read) {
		top->kind = PM_VALUE_OBJECT;
		description->read(&in, top);
	}
	PM_TRY_ALLOC(!in.no_memory);
	if (in.value_count > PM_FEATURE_VALUE_LIMIT)
		return pm_error_new(PM_ERROR_UNSUPPORTED,
				    "the %s feature at offset %" PRIu64 " has over %d values",
				    description->name, features->offsets[id],
				    PM_FEATURE_VALUE_LIMIT);
	*ret = in.cursor.overrun ? NULL : holder.first;
	return NULL;
}

const struct pm_value *pm_value_member(const struct pm_value *object, struct pm_bytes name)
{
	static const struct pm_value empty;

	pm_value_each(member, object)
		if (pm_bytes_equal(member->name, name))
			return member;
	return &empty;
}
