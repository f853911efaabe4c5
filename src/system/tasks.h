/* The tasks and processes that exist at the present point of a recording. */
#pragma once

#include "system/id_map.h"
#include "system/map_tree.h"
#include "system/system.h"

/* Samples from a task's last microseconds follow its EXIT record, so this many stay known. */
#define PM_EXITED_TASKS_KEPT 4096

/* What the threads of a process share. */
struct pm_process {
	struct pm_address_space *maps;
	struct pm_object *executable, *jit_dump;
	uint64_t maps_serial;
	uint64_t kernel_serial; /* of the kernel maps that `maps_serial` stands for */
	uint32_t references;
};

/* Children share their parent's name until they are renamed. */
struct pm_task_name {
	uint32_t references;
	uint32_t size;
	uint8_t text[];
};

struct pm_task {
	int32_t pid, tid;
	int32_t ppid;
	bool guest, announced, forked, exited;
	uint64_t serial, parent_serial;
	struct pm_task_name *name; /* NULL until a record names it */
	struct pm_process *process;
	uint64_t fork_time, exit_time;

	/* The annotator's, so that an unchanged task keeps its context. */
	uint64_t context_serial;      /* 0 after a change to the task itself */
	uint64_t context_maps_serial; /* of the process when that serial was given */
	uint64_t context_batch;	      /* the batch that `context` belongs to */
	const struct pm_context *context;
};

/* Set the first two, and leave the rest as zeros. */
struct pm_tasks {
	struct pm_map_pool *map_pool;
	bool keep_history;

	struct pm_id_map by_tid, processes_by_pid;
	struct pm_recycler task_memory, process_memory;
	PM_VECTOR(struct pm_task *) history; /* by serial, from 1 */
	uint64_t created;
	uint64_t changes; /* rises whenever a task joins a process, as a sample can make it do */
	struct pm_exited_task {
		uint64_t key, serial;
	} * exited; /* a ring of PM_EXITED_TASKS_KEPT */
	uint64_t exit_count;
};

/* Guests have ids of their own. A task that is being reaped has tid -1, and is told by its pid. */
PM_INLINE uint64_t pm_task_key(int32_t pid, int32_t tid, bool guest)
{
	return (tid == -1 ? PM_BIT(32) | (uint32_t)pid : (uint32_t)tid) | (uint64_t)guest << 33;
}

struct pm_error *pm_tasks_get_slowly(struct pm_tasks *tasks, int32_t pid, int32_t tid, bool guest,
				     struct pm_task **ret);

/* Finds a task, or adds one that has no name and no parent. */
PM_INLINE struct pm_error *pm_tasks_get(struct pm_tasks *tasks, int32_t pid, int32_t tid,
					bool guest, struct pm_task **ret)
{
	*ret = pm_id_map_get(&tasks->by_tid, pm_task_key(pid, tid, guest));
	if (PM_LIKELY(*ret && (*ret)->pid == pid))
		return NULL;
	return pm_tasks_get_slowly(tasks, pid, tid, guest, ret);
}

/* Marks the task and its process's first thread as ones that a record describes. */
void pm_tasks_announce(struct pm_tasks *tasks, struct pm_task *task);

/* Each applies a record, and gives the task that it is about. */
struct pm_error *pm_tasks_rename(struct pm_tasks *tasks, const struct pm_comm *comm, bool guest,
				 struct pm_task **ret);
struct pm_error *pm_tasks_fork(struct pm_tasks *tasks, const struct pm_record *record, bool guest,
			       struct pm_task **ret);
struct pm_error *pm_tasks_exit(struct pm_tasks *tasks, const struct pm_record *record, bool guest,
			       struct pm_task **ret);

/* Their address spaces are left to end with the pool. */
void pm_tasks_free(struct pm_tasks *tasks);
