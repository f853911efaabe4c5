#include "transform/launcher.h"

#include <stdio.h>

#include "transform/plain_transform.h"

#define TASK_NAME_SIZE 16

struct launcher_transform {
	struct pm_transform transform;
	char name[TASK_NAME_SIZE];
};

struct launcher_stage {
	struct pm_stage stage;
	const char *name;
	enum {
		BEFORE_LAUNCHER,
		IN_LAUNCHER,
		PAST_LAUNCHER
	} phase;
	int32_t pid;
};

static void take_exec(struct launcher_stage *self, const struct pm_record *record)
{
	struct pm_comm comm = pm_comm_decode(record);
	/* Without times, there is no telling which records lie between two execs. */
	bool is_launcher = self->phase == BEFORE_LAUNCHER && record->time &&
			   pm_bytes_equal(comm.name, pm_bytes_of(self->name));

	self->phase = is_launcher ? IN_LAUNCHER : PAST_LAUNCHER;
	self->pid = comm.pid;
}

static bool is_launchers(struct launcher_stage *self, const struct pm_record *record)
{
	if (record->type == PM_RECORD_COMM && pm_comm_decode(record).exec)
		take_exec(self, record);
	/* A hardware trace needs the launcher's maps, and a loss may hide the second exec. */
	if (record->type == PM_RECORD_AUXTRACE_INFO || record->type == PM_RECORD_LOST)
		self->phase = PAST_LAUNCHER;
	return self->phase == IN_LAUNCHER && record->event && record->time &&
	       pm_record_origin(record).pid == self->pid;
}

static struct pm_error *next(struct pm_stage *stage, struct pm_batch *batch)
{
	struct launcher_stage *self = PM_CONTAINER_OF(stage, struct launcher_stage, stage);
	size_t kept = 0;

	while (!kept) {
		PM_TRY(pm_stage_next(stage->upstream, batch));
		if (!batch->records.count || self->phase == PAST_LAUNCHER)
			break;
		pm_vector_each(record, &batch->records)
			if (self->phase == PAST_LAUNCHER || !is_launchers(self, record))
				batch->records.items[kept++] = *record;
		batch->records.count = kept;
	}
	return NULL;
}

static void destroy_stage(struct pm_stage *stage)
{
	free(PM_CONTAINER_OF(stage, struct launcher_stage, stage));
}

static struct pm_error *create_stage(struct pm_transform *transform, PM_UNUSED struct pm_run *run,
				     struct pm_stage **ret)
{
	struct launcher_stage *self = calloc(1, sizeof(*self));

	PM_TRY_ALLOC(self);
	self->stage = (struct pm_stage){.next = next, .destroy = destroy_stage};
	self->name = PM_CONTAINER_OF(transform, struct launcher_transform, transform)->name;
	*ret = &self->stage;
	return NULL;
}

struct pm_error *pm_launcher_filter_plan(struct pm_plan *plan, const char *file_name)
{
	struct launcher_transform *self = malloc(sizeof(*self));

	PM_TRY_ALLOC(self);
	self->transform = (struct pm_transform){
		.place = PM_PLACE_BEFORE_TASKS,
		.needs = PM_NEED_SAMPLES | PM_NEED_ORDER,
		.create_stage = create_stage,
		.destroy = pm_transform_free,
	};
	(void)snprintf(self->name, sizeof(self->name), "%s", file_name);
	return pm_plan_add_transform(plan, &self->transform);
}
