#include "transform/scrub.h"

#include <sys/mman.h>

#include "format/deferred_chain.h"

#define FEATURE(name) [PM_FEATURE_##name] = true
#define RECORD(name) [PM_RECORD_##name] = true

/* clang-format off */
static const bool harmless_features[PM_FEATURE_LIMIT] = {
	FEATURE(TRACING_DATA), FEATURE(BUILD_ID), FEATURE(OSRELEASE), FEATURE(VERSION),
	FEATURE(ARCH), FEATURE(NRCPUS), FEATURE(CPUDESC), FEATURE(CPUID), FEATURE(TOTAL_MEM),
	FEATURE(EVENT_DESC), FEATURE(CPU_TOPOLOGY), FEATURE(NUMA_TOPOLOGY), FEATURE(BRANCH_STACK),
	FEATURE(PMU_MAPPINGS), FEATURE(GROUP_DESC), FEATURE(STAT), FEATURE(CACHE),
	FEATURE(SAMPLE_TIME), FEATURE(MEM_TOPOLOGY), FEATURE(CLOCKID), FEATURE(CPU_PMU_CAPS),
	FEATURE(CLOCK_DATA), FEATURE(HYBRID_TOPOLOGY), FEATURE(PMU_CAPS), FEATURE(CPU_DOMAIN_INFO),
	FEATURE(E_MACHINE), FEATURE(CLN_SIZE),
};

static const bool harmless_records[PM_RECORD_USER_END] = {
	RECORD(SAMPLE), RECORD(CALLCHAIN_DEFERRED), RECORD(READ), RECORD(MMAP), RECORD(MMAP2),
	RECORD(COMM), RECORD(FORK), RECORD(EXIT), RECORD(SWITCH), RECORD(SWITCH_CPU_WIDE),
	RECORD(NAMESPACES), RECORD(KSYMBOL), RECORD(LOST), RECORD(LOST_SAMPLES), RECORD(THROTTLE),
	RECORD(UNTHROTTLE), RECORD(BUILD_ID), RECORD(FINISHED_ROUND), RECORD(FINISHED_INIT),
	RECORD(ID_INDEX), RECORD(THREAD_MAP), RECORD(CPU_MAP), RECORD(EVENT_UPDATE),
	RECORD(TIME_CONV), RECORD(STAT_CONFIG), RECORD(STAT), RECORD(STAT_ROUND),
};

/* The kernel's own tracepoints whose text is names of tasks, programs, devices and the like. */
static const char *const harmless_systems[] = {
	"block", "compaction", "exceptions", "filemap", "ipi", "irq", "irq_vectors", "kmem", "lock",
	"migrate", "nmi", "power", "raw_syscalls", "rcu", "sched", "signal", "syscalls", "task",
	"timer", "tlb", "vmscan", "workqueue", "writeback",
};
/* clang-format on */

#define HARMLESS_FIELDS                                                                       \
	(PM_SAMPLE_IDENTIFIER | PM_SAMPLE_ID | PM_SAMPLE_STREAM_ID | PM_SAMPLE_IP |           \
	 PM_SAMPLE_TID | PM_SAMPLE_TIME | PM_SAMPLE_CPU | PM_SAMPLE_PERIOD | PM_SAMPLE_READ | \
	 PM_SAMPLE_ADDR | PM_SAMPLE_CALLCHAIN | PM_SAMPLE_BRANCH_STACK | PM_SAMPLE_WEIGHT |   \
	 PM_SAMPLE_WEIGHT_STRUCT | PM_SAMPLE_DATA_SRC | PM_SAMPLE_TRANSACTION |               \
	 PM_SAMPLE_DATA_PAGE_SIZE | PM_SAMPLE_CODE_PAGE_SIZE)

struct scrub {
	struct pm_edit edit;
	const struct pm_monitor *monitor;
	bool is_big_endian;
};

static struct scrub *self_of(struct pm_edit *edit)
{
	return PM_CONTAINER_OF(edit, struct scrub, edit);
}

static struct pm_error *begin(struct pm_edit *edit, const struct pm_run *run)
{
	self_of(edit)->monitor = run->monitor;
	self_of(edit)->is_big_endian = run->header->swap != PM_HOST_IS_BIG_ENDIAN;
	return NULL;
}

static bool has_harmless_payload(const struct pm_tracepoint *tracepoint)
{
	bool is_listed = false;

	for (size_t i = 0; i < PM_COUNT_OF(harmless_systems); i++)
		is_listed |= strcmp(tracepoint->system, harmless_systems[i]) == 0;
	for (size_t i = 0; is_listed && i < tracepoint->field_count; i++) {
		const struct pm_field *field = &tracepoint->fields[i];

		/* A probe can be put in any system. */
		if (pm_bytes_start_with(pm_bytes_of(field->name), "__probe_"))
			return false;
		/* Newer kernels add the strings and buffers that a call's arguments point to. */
		if (field->place != PM_FIELD_FIXED && strcmp(tracepoint->system, "syscalls") == 0)
			return false;
	}
	return is_listed;
}

static void change_attr(struct pm_edit *edit, const struct pm_event *event, struct pm_attr *attr)
{
	bool keeps_raw = event->tracepoint && has_harmless_payload(event->tracepoint);

	if (!keeps_raw && pm_event_has(event, PM_SAMPLE_RAW))
		pm_warn(self_of(edit)->monitor, "the samples of '%s' lose their payload",
			event->name);
	attr->sample_type &= HARMLESS_FIELDS | (keeps_raw ? PM_SAMPLE_RAW : 0);
	attr->size = PM_MIN(attr->size, PM_ATTR_SIZE_KNOWN);
	attr->sample_regs_user = attr->sample_regs_intr = attr->sig_data = 0;
	attr->sample_stack_user = attr->aux_sample_size = 0;
}

static bool keeps_feature(struct pm_edit *edit, unsigned id)
{
	/* perf finds the layout of a swapped bitmap by this one's bit, so it stays, but empty. */
	return harmless_features[id] || (id == PM_FEATURE_HOSTNAME && self_of(edit)->is_big_endian);
}

/* Tracing data ends with the names of tasks that ran on the machine at any time. */
static struct pm_error *cut_task_names(struct pm_buffer *body)
{
	PM_AUTO(pm_tracing_data_free) struct pm_tracing_data tracing = {0};

	PM_TRY(pm_tracing_data_parse(pm_buffer_view(body), &tracing));
	size_t end = tracing.printk_formats.data + tracing.printk_formats.size - body->data;
	/* From version 0.6 on, their length must follow. */
	bool has_length = body->size - end >= sizeof(uint64_t);

	body->size = end;
	pm_buffer_fill(body, 0, has_length ? sizeof(uint64_t) : 0);
	return NULL;
}

static struct pm_error *change_feature(PM_UNUSED struct pm_edit *edit, unsigned id,
				       struct pm_buffer *body)
{
	if (id == PM_FEATURE_HOSTNAME) {
		body->size = 0;
		pm_feature_put_text(body, pm_bytes_of(""), !PM_HOST_IS_BIG_ENDIAN);
	}
	return id == PM_FEATURE_TRACING_DATA && body->size ? cut_task_names(body)
							   : pm_buffer_check(body);
}

static bool keeps_type(PM_UNUSED const struct pm_edit *edit, uint32_t type)
{
	return type < PM_COUNT_OF(harmless_records) && harmless_records[type];
}

/*
 * In code without frame pointers, the kernel takes any word of the stack for a return address.
 * So a user frame that is not in mapped code becomes 0.
 */
static void wipe_stray_frames(uint8_t *words, size_t count, bool is_user,
			      const struct pm_edit_site *site)
{
	const struct pm_map *map = NULL;

	for (uint8_t *word = words; word < words + 8 * count; word += 8) {
		uint64_t address = pm_load64(word, site->record->swap);

		if (address >= PM_CHAIN_MARKER_FIRST) {
			/* What follows this one is a cookie, which is not for wiping. */
			if (address == PM_CHAIN_USER_DEFERRED && word + 16 == words + 8 * count)
				return;
			is_user |= address == PM_CHAIN_USER || address == PM_CHAIN_USER_DEFERRED;
		} else if (is_user && !(map && address >= map->start && address < map->end)) {
			map = pm_address_space_find(site->context->user, address);
			map = map && map->prot & PROT_EXEC ? map : NULL;
			if (!map)
				memset(word, 0, 8);
		}
	}
}

/* These are all six argument registers, also those that the call does not use. */
static bool holds_registers(const struct pm_tracepoint *tracepoint, const struct pm_field *field)
{
	return field->is_array && strcmp(tracepoint->system, "raw_syscalls") == 0;
}

static void copy_part(struct pm_bytes raw, struct pm_bytes part, uint8_t *copy)
{
	if (part.size)
		memcpy(copy + (part.data - raw.data), part.data, part.size);
}

/* Fields are small and mostly neighbours, so they wait in `kept` to be copied together. */
PM_INLINE void keep_part(struct pm_bytes raw, struct pm_bytes part, struct pm_bytes *kept,
			 uint8_t *copy)
{
	if (part.data == kept->data + kept->size) {
		kept->size += part.size;
	} else if (part.size) {
		copy_part(raw, *kept, copy);
		*kept = part;
	}
}

/*
 * The kernel builds every payload in one buffer that it does not clear, so the gaps between fields
 * and the rest of a string hold bytes of earlier events, such as the path that a task opened.
 */
static struct pm_error *keep_only_fields(const struct pm_edit_site *site, struct pm_bytes *raw)
{
	const struct pm_tracepoint *tracepoint = site->record->event->tracepoint;
	uint8_t *copy = pm_arena_alloc(site->arena, raw->size);
	struct pm_bytes kept = {raw->data, 0};

	PM_TRY_ALLOC(copy);
	memset(copy, 0, raw->size);
	for (size_t i = 0; tracepoint && i < tracepoint->field_count; i++) {
		const struct pm_field *field = &tracepoint->fields[i];
		struct pm_bytes value = pm_field_bytes(field, *raw);

		if (holds_registers(tracepoint, field))
			continue;
		if (field->place >= PM_FIELD_DATA_LOC && field->offset + 4 <= raw->size)
			keep_part(*raw, (struct pm_bytes){raw->data + field->offset, 4}, &kept,
				  copy);
		keep_part(*raw, field->is_text ? pm_bytes_text(value.data, value.size) : value,
			  &kept, copy);
	}
	copy_part(*raw, kept, copy);
	raw->data = copy;
	return NULL;
}

static struct pm_error *change_sample(PM_UNUSED struct pm_edit *edit,
				      const struct pm_edit_site *site, struct pm_sample *sample)
{
	if (sample->raw.size)
		PM_TRY(keep_only_fields(site, &sample->raw));
	if (!sample->callchain.count)
		return NULL;
	uint8_t *words = pm_edit_own_chain(site, sample, sample->callchain.count);
	PM_TRY_ALLOC(words);
	wipe_stray_frames(words, sample->callchain.count, false, site);
	return NULL;
}

/* The text that ends a record's body, or nothing. */
static struct pm_bytes last_text(const struct pm_record *record)
{
	switch (record->type) {
	case PM_RECORD_MMAP:
	case PM_RECORD_MMAP2:
		return pm_mmap_decode(record).path;
	case PM_RECORD_COMM:
		return pm_comm_decode(record).name;
	case PM_RECORD_KSYMBOL:
		return pm_ksymbol_decode(record).name;
	case PM_RECORD_BUILD_ID:
		return pm_file_id_decode(record).path;
	default:
		return (struct pm_bytes){0};
	}
}

static void change_record(PM_UNUSED const struct pm_edit *edit, const struct pm_edit_site *site,
			  uint8_t *copy)
{
	const struct pm_record *record = site->record;
	struct pm_cursor body = pm_record_body(record);
	struct pm_bytes text = last_text(record);

	/* The padding after it is whatever the recorder had in its buffer. */
	if (text.data)
		memset(copy + (text.data + text.size - record->bytes), 0,
		       body.end - (text.data + text.size));
	if (record->type == PM_RECORD_CALLCHAIN_DEFERRED) {
		struct pm_words chain = pm_deferred_chain_decode(record);

		wipe_stray_frames(copy + (chain.data - record->bytes), chain.count, true, site);
	}
}

static void destroy(struct pm_edit *edit)
{
	free(self_of(edit));
}

struct pm_error *pm_scrub_edit_create(struct pm_edit **ret)
{
	static const struct pm_edit_ops ops = {
		.begin = begin,
		.change_attr = change_attr,
		.keeps_feature = keeps_feature,
		.change_feature = change_feature,
		.keeps_type = keeps_type,
		.change_sample = change_sample,
		.change_record = change_record,
		.destroy = destroy,
	};
	struct scrub *self = calloc(1, sizeof(*self));

	PM_TRY_ALLOC(self);
	/* Encoding every sample again also drops bytes that no known field accounts for. */
	self->edit =
		(struct pm_edit){.ops = &ops, .needs = PM_NEED_MAPS, .changes_all_samples = true};
	*ret = &self->edit;
	return NULL;
}
