/* Sites become the profile's locations. Only new symbols and new locations take the one thread. */
#include "sinks/profile/builder.h"
#include "sinks/profile/key.h"

#define SITES_IN_PART 256
#define NO_NAME UINT32_MAX

struct symbol {
	struct pm_profile_function function;
	uint64_t start;		  /* tells apart two functions of one name, such as overloads */
	struct pm_atom *identity; /* its value is the function's index plus one, or 0 */
};

struct namer {
	struct pm_profile_builder *builder;
	const struct pm_tally_site *const *sites;
	struct pm_site_names *names; /* by site */
	struct pm_distinct distinct_symbols;
	struct symbol *symbols;		       /* by class */
	size_t old_count;		       /* of locations */
	struct pm_distinct distinct_locations; /* the old ones, and then the sites */
};

static void free_namer(struct namer *namer)
{
	free(namer->names);
	pm_distinct_free(&namer->distinct_symbols);
	free(namer->symbols);
	pm_distinct_free(&namer->distinct_locations);
}

/* The profile's copy of a name from the symbols layer, which never moves, and may be very long. */
static struct pm_error *keep_symbol_name(struct pm_profile_builder *builder, const char *name,
					 const char **ret)
{
	union pm_table_value *known = pm_table_add(&builder->names_by_address, (uintptr_t)name);

	PM_TRY_ALLOC(known);
	*ret = known->pointer;
	if (!*ret)
		PM_TRY(pm_profile_keep_name(&builder->profile, name, ret));
	known->pointer = (void *)*ret;
	return NULL;
}

static struct pm_error *identify(struct pm_profile_builder *builder, struct symbol *symbol)
{
	struct pm_profile_function *function = &symbol->function;

	PM_TRY(keep_symbol_name(builder, function->name, &function->name));

	uint64_t key[] = {function->name ? pm_profile_name_index(function->name) : NO_NAME,
			  (uint64_t)function->module << 1 | function->is_inlined, symbol->start};

	PM_TRY_ALLOC(symbol->identity = pm_intern(&builder->functions, PM_BYTES_OF_VALUE(key)));
	return NULL;
}

static struct pm_error *list_function(struct pm_profile_builder *builder,
				      const struct symbol *symbol)
{
	if (symbol->identity->value.number)
		return NULL;
	PM_TRY_ALLOC(pm_vector_push(&builder->profile.functions, symbol->function));
	symbol->identity->value.number = builder->profile.functions.count;
	return NULL;
}

static uint32_t index_of(const struct symbol *symbol)
{
	return symbol->identity->value.number - 1;
}

static struct pm_error *name_sites(void *context, struct pm_part part)
{
	const struct namer *namer = context;

	for (size_t i = part.start; i < part.end; i++)
		PM_TRY_ALLOC(pm_site_names_find(&namer->sites[i]->frame.site,
						namer->builder->profile.details, &namer->names[i]));
	return NULL;
}

static uint64_t start_of_symbol(const struct namer *namer, size_t site)
{
	const struct pm_location *location = namer->names[site].location;
	bool has_start = location->name && location->binary->kind != PM_OBJECT_JIT;

	return has_start ? namer->sites[site]->frame.site.offset - location->offset : 0;
}

static struct pm_bytes symbol_key(const void *context, size_t site, struct pm_key_room *room)
{
	const struct namer *namer = context;
	const struct pm_location *location = namer->names[site].location;

	return PM_KEY(room, (uintptr_t)location->binary, (uintptr_t)location->name,
		      start_of_symbol(namer, site));
}

static struct pm_error *add_symbol(const struct namer *namer, size_t site, struct symbol *symbol)
{
	const struct pm_location *location = namer->names[site].location;
	struct pm_profile_builder *builder = namer->builder;
	uint32_t module;

	PM_TRY(pm_profile_builder_module(builder, location->binary, &module));
	*symbol = (struct symbol){{location->name, location->linkage_name, module, false},
				  .start = start_of_symbol(namer, site)};
	return identify(builder, symbol);
}

static const struct symbol *symbol_of(const struct namer *namer, size_t site)
{
	return &namer->symbols[namer->distinct_symbols.classes[site]];
}

/* One address can be two symbols: in a kernel that was booted twice, or in JIT code. */
static struct pm_error *make_keys(void *context, struct pm_part part)
{
	const struct namer *namer = context;
	const struct pm_profile_builder *builder = namer->builder;

	for (size_t i = part.start; i < part.end; i++) {
		const struct pm_frame *frame = &namer->sites[i]->frame;
		const struct symbol *symbol = symbol_of(namer, i);
		bool is_jit = builder->profile.modules.items[symbol->function.module].kind ==
			      PM_OBJECT_JIT;

		builder->location_keys.items[namer->old_count + i] = (struct pm_location_key){
			is_jit ? frame->address : frame->site.offset, symbol->identity->index,
			frame->cpumode << 1 | frame->site.is_return};
	}
	return NULL;
}

static struct pm_bytes location_key(const void *keys, size_t item,
				    PM_UNUSED struct pm_key_room *room)
{
	return PM_BYTES_OF_VALUE(((const struct pm_location_key *)keys)[item]);
}

static struct pm_error *add_frames(struct pm_profile_builder *builder,
				   const struct pm_source *source, uint32_t symbol,
				   struct pm_profile_location *location)
{
	size_t known = source ? source->count : 0;
	bool inlines = builder->profile.details & PM_PROFILE_INLINES;

	location->frame_count = inlines && known ? known : 1;
	location->frames =
		pm_arena_alloc(&builder->frames, location->frame_count * sizeof(*location->frames));
	PM_TRY_ALLOC(location->frames);
	for (size_t i = 0; i < location->frame_count; i++) {
		struct pm_profile_frame *frame = &location->frames[i];

		*frame = (struct pm_profile_frame){.function = symbol};
		if (i + 1 < location->frame_count) {
			struct symbol callee = {.function = {source->frames[i].function,
							     source->frames[i].linkage_name,
							     location->module, true}};

			PM_TRY(identify(builder, &callee));
			PM_TRY(list_function(builder, &callee));
			frame->function = index_of(&callee);
		}
		if (known && builder->profile.details & PM_PROFILE_LINES) {
			frame->line = source->frames[i].line;
			PM_TRY(keep_symbol_name(builder, source->frames[i].file, &frame->file));
		}
	}
	return NULL;
}

static struct pm_error *add_location(const struct namer *namer, size_t site)
{
	struct pm_profile_builder *builder = namer->builder;
	const struct pm_tally_site *tallied = namer->sites[site];
	const struct symbol *symbol = symbol_of(namer, site);
	struct pm_location_key key = builder->location_keys.items[namer->old_count + site];
	struct pm_profile_location location = {
		.address = tallied->frame.address,
		.offset = key.offset,
		.map = tallied->map,
		.module = symbol->function.module,
		.cpumode = tallied->frame.cpumode,
		.is_return = tallied->frame.site.is_return,
	};

	/* Only a location's first sample counts: the later ones that a tally notes are chance. */
	builder->profile.modules.items[location.module].is_executable |= tallied->is_in_executable;
	PM_TRY(list_function(builder, symbol));
	PM_TRY(add_frames(builder, namer->names[site].source, index_of(symbol), &location));
	builder->location_keys.items[builder->location_keys.count++] = key;
	builder->profile.locations.items[builder->profile.locations.count++] = location;
	return NULL;
}

static struct pm_error *find_symbols(struct namer *namer, size_t count)
{
	struct pm_pool *pool = namer->builder->profile.pool;
	struct pm_distinct *distinct = &namer->distinct_symbols;

	PM_TRY_ALLOC(namer->names = calloc(count + 1, sizeof(*namer->names)));
	PM_TRY(pm_parallel_for(pool, count, SITES_IN_PART, name_sites, namer));
	PM_TRY(pm_distinct_find(pool, count, symbol_key, namer, distinct));
	PM_TRY_ALLOC(namer->symbols = calloc(distinct->count + 1, sizeof(*namer->symbols)));
	for (size_t i = 0; i < distinct->count; i++)
		PM_TRY(add_symbol(namer, distinct->firsts[i], &namer->symbols[i]));
	return NULL;
}

struct pm_error *pm_profile_builder_locations(struct pm_profile_builder *builder,
					      const struct pm_tally_site *const *sites,
					      size_t count, uint32_t *indexes)
{
	struct pm_profile *profile = &builder->profile;
	size_t old_count = profile->locations.count;
	PM_AUTO(free_namer) struct namer namer = {builder, sites, .old_count = old_count};
	struct pm_distinct *distinct = &namer.distinct_locations;

	PM_TRY(find_symbols(&namer, count));
	PM_TRY_ALLOC(pm_vector_reserve(&builder->location_keys, old_count + count));
	PM_TRY(pm_parallel_for(profile->pool, count, PM_LIGHT_PART, make_keys, &namer));
	PM_TRY(pm_distinct_find(profile->pool, old_count + count, location_key,
				builder->location_keys.items, distinct));
	PM_TRY_ALLOC(pm_vector_reserve(&profile->locations, distinct->count));
	for (size_t i = old_count; i < distinct->count; i++)
		PM_TRY(add_location(&namer, distinct->firsts[i] - old_count));
	memcpy(indexes, distinct->classes + old_count, count * sizeof(*indexes));
	return NULL;
}
