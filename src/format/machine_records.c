#include "format/machine_records.h"

#define BPF_PROGRAM_NAME_SIZE 512
#define BPF_KEY_SIZE 64
#define BPF_VALUE_SIZE 256
#define THREAD_NAME_SIZE 16

enum cpu_map_kind {
	CPU_MAP_LIST,
	CPU_MAP_MASK,
	CPU_MAP_RANGE,
};

struct pm_namespaces pm_namespaces_decode(const struct pm_record *record)
{
	struct pm_cursor body = pm_record_body(record);
	struct pm_namespaces namespaces;

	namespaces.pid = pm_cursor_u32(&body);
	namespaces.tid = pm_cursor_u32(&body);
	size_t count = pm_cursor_bound(&body, pm_cursor_u64(&body), 16);
	namespaces.links = pm_cursor_words(&body, 2 * count);
	return namespaces;
}

struct pm_cgroup pm_cgroup_decode(const struct pm_record *record)
{
	struct pm_cursor body = pm_record_body(record);
	struct pm_cgroup cgroup = {.id = pm_cursor_u64(&body)};

	cgroup.path = pm_cursor_text(&body, pm_cursor_left(&body));
	return cgroup;
}

struct pm_bpf_event pm_bpf_event_decode(const struct pm_record *record)
{
	struct pm_cursor body = pm_record_body(record);
	struct pm_bpf_event event;

	event.kind = pm_cursor_u16(&body);
	event.flags = pm_cursor_u16(&body);
	event.id = pm_cursor_u32(&body);
	return event;
}

struct pm_text_poke pm_text_poke_decode(const struct pm_record *record)
{
	struct pm_cursor body = pm_record_body(record);
	struct pm_text_poke poke = {.address = pm_cursor_u64(&body)};
	size_t old_size = pm_cursor_u16(&body);
	size_t new_size = pm_cursor_u16(&body);

	poke.old_bytes = pm_cursor_bytes(&body, old_size);
	poke.new_bytes = pm_cursor_bytes(&body, new_size);
	return poke;
}

struct pm_bpf_metadata pm_bpf_metadata_decode(const struct pm_record *record)
{
	struct pm_cursor body = pm_record_body(record);
	struct pm_bpf_metadata metadata = {.program = pm_cursor_text(&body, BPF_PROGRAM_NAME_SIZE)};

	metadata.count =
		pm_cursor_bound(&body, pm_cursor_u64(&body), BPF_KEY_SIZE + BPF_VALUE_SIZE);
	metadata.entries = body;
	return metadata;
}

void pm_bpf_metadata_next(struct pm_bpf_metadata *metadata, struct pm_bytes *key,
			  struct pm_bytes *value)
{
	*key = pm_cursor_text(&metadata->entries, BPF_KEY_SIZE);
	*value = pm_cursor_text(&metadata->entries, BPF_VALUE_SIZE);
}

struct pm_stat pm_stat_decode(const struct pm_record *record)
{
	struct pm_cursor body = pm_record_body(record);
	struct pm_stat stat;

	stat.id = pm_cursor_u64(&body);
	stat.cpu_index = pm_cursor_u32(&body);
	stat.thread_index = pm_cursor_u32(&body);
	stat.value = pm_cursor_u64(&body);
	stat.time_enabled = pm_cursor_u64(&body);
	stat.time_running = pm_cursor_u64(&body);
	return stat;
}

uint64_t pm_stat_round_time(const struct pm_record *record)
{
	struct pm_cursor body = pm_record_body(record);

	pm_cursor_u64(&body); /* whether it is an interval or the total */
	return pm_cursor_u64(&body);
}

static struct pm_error *read_cpu_list(struct pm_cursor *body, struct pm_id_list *cpus)
{
	for (size_t count = pm_cursor_bound(body, pm_cursor_u16(body), 2); count; count--) {
		uint16_t cpu = pm_cursor_u16(body);

		PM_TRY_ALLOC(pm_vector_push(&cpus->ids, cpu == UINT16_MAX ? -1 : cpu));
	}
	return NULL;
}

static struct pm_error *read_cpu_mask(struct pm_cursor *body, struct pm_id_list *cpus)
{
	size_t count = pm_cursor_u16(body);
	size_t word_size = pm_cursor_u16(body) == 4 ? 4 : 8;

	pm_cursor_bytes(body, word_size - 4);
	count = pm_cursor_bound(body, count, word_size);
	for (size_t i = 0; i < count; i++)
		for (uint64_t word = pm_cursor_integer(body, word_size); word; word &= word - 1)
			PM_TRY_ALLOC(pm_vector_push(&cpus->ids,
						    8 * word_size * i + __builtin_ctzll(word)));
	return NULL;
}

static struct pm_error *read_cpu_range(struct pm_cursor *body, struct pm_id_list *cpus)
{
	bool has_any = pm_cursor_u8(body);

	pm_cursor_u8(body);
	int32_t first = pm_cursor_u16(body);
	int32_t last = pm_cursor_u16(body);
	if (has_any)
		PM_TRY_ALLOC(pm_vector_push(&cpus->ids, -1));
	for (int32_t cpu = first; cpu <= last; cpu++)
		PM_TRY_ALLOC(pm_vector_push(&cpus->ids, cpu));
	return NULL;
}

struct pm_error *pm_cpu_map_decode(const struct pm_record *record, struct pm_id_list *cpus)
{
	struct pm_cursor body = pm_record_body(record);

	cpus->ids.count = 0;
	switch (pm_cursor_u16(&body)) {
	case CPU_MAP_LIST:
		return read_cpu_list(&body, cpus);
	case CPU_MAP_MASK:
		return read_cpu_mask(&body, cpus);
	case CPU_MAP_RANGE:
		return read_cpu_range(&body, cpus);
	default:
		return NULL;
	}
}

struct pm_error *pm_thread_map_decode(const struct pm_record *record, struct pm_id_list *threads)
{
	struct pm_cursor body = pm_record_body(record);

	threads->ids.count = 0;
	for (size_t count = pm_cursor_bound(&body, pm_cursor_u64(&body), 8 + THREAD_NAME_SIZE);
	     count; count--) {
		PM_TRY_ALLOC(pm_vector_push(&threads->ids, pm_cursor_u64(&body)));
		pm_cursor_bytes(&body, THREAD_NAME_SIZE);
	}
	return NULL;
}
