/* What each type of record changes. */
#include <sys/mman.h>

#include "format/machine_records.h"
#include "system/private.h"

static struct pm_error *guest_kernel(struct pm_system *system, int32_t pid,
				     struct pm_kernel_maps **ret)
{
	union pm_table_value *slot = pm_table_add(&system->guests, (uint32_t)pid);

	PM_TRY_ALLOC(slot);
	if (!slot->pointer) {
		PM_TRY_ALLOC(slot->pointer = pm_arena_alloc(&system->arena, sizeof(**ret)));
		memset(slot->pointer, 0, sizeof(**ret));
	}
	*ret = slot->pointer;
	return NULL;
}

static struct pm_error *map_in_kernel(struct pm_system *system, const struct pm_mmap *record,
				      bool guest)
{
	struct pm_kernel_maps *kernel = &system->host;
	struct pm_map map;

	PM_TRY(pm_objects_kernel_map(&system->objects, record, guest, &map));
	if (!map.object)
		return NULL;
	if (guest)
		PM_TRY(guest_kernel(system, record->pid, &kernel));
	kernel->serial = ++system->last_serial;
	return pm_address_space_map(&system->map_pool, &kernel->maps, &map);
}

static struct pm_error *map_in_process(struct pm_system *system, const struct pm_mmap *record,
				       struct pm_task *task)
{
	struct pm_process *process = task->process;
	bool may_be_program = !process->executable && record->prot & PROT_EXEC;
	struct pm_map map = {
		.start = record->start,
		.end = pm_map_end(record->start, record->length),
		.pgoff = record->pgoff,
		.prot = record->prot,
		.flags = record->flags,
	};

	if (!system->options.maps && !may_be_program)
		return NULL;
	PM_TRY(pm_objects_for_user_map(&system->objects, record, task->guest, &map.object));
	process->maps_serial = ++system->last_serial;
	if (may_be_program && map.object->kind == PM_OBJECT_FILE)
		process->executable = map.object;
	if (!system->options.maps)
		return NULL;
	if (map.object->kind == PM_OBJECT_VDSO)
		map.pgoff = 0;
	if (pm_object_is_jit_dump(map.object))
		process->jit_dump = map.object;
	pm_tasks_announce(&system->tasks, task);
	return pm_address_space_map(&system->map_pool, &process->maps, &map);
}

static struct pm_error *apply_mmap(struct pm_system *system, const struct pm_record *record,
				   struct pm_task **task)
{
	struct pm_mmap map = pm_mmap_decode(record);
	enum pm_cpumode mode = pm_record_cpumode(record);

	/* The old record says only whether a map is executable. */
	if (record->type == PM_RECORD_MMAP)
		map.prot &= PROT_EXEC;
	if (mode == PM_CPUMODE_KERNEL || mode == PM_CPUMODE_GUEST_KERNEL) {
		if (system->options.maps)
			PM_TRY(map_in_kernel(system, &map, mode == PM_CPUMODE_GUEST_KERNEL));
		return pm_tasks_get(&system->tasks, map.pid, map.tid, false, task);
	}

	/* `perf inject -B` labels some of the host's maps as a guest's. */
	bool guest = mode == PM_CPUMODE_GUEST_USER &&
		     pm_id_map_get(&system->tasks.by_tid, pm_task_key(map.pid, map.tid, true));

	PM_TRY(pm_tasks_get(&system->tasks, map.pid, map.tid, guest, task));
	return map_in_process(system, &map, *task);
}

static struct pm_error *apply_ksymbol(struct pm_system *system, const struct pm_record *record)
{
	struct pm_ksymbol symbol = pm_ksymbol_decode(record);
	struct pm_kernel_maps *kernel = &system->host;
	struct pm_map map = {
		.start = symbol.address,
		.end = pm_map_end(symbol.address, symbol.length),
		.prot = PROT_READ | PROT_EXEC,
	};

	kernel->serial = ++system->last_serial;
	if (symbol.flags & PM_KSYMBOL_UNREGISTER) {
		const struct pm_map *old = pm_address_space_find(kernel->maps, symbol.address);

		if (!old || old->object->kind != PM_OBJECT_KSYMBOL)
			return NULL;
		return pm_address_space_unmap(&system->map_pool, &kernel->maps, old->start,
					      old->end);
	}
	PM_TRY(pm_objects_for_ksymbol(&system->objects, symbol.name, &map.object));
	return pm_address_space_map(&system->map_pool, &kernel->maps, &map);
}

static struct pm_error *apply_comm(struct pm_system *system, const struct pm_record *record,
				   bool guest, struct pm_task **task)
{
	struct pm_comm comm = pm_comm_decode(record);

	/* Before Linux 3.16 nothing tells an exec from a new name, which is much the rarer. */
	if (!(record->event->attr.flags & PM_ATTR_COMM_EXEC) && comm.pid == comm.tid)
		comm.exec = true;
	PM_TRY(pm_tasks_rename(&system->tasks, &comm, guest, task));
	if (comm.exec)
		(*task)->process->maps_serial = ++system->last_serial;
	return NULL;
}

PM_INLINE struct pm_error *get_origin(struct pm_system *system, const struct pm_record *record,
				      struct pm_task **task)
{
	struct pm_origin origin = pm_record_origin(record);

	return pm_tasks_get(&system->tasks, origin.pid, origin.tid, pm_is_from_guest(record), task);
}

struct pm_error *pm_system_apply_to_task(struct pm_system *system, const struct pm_record *record,
					 struct pm_task **task)
{
	switch (record->type) {
	case PM_RECORD_MMAP:
	case PM_RECORD_MMAP2:
		return apply_mmap(system, record, task);
	case PM_RECORD_COMM:
		return apply_comm(system, record, pm_is_from_guest(record), task);
	case PM_RECORD_FORK:
		return pm_tasks_fork(&system->tasks, record, pm_is_from_guest(record), task);
	case PM_RECORD_EXIT:
		return pm_tasks_exit(&system->tasks, record, pm_is_from_guest(record), task);
	case PM_RECORD_NAMESPACES: {
		struct pm_namespaces namespaces = pm_namespaces_decode(record);

		return pm_tasks_get(&system->tasks, namespaces.pid, namespaces.tid,
				    pm_is_from_guest(record), task);
	}
	case PM_RECORD_KSYMBOL:
		if (system->options.maps && !pm_is_from_guest(record))
			PM_TRY(apply_ksymbol(system, record));
		return get_origin(system, record, task);
	default:
		return get_origin(system, record, task);
	}
}

struct pm_error *pm_system_apply(struct pm_system *system, const struct pm_record *record)
{
	struct pm_task *task;

	return record->event ? pm_system_apply_to_task(system, record, &task) : NULL;
}
