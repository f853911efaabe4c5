/*
 * The records that describe tasks, maps and losses. Framing checked that their fixed fields fit,
 * so decoding cannot fail. Text points into the record.
 */
#pragma once

#include "format/record.h"

#define PM_BUILD_ID_SIZE_LIMIT 20

struct pm_build_id {
	uint8_t size; /* 0 if unknown; old recordings pad a shorter id to 20 with zeros */
	uint8_t bytes[PM_BUILD_ID_SIZE_LIMIT];
};

/* Whether two known ids are the same, but for such padding. */
bool pm_build_id_equal(const struct pm_build_id *a, const struct pm_build_id *b);

/* MMAP and MMAP2. For MMAP, prot is made up from misc and what follows it is 0. */
struct pm_mmap {
	int32_t pid, tid;
	uint64_t start, length, pgoff;
	struct pm_bytes path;
	uint32_t prot, flags;
	uint32_t major, minor;
	uint64_t inode, generation;
	struct pm_build_id build_id; /* stored in place of the four above */
};

struct pm_comm {
	int32_t pid, tid;
	struct pm_bytes name;
	bool exec;
};

/* FORK and EXIT. */
struct pm_fork {
	int32_t pid, ppid, tid, ptid;
	uint64_t time;
};

/* SWITCH and SWITCH_CPU_WIDE. The task that switches is the record's origin. */
struct pm_switch {
	int32_t other_pid, other_tid; /* -1 for SWITCH */
	bool out, preempted;
};

struct pm_ksymbol {
	uint64_t address;
	uint32_t length;
	uint16_t kind, flags;
	struct pm_bytes name;
};

#define PM_KSYMBOL_UNREGISTER 1

/* An AUXTRACE record, which `size` bytes of trace follow. */
struct pm_auxtrace {
	uint64_t size, offset, reference;
	uint32_t index;
	int32_t tid, cpu;
};

#define PM_HOST_PID (-1)

/* A BUILD_ID record, or an entry of the BUILD_ID feature. */
struct pm_file_id {
	int32_t pid; /* PM_HOST_PID, or a guest's */
	enum pm_cpumode cpumode;
	struct pm_build_id build_id;
	struct pm_bytes path;
};

struct pm_mmap pm_mmap_decode(const struct pm_record *record);
struct pm_comm pm_comm_decode(const struct pm_record *record);
struct pm_fork pm_fork_decode(const struct pm_record *record);
struct pm_switch pm_switch_decode(const struct pm_record *record);
struct pm_ksymbol pm_ksymbol_decode(const struct pm_record *record);
struct pm_auxtrace pm_auxtrace_decode(const struct pm_record *record);
struct pm_file_id pm_file_id_decode(const struct pm_record *record);

/* The count in a LOST or LOST_SAMPLES record. */
uint64_t pm_lost_decode(const struct pm_record *record);

/* Appends the body of an MMAP2 record begun at `start`. Its misc must say if it has a build id. */
void pm_mmap2_encode(const struct pm_mmap *map, bool swap, size_t start, struct pm_buffer *out);

/* The same for COMM, whose misc says whether it is an exec, and for FORK and EXIT. */
void pm_comm_encode(const struct pm_comm *comm, bool swap, size_t start, struct pm_buffer *out);
void pm_fork_encode(const struct pm_fork *fork, bool swap, struct pm_buffer *out);

/* Appends a whole record, which is also the form of a feature's entry. */
struct pm_error *pm_file_id_encode(const struct pm_file_id *file, bool swap, struct pm_buffer *out);

/* The fewest bytes that the body of a record of this type has. */
size_t pm_record_least_body(uint32_t type);
