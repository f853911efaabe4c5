/* The recorded machine's tasks and address spaces, as records in time order change them. */
#pragma once

#include "format/header.h"
#include "stream/batch.h"
#include "system/address_space.h"

/* A task as it was when it made a record. It never changes, and lives as long as the batch. */
struct pm_context {
	int32_t pid, tid;
	struct pm_bytes comm; /* not escaped; a NUL follows it */
	/* Equal only where all else is, also across batches, so caches can use it as a key. */
	uint64_t serial;
	/* The same for all contexts of one life of a task. */
	uint64_t task_serial;
	const struct pm_address_space *user;
	const struct pm_address_space *kernel;
	/* Equal only where both address spaces are, so caches can use it as a key. */
	uint64_t maps_serial;
	struct pm_object *executable; /* or NULL */
	struct pm_object *jit_dump;   /* the jit-PID.dump that the process mapped, or NULL */
	/* The record came from a virtual machine, and both address spaces are that guest's. */
	bool guest;
};

struct pm_system_options {
	bool maps;    /* without it, address spaces stay empty */
	bool history; /* keep tasks that have ended; without it, memory follows those alive */
};

struct pm_system;

struct pm_error *pm_system_create(const struct pm_header *header,
				  const struct pm_system_options *options, struct pm_system **ret);

/* Batches that it annotated must be cleared first. */
void pm_system_destroy(struct pm_system *system);
PM_DEFINE_AUTO(pm_system, pm_system_destroy)

/*
 * Applies the batch's records in order and sets batch->contexts. Every kernel record gets its
 * task's context, as it is after the record (before it, for an EXIT); other records get NULL.
 */
struct pm_error *pm_system_annotate(struct pm_system *system, struct pm_batch *batch);

/* Applies one record of any type, for a caller that has no batch. */
struct pm_error *pm_system_apply(struct pm_system *system, const struct pm_record *record);

/*
 * A host task's context as it is now, which any thread may read until it is released. Either id may
 * be -1 for unknown. Each call allocates, and must be matched before the system is destroyed.
 */
struct pm_error *pm_system_hold(struct pm_system *system, int32_t pid, int32_t tid,
				const struct pm_context **ret);
void pm_system_release(struct pm_system *system, const struct pm_context *context);

/* The objects mapped so far, by index. */
size_t pm_system_object_count(const struct pm_system *system);
struct pm_object *pm_system_object(const struct pm_system *system, size_t index);

/* One life of a task, as far as the records so far tell. It holds until the next batch. */
struct pm_life {
	int32_t pid, tid;
	int32_t ppid;		/* as in perf: the tid of the thread that forked it, or -1 */
	uint64_t parent_serial; /* that thread's life at the time, or 0 */
	struct pm_bytes comm;	/* its data is NULL if no record named the task */
	bool guest;
	bool announced; /* a COMM, FORK or applied MMAP record speaks of it, not just samples */
	bool forked, exited; /* during the recording, at these times: */
	uint64_t fork_time, exit_time;
	const struct pm_address_space *maps;
	const struct pm_object *executable;
};

/* With history, task serials count from 1 up to this. */
size_t pm_system_life_count(const struct pm_system *system);
struct pm_life pm_system_life(const struct pm_system *system, uint64_t task_serial);

#define PM_TASK_DEFAULT_NAME_SIZE 32

/* perf's name for a task that no record names, such as ":1234". It is written in `room`. */
struct pm_bytes pm_task_default_name(int32_t tid, uint8_t room[PM_TASK_DEFAULT_NAME_SIZE]);
