#include "transform/build_ids.h"

#include <sys/mman.h>
#include <sys/utsname.h>

#include "symbols/build_id.h"
#include "transform/hits.h"
#include "transform/plain_transform.h"
#include "transform/splice.h"

struct build_id_transform {
	struct pm_transform transform;
	struct pm_build_id_options options;
	bool rewrites_maps;
};

struct object_state {
	bool is_looked_up;
	bool is_announced;
	struct pm_build_id id;
};

struct build_id_stage {
	struct pm_stage stage;
	const struct pm_run *run;
	struct pm_build_id_options options;
	bool runs_this_kernel;
	PM_VECTOR(struct object_state) objects; /* by index */
	/* What a reader of the output will take to be mapped; NULL unless maps are rewritten. */
	struct pm_system *shown;

	struct pm_batch *batch;
	size_t index; /* of the record in hand */
	struct pm_splicer splicer;
	struct pm_buffer encoded;
	struct pm_hit_finder finder;
};

static bool is_kernel_object(const struct pm_object *object)
{
	return object->kind == PM_OBJECT_KERNEL || object->kind == PM_OBJECT_MODULE;
}

/* The recording's word stands. This machine's only counts where it can be the recorded one. */
static struct pm_build_id look_up(const struct build_id_stage *self, const struct pm_object *object)
{
	bool comes_with_kernel = is_kernel_object(object) || object->kind == PM_OBJECT_VDSO;
	struct pm_build_id id;

	if (object->build_id.size || object->guest ||
	    (comes_with_kernel && !self->runs_this_kernel) ||
	    !pm_build_id_of_object(object, self->options.symfs, &id))
		return object->build_id;
	return id;
}

/* With its id looked up. It holds until the next call; NULL means no memory. */
static struct object_state *state_of(struct build_id_stage *self, const struct pm_object *object)
{
	while (self->objects.count <= object->index)
		if (!pm_vector_push(&self->objects, (struct object_state){0}))
			return NULL;
	struct object_state *state = &self->objects.items[object->index];

	if (!state->is_looked_up)
		*state = (struct object_state){.is_looked_up = true, .id = look_up(self, object)};
	return state;
}

/* The record whose bytes are in `encoded`, made to stand beside the one in hand. */
static struct pm_record encoded_record(const struct build_id_stage *self, uint32_t type)
{
	struct pm_record record = self->batch->records.items[self->index];

	record.bytes = self->encoded.data;
	record.size = self->encoded.size;
	record.type = type;
	record.member = NULL;
	if (type >= PM_RECORD_USER_START) {
		record.event = NULL;
		record.time = 0;
	}
	return record;
}

static void add_to_cache(const struct build_id_stage *self, const struct pm_object *object,
			 const struct pm_build_id *id)
{
	PM_AUTO(pm_error_freep)
	struct pm_error *error = pm_build_id_cache_add(self->options.cache, object, id);

	if (error)
		pm_warn(self->run->monitor, "'%s' is not in the build-id cache: %s", object->path,
			error->message);
}

static struct pm_error *announce_file(struct pm_hit_finder *finder, const struct pm_map *map,
				      PM_UNUSED const struct pm_record *record,
				      const struct pm_context *context)
{
	struct build_id_stage *self = PM_CONTAINER_OF(finder, struct build_id_stage, finder);
	const struct pm_object *object = map->object;
	struct pm_file_id file = {
		.pid = PM_HOST_PID,
		.cpumode = is_kernel_object(object) ? PM_CPUMODE_KERNEL : PM_CPUMODE_USER,
		.path = pm_bytes_of(object->path),
	};
	struct object_state *state = state_of(self, object);

	PM_TRY_ALLOC(state);
	if (state->is_announced || !state->id.size || context->guest)
		return NULL;
	state->is_announced = true;
	file.build_id = state->id;
	if (self->options.cache)
		add_to_cache(self, object, &file.build_id);
	self->encoded.size = 0;
	PM_TRY(pm_file_id_encode(&file, self->run->header->swap, &self->encoded));
	return pm_splice_insert(&self->splicer, self->batch, self->index,
				encoded_record(self, PM_RECORD_BUILD_ID));
}

/* Inserts an MMAP2 record, with the trailer of the record in hand. */
static struct pm_error *insert_map(struct build_id_stage *self, struct pm_mmap fields,
				   const struct pm_object *object, uint16_t misc)
{
	const struct pm_record *beside = &self->batch->records.items[self->index];
	struct pm_origin origin = pm_record_origin(beside);
	struct pm_buffer *out = &self->encoded;
	const struct object_state *state = state_of(self, object);

	PM_TRY_ALLOC(state);
	fields.build_id = state->id;
	misc = fields.build_id.size ? misc | PM_MISC_MMAP_BUILD_ID : misc & ~PM_MISC_MMAP_BUILD_ID;
	out->size = 0;
	pm_record_start(out, PM_RECORD_MMAP2, misc, beside->swap);
	pm_mmap2_encode(&fields, beside->swap, 0, out);
	pm_record_put_trailer(out, beside->event, &origin, beside->swap);
	PM_TRY(pm_record_end(out, 0, beside->swap));
	struct pm_record made = encoded_record(self, PM_RECORD_MMAP2);
	PM_TRY(pm_system_apply(self->shown, &made));
	return pm_splice_insert(&self->splicer, self->batch, self->index, made);
}

/* Whether the map's record can wait for a hit. A jitdump file is mapped only to be found. */
static bool can_wait(const struct pm_map *map, const struct pm_context *context)
{
	const struct pm_object *object = map->object;

	return !is_kernel_object(object) && object->kind != PM_OBJECT_KSYMBOL && !object->guest &&
	       object != context->jit_dump;
}

static struct pm_error *check_shown(struct build_id_stage *self, const struct pm_map *map,
				    const struct pm_context *context, bool *is_shown)
{
	const struct pm_context *view;
	const struct object_state *state = state_of(self, map->object);

	PM_TRY_ALLOC(state);
	PM_TRY(pm_system_hold(self->shown, context->pid, context->tid, &view));
	const struct pm_map *shown = pm_address_space_find(view->user, map->start);
	*is_shown = shown && shown->start == map->start && shown->end == map->end &&
		    shown->pgoff == map->pgoff && !strcmp(shown->object->path, map->object->path) &&
		    (!state->id.size || pm_build_id_equal(&state->id, &shown->object->build_id));
	pm_system_release(self->shown, view);
	return NULL;
}

static struct pm_error *show_map(struct pm_hit_finder *finder, const struct pm_map *map,
				 PM_UNUSED const struct pm_record *record,
				 const struct pm_context *context)
{
	struct build_id_stage *self = PM_CONTAINER_OF(finder, struct build_id_stage, finder);
	const struct pm_object *object = map->object;
	bool is_shown = true;

	if (can_wait(map, context))
		PM_TRY(check_shown(self, map, context, &is_shown));
	if (is_shown)
		return NULL;
	struct pm_mmap fields = {
		.pid = context->pid,
		.tid = context->tid,
		.start = map->start,
		.length = map->end - map->start,
		.pgoff = map->pgoff,
		.path = pm_bytes_of(object->kind == PM_OBJECT_JIT ? "//anon" : object->path),
		.prot = map->prot,
		.flags = map->flags,
		.major = object->major,
		.minor = object->minor,
		.inode = object->inode,
		.generation = object->generation,
	};
	return insert_map(self, fields, object,
			  PM_CPUMODE_USER | (map->prot & PROT_EXEC ? 0 : PM_MISC_MMAP_DATA));
}

static struct pm_error *take_map_record(struct build_id_stage *self, const struct pm_record *record,
					const struct pm_context *context)
{
	const struct pm_map *map = pm_map_made_by(record, context);

	if (!map)
		return self->shown ? pm_system_apply(self->shown, record) : NULL;
	/* As in perf, the vDSO is listed without a hit: no file can say later which one it was. */
	if (!self->shown && (self->options.all || map->object->kind == PM_OBJECT_VDSO))
		return announce_file(&self->finder, map, record, context);
	if (!self->shown)
		return NULL;
	if (self->options.all || !can_wait(map, context))
		PM_TRY(insert_map(self, pm_mmap_decode(record), map->object,
				  pm_record_misc(record)));
	return pm_splice_remove(&self->splicer, self->index);
}

static struct pm_error *take_sideband(struct build_id_stage *self, const struct pm_record *record,
				      const struct pm_context *context)
{
	if (record->type == PM_RECORD_MMAP || record->type == PM_RECORD_MMAP2)
		return take_map_record(self, record, context);
	/* What a hardware trace hits shows only when it is decoded. */
	self->options.all |= record->type == PM_RECORD_AUXTRACE_INFO;
	return self->shown ? pm_system_apply(self->shown, record) : NULL;
}

static struct pm_error *take_batch(struct build_id_stage *self, struct pm_batch *batch)
{
	self->batch = batch;
	for (size_t i = 0; i < batch->records.count; i++) {
		const struct pm_record *record = &batch->records.items[i];

		self->index = i;
		if (record->type != PM_RECORD_SAMPLE &&
		    record->type != PM_RECORD_CALLCHAIN_DEFERRED)
			PM_TRY(take_sideband(self, record, batch->contexts[i]));
		else if (!self->options.all)
			PM_TRY(pm_hits_find(&self->finder, record, batch->contexts[i]));
	}
	return pm_splicer_apply(&self->splicer, batch);
}

static struct pm_error *next(struct pm_stage *stage, struct pm_batch *batch)
{
	do {
		PM_TRY(pm_stage_next(stage->upstream, batch));
		if (!batch->records.count)
			break;
		PM_TRY(take_batch(PM_CONTAINER_OF(stage, struct build_id_stage, stage), batch));
	} while (!batch->records.count);
	return NULL;
}

static void destroy_stage(struct pm_stage *stage)
{
	struct build_id_stage *self = PM_CONTAINER_OF(stage, struct build_id_stage, stage);

	pm_system_destroy(self->shown);
	pm_vector_free(&self->objects);
	pm_splicer_free(&self->splicer);
	pm_buffer_free(&self->encoded);
	free(self);
}

static bool runs_recorded_kernel(const struct pm_header *header)
{
	struct pm_bytes release = pm_feature_text(&header->features, PM_FEATURE_OSRELEASE);
	struct utsname host;

	return !release.size ||
	       (uname(&host) == 0 && pm_bytes_equal(release, pm_bytes_of(host.release)));
}

static struct pm_error *create_stage(struct pm_transform *base, struct pm_run *run,
				     struct pm_stage **ret)
{
	const struct build_id_transform *transform =
		PM_CONTAINER_OF(base, struct build_id_transform, transform);
	PM_AUTO_FREE struct build_id_stage *self = calloc(1, sizeof(*self));

	PM_TRY_ALLOC(self);
	self->stage = (struct pm_stage){.next = next, .destroy = destroy_stage};
	self->run = run;
	self->options = transform->options;
	self->options.all |= run->header->features.present[PM_FEATURE_AUXTRACE];
	self->runs_this_kernel = runs_recorded_kernel(run->header);
	self->finder.on_hit = transform->rewrites_maps ? show_map : announce_file;
	if (transform->rewrites_maps)
		PM_TRY(pm_system_create(run->header, &(struct pm_system_options){.maps = true},
					&self->shown));
	*ret = &PM_TAKE(self)->stage;
	return NULL;
}

static struct pm_error *add_to_plan(struct pm_plan *plan, const struct pm_build_id_options *options,
				    bool rewrites_maps)
{
	struct build_id_transform *self = malloc(sizeof(*self));

	PM_TRY_ALLOC(self);
	*self = (struct build_id_transform){
		.transform = {.place = PM_PLACE_LAST,
			      .needs = PM_NEED_SAMPLES | PM_NEED_MAPS,
			      .create_stage = create_stage,
			      .destroy = pm_transform_free},
		.options = *options,
		.rewrites_maps = rewrites_maps,
	};
	return pm_plan_add_transform(plan, &self->transform);
}

struct pm_error *pm_build_id_records_plan(struct pm_plan *plan,
					  const struct pm_build_id_options *options)
{
	return add_to_plan(plan, options, false);
}

struct pm_error *pm_build_id_maps_plan(struct pm_plan *plan,
				       const struct pm_build_id_options *options)
{
	return add_to_plan(plan, options, true);
}
