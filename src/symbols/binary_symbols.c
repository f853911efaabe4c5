/* Decides where each kind of binary gets its symbols. Loaders give false when memory runs out. */
#include "base/locked.h"
#include "symbols/mapping.h"
#include "symbols/perf_map.h"
#include "symbols/private.h"

uint64_t pm_kernel_shift(const struct pm_object *kernel, const struct pm_binary_symbols *symbols)
{
	const char *anchor = kernel->anchor_address ? kernel->anchor_name : NULL;
	uint64_t address = kernel->anchor_address;

	if (anchor && symbols->kallsyms)
		pm_kallsyms_address_of(symbols->kallsyms, anchor, &address);
	else if (anchor)
		pm_symbol_table_address_of(symbols->table, anchor, &address);
	return address - kernel->anchor_address;
}

static bool load_from_image(struct pm_loaded_binary *binary, struct pm_binary_symbols *loaded)
{
	struct pm_image *image = pm_binary_image(binary);
	const struct pm_image_symbols *symbols = image ? pm_image_symbols(image) : NULL;

	if (!symbols)
		return !image;
	/* A kernel or module that is stripped leaves the job to kallsyms. */
	if (!pm_binary_has_offsets(&binary->binary) && !symbols->defined.symbols.count)
		return true;
	*loaded = (struct pm_binary_symbols){
		.table = &symbols->defined, .stubs = &symbols->stubs, .image = image};
	if (binary->binary.kind == PM_OBJECT_KERNEL)
		loaded->shift = pm_kernel_shift(&binary->search.object, loaded);
	else if (binary->binary.kind == PM_OBJECT_MODULE)
		loaded->shift = -binary->search.start;
	return true;
}

typedef void kallsyms_search(const struct pm_search *search, struct pm_paths *paths);

static bool load_from_kallsyms(struct pm_loaded_binary *binary, kallsyms_search *search,
			       struct pm_binary_symbols *loaded)
{
	PM_AUTO(pm_paths_free) struct pm_paths paths = {0};

	search(&binary->search, &paths);
	for (size_t i = 0; i < paths.all.count && !loaded->kallsyms; i++) {
		const struct pm_kallsyms_file *file =
			pm_symbols_kallsyms(binary->symbols, paths.all.items[i]);

		if (!file)
			return false;
		if (binary->binary.kind == PM_OBJECT_KERNEL
			    ? !file->list.entries.count
			    : !pm_kallsyms_has_module(&file->list, binary->binary.short_name,
						      binary->search.start))
			continue;
		*loaded = (struct pm_binary_symbols){.kallsyms = &file->list,
						     .list_path = file->path};
		if (binary->binary.kind == PM_OBJECT_KERNEL)
			loaded->shift = pm_kernel_shift(&binary->search.object, loaded);
	}
	return true;
}

static bool load_kernel_code(struct pm_loaded_binary *binary, struct pm_binary_symbols *loaded)
{
	return load_from_kallsyms(binary, pm_search_own_kallsyms, loaded) &&
	       (pm_has_any_symbols(loaded) || load_from_image(binary, loaded)) &&
	       (pm_has_any_symbols(loaded) ||
		load_from_kallsyms(binary, pm_search_host_kallsyms, loaded));
}

static bool load_jit_file(struct pm_loaded_binary *binary)
{
	PM_AUTO_FREE char *path = pm_search_jit_file(&binary->search);
	PM_AUTO(pm_mapping_close) struct pm_bytes bytes = {0};

	if (!path)
		return true;
	pm_error_free(pm_mapping_open(path, &bytes));
	binary->loaded.table = &binary->own_table;
	binary->loaded.list_path = pm_arena_copy(&binary->arena, pm_bytes_of(path));
	return binary->loaded.list_path &&
	       (binary->is_jitdump ? pm_jitdump_parse(bytes, &binary->jitdump)
				   : pm_perf_map_parse(bytes, &binary->own_table));
}

static bool load_ksymbol(struct pm_loaded_binary *binary)
{
	binary->loaded.table = &binary->own_table;
	return pm_symbol_table_add(&binary->own_table, binary->search.start, UINT64_MAX,
				   (struct pm_symbol){.name = binary->binary.path}) &&
	       pm_symbol_table_finish(&binary->own_table);
}

static void load(struct pm_loaded_binary *binary)
{
	enum pm_object_kind kind = binary->binary.kind;
	struct pm_binary_symbols shared = {0};
	/* What binaries share has its own locks, and is the same whichever thread asks. */
	bool is_done = kind == PM_OBJECT_KERNEL || kind == PM_OBJECT_MODULE
			       ? load_kernel_code(binary, &shared)
			       : load_from_image(binary, &shared);
	PM_LOCKED(&binary->lock);

	if (binary->has_loaded_symbols)
		return;
	binary->loaded = shared;
	if (kind == PM_OBJECT_JIT)
		is_done &= load_jit_file(binary);
	else if (kind == PM_OBJECT_KSYMBOL)
		is_done &= load_ksymbol(binary);
	binary->lacked_memory |= !is_done;
	binary->has_loaded_symbols = true;
}

const struct pm_binary_symbols *pm_binary_symbols(struct pm_loaded_binary *binary)
{
	if (!binary->has_loaded_symbols)
		load(binary);
	return binary->lacked_memory ? NULL : &binary->loaded;
}
