/* The system's life, and the contexts that it gives to records. */
#include "system/system.h"

#include "base/number.h"
#include "system/private.h"

/* The guest that stands for those that have no maps of their own. */
#define DEFAULT_GUEST_PID 0

#define KNOWN_SAMPLERS 256

/* A batch's contexts, and the versions of address spaces that they point to. */
struct pm_batch_pins {
	struct pm_system *system;
	PM_VECTOR(const struct pm_context *) contexts;
	PM_VECTOR(struct pm_address_space *) spaces;
	struct pm_arena arena;
	/* What the batch held before, perhaps for another system; or the next of the spare ones. */
	struct pm_batch_pins *earlier;
	void (*release_earlier)(struct pm_batch_pins *pins);
};

struct pm_error *pm_system_create(const struct pm_header *header,
				  const struct pm_system_options *options, struct pm_system **ret)
{
	PM_AUTO(pm_system_destroyp) struct pm_system *system = calloc(1, sizeof(*system));
	struct pm_comm idle = {.name = pm_bytes_of("swapper")};
	struct pm_task *task;

	PM_TRY_ALLOC(system);
	system->options = *options;
	system->objects.header = header;
	system->tasks.map_pool = &system->map_pool;
	system->tasks.keep_history = options->history;
	system->host.serial = ++system->last_serial;
	PM_TRY(pm_tasks_rename(&system->tasks, &idle, false, &task));
	*ret = PM_TAKE(system);
	return NULL;
}

void pm_system_destroy(struct pm_system *system)
{
	if (!system)
		return;
	while (system->spare_pins) {
		struct pm_batch_pins *pins = system->spare_pins;

		system->spare_pins = pins->earlier;
		pm_vector_free(&pins->contexts);
		pm_vector_free(&pins->spaces);
		pm_arena_free(&pins->arena);
		free(pins);
	}
	pm_tasks_free(&system->tasks);
	pm_objects_free(&system->objects);
	pm_map_pool_free(&system->map_pool);
	pm_table_free(&system->guests);
	pm_arena_free(&system->arena);
	free(system);
}

static void release_pins(struct pm_batch_pins *pins)
{
	struct pm_system *system = pins->system;

	if (pins->earlier)
		pins->release_earlier(pins->earlier);
	pm_vector_each(space, &pins->spaces)
		pm_address_space_release(&system->map_pool, *space);
	pins->spaces.count = 0;
	pm_arena_reset(&pins->arena);
	pins->earlier = system->spare_pins;
	system->spare_pins = pins;
}

static struct pm_error *attach_pins(struct pm_system *system, struct pm_batch *batch)
{
	struct pm_batch_pins *pins = system->spare_pins;

	if (pins)
		system->spare_pins = pins->earlier;
	else
		PM_TRY_ALLOC(pins = calloc(1, sizeof(*pins)));
	pins->system = system;
	pins->earlier = batch->pins;
	pins->release_earlier = batch->release_pins;
	batch->pins = pins;
	batch->release_pins = release_pins;
	PM_TRY_ALLOC(pm_vector_reserve(&pins->contexts, batch->records.count + 1));
	batch->contexts = pins->contexts.items;
	return NULL;
}

static const struct pm_kernel_maps *kernel_of(const struct pm_system *system,
					      const struct pm_task *task)
{
	static const struct pm_kernel_maps unknown = {.serial = UINT64_MAX};

	if (PM_LIKELY(!task->guest))
		return &system->host;

	const struct pm_kernel_maps *kernel =
		pm_table_pointer(&system->guests, (uint32_t)task->pid);

	if (!kernel)
		kernel = pm_table_pointer(&system->guests, DEFAULT_GUEST_PID);
	return kernel ? kernel : &unknown;
}

static bool pin_space(struct pm_batch_pins *pins, struct pm_address_space *space)
{
	return !space || (pm_vector_push(&pins->spaces, space) && pm_address_space_hold(space));
}

struct pm_bytes pm_task_default_name(int32_t tid, uint8_t room[PM_TASK_DEFAULT_NAME_SIZE])
{
	room[0] = ':';
	return (struct pm_bytes){room, pm_put_signed(room + 1, tid, 0) - room};
}

/* Gives the process a new serial if the kernel's maps have changed, and gives that kernel. */
PM_INLINE const struct pm_kernel_maps *follow_kernel(struct pm_system *system, struct pm_task *task)
{
	const struct pm_kernel_maps *kernel = kernel_of(system, task);

	if (PM_UNLIKELY(task->process->kernel_serial != kernel->serial)) {
		task->process->kernel_serial = kernel->serial;
		task->process->maps_serial = ++system->last_serial;
	}
	return kernel;
}

PM_INLINE bool is_unchanged(const struct pm_task *task)
{
	return task->context_serial && task->context_maps_serial == task->process->maps_serial;
}

static size_t context_size(const struct pm_task *task)
{
	return sizeof(struct pm_context) +
	       (task->name ? task->name->size + 1 : PM_TASK_DEFAULT_NAME_SIZE);
}

/* The name follows the context, in context_size() bytes. */
static void fill_context(struct pm_system *system, struct pm_task *task,
			 const struct pm_kernel_maps *kernel, struct pm_context *context)
{
	const struct pm_process *process = task->process;
	uint8_t *name = (uint8_t *)(context + 1);
	size_t name_size =
		task->name ? task->name->size : pm_task_default_name(task->tid, name).size;

	if (task->name)
		memcpy(name, task->name->text, name_size);
	name[name_size] = '\0';
	if (!is_unchanged(task)) {
		task->context_serial = ++system->last_serial;
		task->context_maps_serial = process->maps_serial;
		task->context_batch = 0;
	}
	*context = (struct pm_context){
		.pid = task->pid,
		.tid = task->tid,
		.comm = {name, name_size},
		.serial = task->context_serial,
		.task_serial = task->serial,
		.user = process->maps,
		.kernel = kernel->maps,
		.maps_serial = process->maps_serial,
		.executable = process->executable,
		.jit_dump = process->jit_dump,
		.guest = task->guest,
	};
}

static struct pm_error *pin_context(struct pm_system *system, struct pm_batch_pins *pins,
				    struct pm_task *task, const struct pm_kernel_maps *kernel)
{
	struct pm_context *context = pm_arena_alloc(&pins->arena, context_size(task));

	PM_TRY_ALLOC(context && pin_space(pins, task->process->maps) &&
		     pin_space(pins, kernel->maps));
	fill_context(system, task, kernel, context);
	task->context = context;
	task->context_batch = system->batch_number;
	return NULL;
}

/* Brings task->context up to date. */
PM_INLINE struct pm_error *refresh_context(struct pm_system *system, struct pm_batch_pins *pins,
					   struct pm_task *task)
{
	const struct pm_kernel_maps *kernel = follow_kernel(system, task);

	if (PM_LIKELY(task->context_batch == system->batch_number && is_unchanged(task)))
		return NULL;
	return pin_context(system, pins, task, kernel);
}

struct pm_error *pm_system_hold(struct pm_system *system, int32_t pid, int32_t tid,
				const struct pm_context **ret)
{
	struct pm_task *task;

	PM_TRY(pm_tasks_get(&system->tasks, pid, tid, false, &task));

	const struct pm_kernel_maps *kernel = follow_kernel(system, task);
	struct pm_context *context = malloc(context_size(task));

	PM_TRY_ALLOC(context);
	fill_context(system, task, kernel, context);
	pm_address_space_hold(task->process->maps);
	pm_address_space_hold(kernel->maps);
	*ret = context;
	return NULL;
}

void pm_system_release(struct pm_system *system, const struct pm_context *context)
{
	if (!context)
		return;
	pm_address_space_release(&system->map_pool, (struct pm_address_space *)context->user);
	pm_address_space_release(&system->map_pool, (struct pm_address_space *)context->kernel);
	free((void *)context);
}

/* The samples of one task in one stretch without other records have one context. */
struct known_sampler {
	uint64_t ids; /* the pid and the tid, as stored */
	uint64_t stretch;
	const struct pm_context *context;
};

static struct pm_error *find_context(struct pm_system *system, struct pm_batch_pins *pins,
				     const struct pm_record *record, const struct pm_context **ret)
{
	struct pm_task *task;

	PM_TRY(pm_system_apply_to_task(system, record, &task));
	PM_TRY(refresh_context(system, pins, task));
	*ret = task->context;
	return NULL;
}

struct pm_error *pm_system_annotate(struct pm_system *system, struct pm_batch *batch)
{
	PM_TRY(attach_pins(system, batch));
	system->batch_number++;

	const struct pm_context **context = batch->contexts;
	struct known_sampler samplers[KNOWN_SAMPLERS] = {0};
	uint64_t stretch = 1;

	for (size_t i = 0, count = batch->records.count; i < count; i++, context++) {
		const struct pm_record *record = &batch->records.items[i];
		size_t at = record->type == PM_RECORD_SAMPLE ? record->event->layout.sample.tid : 0;

		if (PM_UNLIKELY(!at || pm_is_from_guest(record))) {
			stretch++;
			*context = NULL;
			if (record->event)
				PM_TRY(find_context(system, batch->pins, record, context));
			continue;
		}

		uint64_t ids = pm_load64(record->bytes + at, record->swap);
		struct known_sampler *known = &samplers[pm_hash_word(ids) % KNOWN_SAMPLERS];

		if (PM_UNLIKELY(known->ids != ids || known->stretch != stretch)) {
			uint64_t changes = system->tasks.changes;

			PM_TRY(find_context(system, batch->pins, record, &known->context));
			stretch += system->tasks.changes != changes;
			known->ids = ids;
			known->stretch = stretch;
		}
		*context = known->context;
	}
	return NULL;
}

size_t pm_system_object_count(const struct pm_system *system)
{
	return system->objects.list.count;
}

struct pm_object *pm_system_object(const struct pm_system *system, size_t index)
{
	return system->objects.list.items[index];
}

size_t pm_system_life_count(const struct pm_system *system)
{
	return system->tasks.history.count;
}

struct pm_life pm_system_life(const struct pm_system *system, uint64_t task_serial)
{
	const struct pm_task *task = system->tasks.history.items[task_serial - 1];

	return (struct pm_life){
		.pid = task->pid,
		.tid = task->tid,
		.ppid = task->ppid,
		.parent_serial = task->parent_serial,
		.comm = task->name ? (struct pm_bytes){task->name->text, task->name->size}
				   : (struct pm_bytes){0},
		.guest = task->guest,
		.announced = task->announced,
		.forked = task->forked,
		.exited = task->exited,
		.fork_time = task->fork_time,
		.exit_time = task->exit_time,
		.maps = task->process->maps,
		.executable = task->process->executable,
	};
}
