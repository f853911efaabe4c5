#include "base/locked.h"
#include "symbols/private.h"
#include "system/objects.h"

/* Runtimes that may not write to code map a memfd twice, and name what they run in a perf map. */
static bool is_jit_memory(const struct pm_object *object)
{
	return object->kind == PM_OBJECT_FILE && !object->build_id.size &&
	       pm_bytes_start_with(pm_bytes_of(object->path), "/memfd:");
}

static bool is_tied_to_address(enum pm_object_kind kind)
{
	return kind == PM_OBJECT_MODULE || kind == PM_OBJECT_KSYMBOL;
}

static void put_identity(const struct pm_search *search, struct pm_buffer *key)
{
	const struct pm_object *object = &search->object;
	uint64_t place = object->anchor_address;

	if (is_tied_to_address(object->kind))
		place = search->start;
	else if (object->kind == PM_OBJECT_VDSO)
		place = search->start > UINT32_MAX;
	else if (object->kind == PM_OBJECT_FILE && !object->build_id.size)
		place = object->inode;
	pm_buffer_u64(key, place, false);
	pm_buffer_u64(key, (uintptr_t)search->provenance, false);
	pm_buffer_char(key, object->kind);
	pm_buffer_char(key, object->guest);
	pm_buffer_char(key, object->build_id.size);
	pm_buffer_append(key, object->build_id.bytes, object->build_id.size);
	pm_buffer_text(key, object->path);
}

static bool copy_text(struct pm_arena *arena, const char **text)
{
	return !*text || (*text = pm_arena_copy(arena, pm_bytes_of(*text)));
}

/* NULL means no memory. */
static const char *text_with_pid(struct pm_arena *arena, const char *before, int32_t pid,
				 const char *after)
{
	PM_AUTO(pm_buffer_free) struct pm_buffer text = {0};

	pm_buffer_printf(&text, "%s%d%s", before, pid, after);
	return text.failed ? NULL : pm_arena_copy(arena, pm_buffer_view(&text));
}

/* Copies the object's strings, and tells what is shown from what is searched for. */
static bool name_binary(struct pm_loaded_binary *loaded)
{
	struct pm_object *object = &loaded->search.object;
	struct pm_binary *binary = &loaded->binary;
	struct pm_arena *arena = &loaded->arena;

	if (!copy_text(arena, &object->path) || !copy_text(arena, &object->short_name) ||
	    !copy_text(arena, &object->anchor_name))
		return false;
	binary->kind = object->kind;
	binary->path = object->path;
	binary->short_name = object->short_name;
	binary->build_id = object->build_id;
	loaded->is_jitdump = pm_object_is_jit_dump(object);
	if (!loaded->is_jitdump && !is_jit_memory(object))
		return true;

	const char *perf_map = text_with_pid(arena, "/tmp/perf-", object->pid, ".map");

	binary->kind = PM_OBJECT_JIT;
	if (loaded->is_jitdump) {
		binary->path = perf_map;
		binary->short_name = text_with_pid(arena, "[JIT] tid ", object->pid, "");
	} else {
		object->kind = PM_OBJECT_JIT;
		object->path = perf_map;
	}
	return perf_map && binary->short_name;
}

static struct pm_loaded_binary *create_binary(struct pm_symbols *symbols,
					      const struct pm_search *search)
{
	struct pm_loaded_binary *binary = calloc(1, sizeof(*binary));

	if (!binary)
		return NULL;
	pthread_mutex_init(&binary->lock, NULL);
	binary->binary.index = symbols->binaries.atoms.count;
	binary->symbols = symbols;
	binary->search = *search;
	binary->unknown.binary = &binary->binary;
	if (name_binary(binary))
		return binary;
	pm_binary_destroy(binary);
	return NULL;
}

void pm_binary_destroy(struct pm_loaded_binary *binary)
{
	pm_elf_close(binary->kcore);
	pm_symbol_table_free(&binary->own_table);
	pm_jitdump_free(&binary->jitdump);
	pm_arena_free(&binary->arena);
	pthread_mutex_destroy(&binary->lock);
	free(binary);
}

static struct pm_loaded_binary *share_binary(struct pm_symbols *symbols,
					     const struct pm_search *search)
{
	PM_AUTO(pm_buffer_free) struct pm_buffer key = {0};

	put_identity(search, &key);
	if (key.failed)
		return NULL;

	struct pm_atom *atom = pm_interner_find(&symbols->binaries, pm_buffer_view(&key));

	if (atom)
		return atom->value.pointer;

	struct pm_loaded_binary *binary = create_binary(symbols, search);

	atom = binary ? pm_intern(&symbols->binaries, pm_buffer_view(&key)) : NULL;
	if (atom)
		return atom->value.pointer = binary;
	if (binary)
		pm_binary_destroy(binary);
	return NULL;
}

const struct pm_binary *pm_binary_of_object(struct pm_symbolizer *symbolizer,
					    struct pm_object *object, uint64_t start)
{
	struct pm_loaded_binary *binary =
		atomic_load_explicit(&object->binary, memory_order_acquire);

	if (PM_LIKELY(binary &&
		      (!is_tied_to_address(object->kind) || binary->search.start == start)))
		return &binary->binary;

	PM_LOCKED(&symbolizer->symbols->lock);
	struct pm_search search = {symbolizer->provenance, *object, start, false};

	binary = share_binary(symbolizer->symbols, &search);
	atomic_store_explicit(&object->binary, binary, memory_order_release);
	return binary ? &binary->binary : NULL;
}

const struct pm_binary *pm_binary_of(struct pm_symbolizer *symbolizer, const struct pm_map *map)
{
	return pm_binary_of_object(symbolizer, map->object, map->start);
}

static bool may_have_elf(const struct pm_loaded_binary *binary)
{
	enum pm_object_kind kind = binary->binary.kind;

	return pm_binary_has_offsets(&binary->binary) || kind == PM_OBJECT_KERNEL ||
	       kind == PM_OBJECT_MODULE;
}

struct pm_image *pm_binary_image(struct pm_loaded_binary *binary)
{
	if (binary->has_sought_image)
		return binary->image;

	PM_LOCKED(&binary->lock);

	if (!binary->has_sought_image && may_have_elf(binary)) {
		struct pm_elf *elf = pm_search_elf(&binary->search);

		if (elf)
			binary->image =
				pm_symbols_share_image(binary->symbols, elf, &binary->search);
		binary->lacked_memory |= elf && !binary->image;
	}
	binary->has_sought_image = true;
	return binary->image;
}

const struct pm_elf *pm_binary_elf(const struct pm_binary *binary)
{
	struct pm_image *image = pm_binary_image(pm_loaded(binary));

	return image ? pm_image_elf(image) : NULL;
}

bool pm_binary_unwind_rule(const struct pm_binary *binary, uint64_t offset,
			   union pm_unwind_rule_room *room)
{
	struct pm_image *image = pm_binary_image(pm_loaded(binary));
	uint64_t address;

	room->rule = pm_no_unwind_rule;
	return !image || !pm_elf_address_of(pm_image_elf(image), offset, &address) ||
	       pm_image_unwind_rule(image, address, room);
}

static struct pm_bytes kcore_code(struct pm_loaded_binary *binary, uint64_t address)
{
	if (!binary->has_sought_kcore) {
		PM_LOCKED(&binary->lock);

		if (!binary->has_sought_kcore)
			binary->kcore = pm_search_kcore(&binary->search);
		binary->has_sought_kcore = true;
	}
	return binary->kcore ? pm_elf_bytes_at(binary->kcore, address) : (struct pm_bytes){0};
}

static struct pm_bytes vmlinux_code(struct pm_loaded_binary *binary, uint64_t address)
{
	struct pm_image *image = pm_binary_image(binary);

	if (!image)
		return (struct pm_bytes){0};
	if (!binary->has_placed_vmlinux) {
		const struct pm_image_symbols *symbols = pm_image_symbols(image);
		PM_LOCKED(&binary->lock);

		if (!binary->has_placed_vmlinux && symbols)
			binary->vmlinux_shift = pm_kernel_shift(
				&binary->search.object,
				&(struct pm_binary_symbols){.table = &symbols->defined});
		binary->has_placed_vmlinux = true;
	}
	return pm_elf_bytes_at(pm_image_elf(image), address + binary->vmlinux_shift);
}

static struct pm_bytes file_code(const struct pm_binary *binary, uint64_t offset)
{
	const struct pm_elf *elf = pm_binary_elf(binary);
	uint64_t address;

	return elf && pm_elf_address_of(elf, offset, &address) ? pm_elf_bytes_at(elf, address)
							       : (struct pm_bytes){0};
}

struct pm_bytes pm_binary_code(const struct pm_binary *binary, const struct pm_map *map,
			       uint64_t address)
{
	struct pm_bytes code = {0};

	if (address < map->start || address >= map->end)
		return code;
	if (pm_binary_has_offsets(binary))
		code = file_code(binary, address - map->start + map->pgoff);
	else if (binary->kind == PM_OBJECT_KERNEL || is_tied_to_address(binary->kind))
		code = kcore_code(pm_loaded(binary), address);
	if (!code.size && binary->kind == PM_OBJECT_KERNEL)
		code = vmlinux_code(pm_loaded(binary), address);
	code.size = PM_MIN(code.size, map->end - address);
	return code;
}

struct pm_binary_files pm_binary_files(const struct pm_binary *binary)
{
	const struct pm_binary_symbols *symbols = pm_binary_symbols(pm_loaded(binary));
	struct pm_binary_files files = {0};

	if (!symbols)
		return files;
	if (symbols->image)
		pm_image_files(symbols->image, &files);
	else if (binary->kind == PM_OBJECT_KERNEL || binary->kind == PM_OBJECT_MODULE)
		files.kallsyms = symbols->list_path;
	else
		files.jit = symbols->list_path;
	files.jit_place = files.jit ? pm_loaded(binary)->search.object.path : NULL;
	return files;
}
