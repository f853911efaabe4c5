#include "system/tasks.h"

/* Far less than it takes for pids to wrap around. */
#define REPEATED_FORK_NS 10000000

static uint64_t process_key(int32_t pid, bool guest)
{
	return pm_task_key(pid, pid, guest);
}

static void set_name(struct pm_task *task, struct pm_task_name *name)
{
	if (name)
		name->references++;
	if (task->name && --task->name->references == 0)
		free(task->name);
	task->name = name;
	task->context_serial = 0;
}

static void leave_process(struct pm_tasks *tasks, struct pm_task *task)
{
	struct pm_process *process = PM_TAKE(task->process);
	uint64_t key = process_key(task->pid, task->guest);

	if (!process || --process->references)
		return;
	if (pm_id_map_get(&tasks->processes_by_pid, key) == process)
		pm_id_map_remove(&tasks->processes_by_pid, key);
	pm_address_space_release(tasks->map_pool, process->maps);
	pm_recycler_give(&tasks->process_memory, process);
}

/* Moves the task to the process with this pid, or with `fresh` to a new owner of the pid. */
static struct pm_error *join_process(struct pm_tasks *tasks, struct pm_task *task, int32_t pid,
				     bool fresh)
{
	leave_process(tasks, task);
	tasks->changes++;
	task->pid = pid;
	task->context_serial = 0;

	uint64_t key = process_key(pid, task->guest);

	task->process = fresh ? NULL : pm_id_map_get(&tasks->processes_by_pid, key);
	if (!task->process) {
		struct pm_process *process =
			pm_recycler_take(&tasks->process_memory, sizeof(*process));

		PM_TRY_ALLOC(process && pm_id_map_set(&tasks->processes_by_pid, key, process));
		task->process = process;
	}
	task->process->references++;
	return NULL;
}

static void destroy_task(struct pm_tasks *tasks, struct pm_task *task)
{
	if (!task)
		return;
	set_name(task, NULL);
	leave_process(tasks, task);
	pm_recycler_give(&tasks->task_memory, task);
}

/* Starts a new life of the tid, in place of any earlier one. */
static struct pm_error *add_task(struct pm_tasks *tasks, int32_t pid, int32_t tid, bool guest,
				 bool fresh_process, struct pm_task **ret)
{
	uint64_t key = pm_task_key(pid, tid, guest);
	struct pm_task *earlier = pm_id_map_get(&tasks->by_tid, key);
	struct pm_task *task = *ret = pm_recycler_take(&tasks->task_memory, sizeof(*task));

	PM_TRY_ALLOC(task && pm_id_map_set(&tasks->by_tid, key, task));
	PM_TRY_ALLOC(!tasks->keep_history || pm_vector_push(&tasks->history, task));
	task->tid = tid;
	task->ppid = -1;
	task->guest = guest;
	task->serial = ++tasks->created;

	/* The earlier task may be all that keeps the process. */
	struct pm_error *error = join_process(tasks, *ret, pid, fresh_process);

	if (!tasks->keep_history)
		destroy_task(tasks, earlier);
	return error;
}

static struct pm_task *find_task(const struct pm_tasks *tasks, int32_t pid, int32_t tid, bool guest)
{
	return pm_id_map_get(&tasks->by_tid, pm_task_key(pid, tid, guest));
}

/* The history has the first thread of every process, as perf's has, so that threads have a root. */
static struct pm_error *list_leader(struct pm_tasks *tasks, int32_t pid, int32_t tid, bool guest)
{
	struct pm_task *leader;

	if (!tasks->keep_history || pid == tid || pid == -1 || find_task(tasks, pid, pid, guest))
		return NULL;
	return add_task(tasks, pid, pid, guest, false, &leader);
}

struct pm_error *pm_tasks_get_slowly(struct pm_tasks *tasks, int32_t pid, int32_t tid, bool guest,
				     struct pm_task **ret)
{
	struct pm_task *task = *ret = find_task(tasks, pid, tid, guest);

	if (task && (pid == -1 || task->pid == pid))
		return NULL;
	if (task && task->pid == -1)
		return join_process(tasks, task, pid, false);
	/* Another pid is a new life only if the old one is known to be over. */
	if (task && !task->exited)
		return NULL;
	PM_TRY(list_leader(tasks, pid, tid, guest));
	PM_TRY(add_task(tasks, pid, tid, guest, false, ret));

	/* A sample from inside a guest has the ids of the host's thread that runs it. */
	const struct pm_task *host = guest ? find_task(tasks, pid, tid, false) : NULL;

	if (host)
		set_name(*ret, host->name);
	return NULL;
}

void pm_tasks_announce(struct pm_tasks *tasks, struct pm_task *task)
{
	if (task->announced)
		return;
	task->announced = true;
	if (task->pid == task->tid || task->pid == -1)
		return;

	struct pm_task *leader = find_task(tasks, task->pid, task->pid, task->guest);

	if (leader)
		leader->announced = true;
}

struct pm_error *pm_tasks_rename(struct pm_tasks *tasks, const struct pm_comm *comm, bool guest,
				 struct pm_task **ret)
{
	PM_TRY(pm_tasks_get(tasks, comm->pid, comm->tid, guest, ret));

	struct pm_task *task = *ret;
	struct pm_task_name *name = malloc(sizeof(*name) + comm->name.size + 1);

	PM_TRY_ALLOC(name);
	*name = (struct pm_task_name){.size = comm->name.size};
	if (name->size)
		memcpy(name->text, comm->name.data, name->size);
	name->text[name->size] = '\0';
	set_name(task, name);
	pm_tasks_announce(tasks, task);
	if (comm->exec) {
		/* An exec in another thread ends the first one, and takes over its tid. */
		task->exited = false;
		/* The maps stay: until the exec returns, stacks still lead into the old program. */
		task->process->executable = task->process->jit_dump = NULL;
	}
	return NULL;
}

/* A known task with the parent's tid but another pid ended without a record. */
static struct pm_error *get_parent(struct pm_tasks *tasks, const struct pm_fork *fork, bool guest,
				   struct pm_task **ret)
{
	PM_TRY(pm_tasks_get(tasks, fork->ppid, fork->ptid, guest, ret));
	if ((*ret)->pid != fork->ppid) {
		PM_TRY(list_leader(tasks, fork->ppid, fork->ptid, guest));
		PM_TRY(add_task(tasks, fork->ppid, fork->ptid, guest, false, ret));
	}
	pm_tasks_announce(tasks, *ret);
	return NULL;
}

/* Whether a FORK record is about a task that is known, rather than a new life of its tid. */
static bool describes_known_task(const struct pm_task *task, const struct pm_fork *fork,
				 bool made_up)
{
	if (!task || task->pid != fork->pid || task->exited)
		return false;
	/* The recorder describes running tasks in order of pid, so a child can name them first. */
	if (made_up || fork->tid == fork->ptid)
		return true;
	/* A task that starts while the recorder looks around gets both kinds of record. */
	if (!task->forked && task->ppid == fork->ppid)
		return true;
	/* With clocks that differ, a sample can come just before the fork. */
	return !task->announced;
}

/* Each event that follows tasks reports the same fork, at nearly the same time. */
static bool repeats_fork(const struct pm_task *task, const struct pm_task *parent, uint64_t time)
{
	return task && parent && task->forked && !task->exited &&
	       task->parent_serial == parent->serial && task->name == parent->name &&
	       time - task->fork_time < REPEATED_FORK_NS;
}

static void inherit_maps(struct pm_process *child, const struct pm_process *parent)
{
	uint32_t references = child->references;

	*child = *parent;
	child->references = references;
	pm_address_space_hold(child->maps);
}

/* *ret starts as the task that has the tid, or NULL. */
static struct pm_error *get_child(struct pm_tasks *tasks, const struct pm_fork *fork, bool guest,
				  bool made_up, struct pm_task **ret)
{
	bool is_process = fork->pid == fork->tid && fork->pid != fork->ppid;

	if (describes_known_task(*ret, fork, made_up))
		return is_process && !made_up ? join_process(tasks, *ret, fork->pid, true) : NULL;
	PM_TRY(list_leader(tasks, fork->pid, fork->tid, guest));
	return add_task(tasks, fork->pid, fork->tid, guest, is_process, ret);
}

struct pm_error *pm_tasks_fork(struct pm_tasks *tasks, const struct pm_record *record, bool guest,
			       struct pm_task **ret)
{
	struct pm_fork fork = pm_fork_decode(record);
	bool flagged = pm_record_misc(record) & PM_MISC_FORK_MADE_UP;
	/* Recorders before Linux 4.20 had no flag, but left the time out. */
	bool made_up = flagged || !fork.time;
	uint64_t time = record->time ? record->time : fork.time;
	struct pm_task *parent = NULL;

	if (fork.ptid != fork.tid)
		PM_TRY(get_parent(tasks, &fork, guest, &parent));
	*ret = find_task(tasks, fork.pid, fork.tid, guest);
	if (repeats_fork(*ret, parent, time))
		return NULL;
	PM_TRY(get_child(tasks, &fork, guest, made_up, ret));

	struct pm_task *child = *ret;

	pm_tasks_announce(tasks, child);
	child->ppid = fork.ptid;
	child->forked = !made_up;
	child->fork_time = time;
	if (!parent)
		return NULL;
	child->parent_serial = parent->serial;
	if (!made_up || !child->name)
		set_name(child, parent->name);
	if (!flagged && child->process != parent->process && !child->process->maps) {
		inherit_maps(child->process, parent->process);
		if (made_up)
			child->process->executable = child->process->jit_dump = NULL;
	}
	return NULL;
}

/* Notes an exit, and forgets the task that ended PM_EXITED_TASKS_KEPT exits ago. */
static struct pm_error *queue_exit(struct pm_tasks *tasks, const struct pm_task *task)
{
	if (!tasks->exited)
		PM_TRY_ALLOC(tasks->exited = calloc(PM_EXITED_TASKS_KEPT, sizeof(*tasks->exited)));

	struct pm_exited_task *slot = &tasks->exited[tasks->exit_count++ % PM_EXITED_TASKS_KEPT];
	struct pm_task *oldest = pm_id_map_get(&tasks->by_tid, slot->key);

	if (oldest && oldest != task && oldest->serial == slot->serial && oldest->exited) {
		pm_id_map_remove(&tasks->by_tid, slot->key);
		destroy_task(tasks, oldest);
	}
	*slot = (struct pm_exited_task){pm_task_key(task->pid, task->tid, task->guest),
					task->serial};
	return NULL;
}

struct pm_error *pm_tasks_exit(struct pm_tasks *tasks, const struct pm_record *record, bool guest,
			       struct pm_task **ret)
{
	struct pm_fork exit = pm_fork_decode(record);

	PM_TRY(pm_tasks_get(tasks, exit.pid, exit.tid, guest, ret));

	struct pm_task *task = *ret;

	/* Each event that follows tasks reports the same exit. */
	if (task->exited)
		return NULL;
	task->exited = true;
	task->exit_time = record->time ? record->time : exit.time;
	return tasks->keep_history ? NULL : queue_exit(tasks, task);
}

static void drop_name(void *task)
{
	set_name(task, NULL);
}

void pm_tasks_free(struct pm_tasks *tasks)
{
	pm_vector_each(task, &tasks->history)
		drop_name(*task);
	if (!tasks->keep_history)
		pm_id_map_visit(&tasks->by_tid, drop_name);
	pm_vector_free(&tasks->history);
	pm_id_map_free(&tasks->by_tid);
	pm_id_map_free(&tasks->processes_by_pid);
	pm_recycler_free(&tasks->task_memory);
	pm_recycler_free(&tasks->process_memory);
	free(tasks->exited);
}
