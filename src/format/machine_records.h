/*
 * The rarer records that describe the machine and its counters. A record that is too short reads as
 * zeros. Text points into the record.
 */
#pragma once

#include "format/sample.h"

struct pm_namespaces {
	int32_t pid, tid;
	struct pm_words links; /* a device and an inode for each namespace */
};

struct pm_cgroup {
	uint64_t id;
	struct pm_bytes path;
};

struct pm_bpf_event {
	uint16_t kind, flags;
	uint32_t id;
};

struct pm_text_poke {
	uint64_t address;
	struct pm_bytes old_bytes, new_bytes;
};

struct pm_bpf_metadata {
	struct pm_bytes program;
	size_t count;
	struct pm_cursor entries; /* see pm_bpf_metadata_next() */
};

/* A STAT record. The CPU and the thread are indexes into the CPU_MAP and the THREAD_MAP. */
struct pm_stat {
	uint64_t id;
	uint32_t cpu_index, thread_index;
	uint64_t value, time_enabled, time_running;
};

struct pm_id_list {
	PM_VECTOR(int32_t) ids;
};

struct pm_namespaces pm_namespaces_decode(const struct pm_record *record);
struct pm_cgroup pm_cgroup_decode(const struct pm_record *record);
struct pm_bpf_event pm_bpf_event_decode(const struct pm_record *record);
struct pm_text_poke pm_text_poke_decode(const struct pm_record *record);
struct pm_bpf_metadata pm_bpf_metadata_decode(const struct pm_record *record);
void pm_bpf_metadata_next(struct pm_bpf_metadata *metadata, struct pm_bytes *key,
			  struct pm_bytes *value);
struct pm_stat pm_stat_decode(const struct pm_record *record);
uint64_t pm_stat_round_time(const struct pm_record *record);

/* Each replaces the list. -1 stands for any CPU or thread. */
struct pm_error *pm_cpu_map_decode(const struct pm_record *record, struct pm_id_list *cpus);
struct pm_error *pm_thread_map_decode(const struct pm_record *record, struct pm_id_list *threads);
