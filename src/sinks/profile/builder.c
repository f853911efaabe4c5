#include "sinks/profile/builder.h"

#include "sinks/profile/key.h"

#define UNSET UINT32_MAX

struct pm_error *pm_profile_keep_name(struct pm_profile *profile, const char *name,
				      const char **ret)
{
	const struct pm_atom *atom = name ? pm_intern(&profile->names, pm_bytes_of(name)) : NULL;

	PM_TRY_ALLOC(atom || !name);
	*ret = atom ? atom->text : NULL;
	return NULL;
}

static struct pm_error *add_module(struct pm_profile_builder *builder,
				   struct pm_profile_module module, uint32_t *index)
{
	struct pm_profile *profile = &builder->profile;
	/* Without its size, so that an id that an old recorder padded is the same. */
	struct {
		uint8_t build_id[PM_BUILD_ID_SIZE_LIMIT];
		uint32_t path;
	} key = {0};

	PM_TRY(pm_profile_keep_name(profile, module.path, &module.path));
	PM_TRY(pm_profile_keep_name(profile, module.short_name, &module.short_name));
	memcpy(key.build_id, module.build_id.bytes, module.build_id.size);
	key.path = module.build_id.size ? UNSET : pm_profile_name_index(module.path);

	const struct pm_atom *atom = pm_intern(&builder->modules, PM_BYTES_OF_VALUE(key));
	PM_TRY_ALLOC(atom);
	*index = atom->index;
	PM_TRY_ALLOC(*index < profile->modules.count || pm_vector_push(&profile->modules, module));
	return NULL;
}

struct pm_error *pm_profile_builder_module(struct pm_profile_builder *builder,
					   const struct pm_binary *binary, uint32_t *index)
{
	*index = PM_PROFILE_NO_MODULE;
	if (!binary)
		return NULL;

	union pm_table_value *known = pm_table_add(&builder->module_by_binary, binary->index);
	PM_TRY_ALLOC(known);
	if (!known->number) {
		struct pm_profile_module module = {binary->path, binary->short_name, binary->kind,
						   binary->build_id, false};
		bool ask_file = !module.build_id.size && binary->kind == PM_OBJECT_FILE;
		const struct pm_elf *elf = ask_file ? pm_binary_elf(binary) : NULL;

		if (elf)
			module.build_id = elf->build_id;
		PM_TRY(add_module(builder, module, index));
		known->number = *index + 1;
	}
	*index = known->number - 1;
	return NULL;
}

struct pm_error *pm_profile_builder_init(struct pm_profile_builder *builder,
					 const struct pm_profile_options *options)
{
	struct pm_profile_module unknown = {
		.path = "[unknown]", .short_name = "[unknown]", .kind = PM_OBJECT_ANONYMOUS};
	uint32_t index;

	builder->profile.weight = options->weight;
	builder->profile.details = options->details;
	builder->events.keep_core_types = options->details & PM_PROFILE_CORE_TYPES;
	return add_module(builder, unknown, &index);
}

struct pm_error *pm_profile_builder_begin_run(struct pm_profile_builder *builder,
					      const struct pm_run *run)
{
	struct pm_profile *profile = &builder->profile;
	const char *input;

	/* The run's own pool ends before the profile is whole. */
	if (!profile->pool) {
		PM_TRY(pm_pool_create(run->workers, &profile->pool));
		PM_TRY(pm_worker_arenas_init(&builder->arenas, profile->pool));
	}
	builder->first_time = UINT64_MAX;
	builder->last_time = 0;
	PM_TRY(pm_profile_keep_name(profile, pm_reader_facts(run->reader)->name, &input));
	PM_TRY_ALLOC(pm_vector_push(&profile->inputs, input));
	return NULL;
}

static struct pm_error *fill_stacks(void *context, struct pm_part part)
{
	const struct pm_profile_builder *builder = context;

	for (size_t i = part.start; i < part.end; i++) {
		const struct pm_tally_stack *sum = &builder->stacks.items[i];
		const struct pm_trunk *trunk = builder->profile.trunks.items[sum->trunk];

		builder->profile.stacks.items[i] = (struct pm_profile_stack){
			.samples = sum->samples,
			.period = sum->period,
			.event = trunk->event,
			.thread = trunk->thread,
			.depth = 1 + trunk->caller_count,
			.leaf = sum->leaf,
			.callers = trunk->callers,
			.trunk = sum->trunk,
			.is_cut = trunk->is_cut,
		};
	}
	return NULL;
}

struct pm_error *pm_profile_builder_list_stacks(struct pm_profile_builder *builder)
{
	struct pm_profile *profile = &builder->profile;
	size_t count = builder->stacks.count;

	PM_TRY_ALLOC(pm_vector_reserve(&profile->stacks, count));
	PM_TRY(pm_parallel_for(profile->pool, count, PM_LIGHT_PART, fill_stacks, builder));
	profile->stacks.count = count;
	pm_vector_free(&builder->stacks);
	return NULL;
}

struct pm_error *pm_profile_builder_list_events(struct pm_profile_builder *builder)
{
	struct pm_profile *profile = &builder->profile;

	if (profile->weight == PM_WEIGHT_OFF_CPU) {
		struct pm_profile_event waits = {
			.name = "off-cpu", .is_time = true, .inputs = builder->events.inputs};

		PM_TRY_ALLOC(pm_vector_push(&profile->events, waits));
	} else {
		pm_vector_each(event, &builder->events.events)
			PM_TRY_ALLOC(pm_vector_push(&profile->events, *event));
	}
	pm_vector_each(event, &profile->events)
		PM_TRY(pm_profile_keep_name(profile, event->name, &event->name));
	pm_vector_each(stack, &profile->stacks) {
		profile->events.items[stack->event].samples += stack->samples;
		profile->events.items[stack->event].period += stack->period;
	}
	return NULL;
}

void pm_profile_builder_free(struct pm_profile_builder *builder)
{
	struct pm_profile *profile = &builder->profile;

	pm_vector_free(&profile->inputs);
	pm_vector_free(&profile->events);
	pm_vector_free(&profile->threads);
	pm_vector_free(&profile->modules);
	pm_vector_free(&profile->functions);
	pm_vector_free(&profile->locations);
	pm_vector_free(&profile->trunks);
	pm_vector_free(&profile->stacks);
	pm_pool_destroy(profile->pool);
	pm_interner_free(&profile->names);
	pm_event_set_free(&builder->events);
	pm_vector_free(&builder->thread_keys);
	pm_interner_free(&builder->modules);
	pm_interner_free(&builder->functions);
	pm_vector_free(&builder->location_keys);
	pm_worker_arenas_free(&builder->arenas);
	pm_vector_free(&builder->stacks);
	pm_table_free(&builder->module_by_binary);
	pm_table_free(&builder->names_by_address);
	pm_arena_free(&builder->frames);
}
