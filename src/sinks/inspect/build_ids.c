/* Lists files with their build ids. */
#include "base/intern.h"
#include "format/sample.h"
#include "sinks/inspect/listing.h"

struct listed_file {
	struct pm_bytes path;
	const struct pm_build_id *id;
};

typedef PM_VECTOR(struct listed_file) file_list;

static int compare_bytes(struct pm_bytes a, struct pm_bytes b)
{
	int order = a.size && b.size ? memcmp(a.data, b.data, PM_MIN(a.size, b.size)) : 0;

	return order ? order : PM_COMPARE(a.size, b.size);
}

static struct pm_bytes id_bytes(const struct listed_file *file)
{
	return (struct pm_bytes){file->id->bytes, file->id->size};
}

/* By path, and then with the known ids first. */
static int compare_files(const void *left, const void *right)
{
	const struct listed_file *a = left, *b = right;
	int order = compare_bytes(a->path, b->path);

	return order ? order : compare_bytes(id_bytes(b), id_bytes(a));
}

static bool repeats(const struct listed_file *file, const struct listed_file *earlier)
{
	return pm_bytes_equal(file->path, earlier->path) &&
	       (!file->id->size || pm_build_id_equal(file->id, earlier->id));
}

static struct pm_error *put_files(file_list *files, bool as_json, struct pm_buffer *out)
{
	struct pm_json json = {.out = out};

	pm_vector_sort(files, compare_files);
	if (as_json) {
		pm_json_open(&json, NULL, '{');
		pm_json_open(&json, "files", '[');
	}
	pm_vector_each(file, files) {
		if (file > files->items && repeats(file, file - 1))
			continue;
		if (as_json) {
			pm_json_break(&json);
			pm_json_open(&json, NULL, '{');
			pm_json_hex_bytes(&json, "build_id", id_bytes(file));
			pm_json_bytes(&json, "path", file->path);
			pm_json_close(&json, "}");
		} else {
			pm_buffer_hex_bytes(out, id_bytes(file));
			pm_buffer_fill(out, ' ', 2 * (PM_BUILD_ID_SIZE_LIMIT - file->id->size) + 1);
			pm_buffer_escaped(out, file->path);
			pm_buffer_char(out, '\n');
		}
	}
	if (as_json)
		pm_json_close(&json, "]}\n");
	return pm_buffer_check(out);
}

static void free_files(file_list *files)
{
	pm_vector_free(files);
}

struct pm_error *pm_file_ids_text(const struct pm_header *header, bool json, struct pm_buffer *out)
{
	PM_AUTO(free_files) file_list files = {0};

	pm_vector_each(file, &header->file_ids)
		PM_TRY_ALLOC(
			pm_vector_push(&files, (struct listed_file){file->path, &file->build_id}));
	return put_files(&files, json, out);
}

struct hit_files {
	struct pm_listing listing;
	PM_VECTOR(bool) is_hit; /* by object */
};

#define HIT_FILES_OF(pointer) PM_CONTAINER_OF(pointer, struct hit_files, listing.sink)

/* `map` is that of the address before, which is most often this one's too. */
static const struct pm_map *mark(bool *is_hit, const struct pm_address_space *space,
				 const struct pm_map *map, uint64_t address)
{
	if (map && address >= map->start && address < map->end)
		return map;
	map = pm_address_space_find(space, address);
	if (map)
		is_hit[map->object->index] = true;
	return map;
}

static void mark_sample(bool *is_hit, const struct pm_sample *sample,
			const struct pm_context *context)
{
	enum pm_cpumode mode = sample->misc & PM_MISC_CPUMODE;
	bool in_kernel = mode == PM_CPUMODE_KERNEL || mode == PM_CPUMODE_GUEST_KERNEL;
	const struct pm_address_space *space = in_kernel ? context->kernel : context->user;
	const struct pm_map *map = mark(is_hit, space, NULL, sample->ip);

	for (size_t i = 0; i < sample->callchain.count; i++) {
		uint64_t entry = pm_word_at(sample->callchain, i);

		if (entry < PM_CHAIN_MARKER_FIRST) {
			map = mark(is_hit, space, map, entry);
		} else {
			in_kernel = entry == PM_CHAIN_KERNEL || entry == PM_CHAIN_GUEST_KERNEL;
			space = in_kernel ? context->kernel : context->user;
			map = NULL;
		}
	}
}

static struct pm_error *observe(struct pm_sink *sink, const struct pm_batch *batch,
				unsigned slot PM_UNUSED)
{
	struct hit_files *hits = HIT_FILES_OF(sink);

	while (hits->is_hit.count < pm_system_object_count(hits->listing.run->system))
		PM_TRY_ALLOC(pm_vector_push(&hits->is_hit, false));
	for (size_t i = 0; i < batch->records.count; i++) {
		struct pm_sample sample;

		if (batch->records.items[i].type != PM_RECORD_SAMPLE)
			continue;
		PM_TRY(pm_sample_decode(&batch->records.items[i], &sample));
		mark_sample(hits->is_hit.items, &sample, batch->contexts[i]);
	}
	return NULL;
}

/* In a stream, an id comes after the file's map. */
static struct pm_error *add_late_ids(file_list *files, const struct pm_header *header)
{
	PM_AUTO(pm_interner_free) struct pm_interner without_id = {0};

	pm_vector_each(file, files)
		PM_TRY_ALLOC(file->id->size || pm_intern(&without_id, file->path));
	pm_vector_each(file, &header->file_ids)
		if (pm_interner_find(&without_id, file->path))
			PM_TRY_ALLOC(pm_vector_push(
				files, (struct listed_file){file->path, &file->build_id}));
	return NULL;
}

static struct pm_error *end(struct pm_sink *sink)
{
	struct hit_files *hits = HIT_FILES_OF(sink);
	struct pm_listing *listing = &hits->listing;
	PM_AUTO(free_files) file_list files = {0};
	/* A hardware trace, which is not decoded here, can have been in any file. */
	bool has_trace = pm_reader_facts(listing->run->reader)->aux_buffers.count;

	for (size_t i = 0; i < hits->is_hit.count; i++) {
		const struct pm_object *object = pm_system_object(listing->run->system, i);
		struct listed_file file = {pm_bytes_of(object->path), &object->build_id};

		if (hits->is_hit.items[i] || (has_trace && object->build_id.size))
			PM_TRY_ALLOC(pm_vector_push(&files, file));
	}
	PM_TRY(add_late_ids(&files, listing->run->header));
	PM_TRY(put_files(&files, listing->json, &listing->text));
	return pm_listing_flush(listing);
}

static void destroy(struct pm_sink *sink)
{
	struct hit_files *hits = HIT_FILES_OF(sink);

	pm_buffer_free(&hits->listing.text);
	pm_vector_free(&hits->is_hit);
	free(hits);
}

struct pm_error *pm_hit_files_plan(struct pm_plan *plan, struct pm_output *output, bool json)
{
	static const struct pm_sink_ops ops = {
		.begin = pm_listing_begin, .observe = observe, .end = end, .destroy = destroy};
	struct hit_files *hits = calloc(1, sizeof(*hits));

	PM_TRY_ALLOC(hits);
	hits->listing = (struct pm_listing){
		.sink = {.ops = &ops,
			 .needs = PM_NEED_SAMPLES | PM_NEED_WHOLE_CHAINS | PM_NEED_MAPS},
		.output = output,
		.json = json,
	};
	return pm_plan_add_sink(plan, &hits->listing.sink);
}
