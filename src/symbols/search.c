#include "symbols/search.h"

#include <libdeflate.h>
#include <stdarg.h>
#include <stdio.h>

#include "symbols/build_id.h"
#include "symbols/debuginfod.h"
#include "symbols/elf_section.h"
#include "symbols/host.h"

#define DEBUG_ROOT "/usr/lib/debug"

static void take_path(struct pm_paths *paths, char *path)
{
	if (path && !pm_vector_push(&paths->all, path))
		free(path);
}

PM_PRINTF(2) static void add_path(struct pm_paths *paths, const char *format, ...)
{
	va_list arguments;
	char *path;

	va_start(arguments, format);
	if (vasprintf(&path, format, arguments) >= 0)
		take_path(paths, path);
	va_end(arguments);
}

static void add_id_path(struct pm_paths *paths, const char *root, const char *directory,
			const struct pm_build_id *id, const char *suffix)
{
	PM_AUTO(pm_buffer_free) struct pm_buffer name = {0};

	if (!id->size)
		return;
	pm_buffer_build_id_path(&name, id);
	add_path(paths, "%s%s/.build-id/%s%s", root, directory, pm_buffer_string(&name), suffix);
}

void pm_paths_free(struct pm_paths *paths)
{
	pm_vector_each(path, &paths->all)
		free(*path);
	pm_vector_free(&paths->all);
}

/* Whether this machine's own files may stand for the object. */
static bool may_use_host(const struct pm_search *search)
{
	bool is_from_elsewhere = search->provenance->is_archive || search->object.guest;

	return !search->provenance->options->symfs &&
	       (!is_from_elsewhere || search->object.build_id.size);
}

/* The trees that may hold the recorded machine's files. That of this machine is "". */
static struct pm_paths list_roots(const struct pm_search *search)
{
	const struct pm_provenance *provenance = search->provenance;
	struct pm_paths roots = {0};

	if (provenance->is_archive)
		add_path(&roots, "%s/symfs", provenance->directory);
	if (provenance->options->symfs)
		add_path(&roots, "%s", provenance->options->symfs);
	if (may_use_host(search))
		add_path(&roots, "%s", "");
	return roots;
}

/* Old recordings pad a short id with zeros, so the lengths that linkers make are tried too. */
static void add_cached(const struct pm_search *search, struct pm_paths *paths,
		       struct pm_build_id id, const char *file)
{
	static const uint8_t sizes[] = {PM_BUILD_ID_SIZE_LIMIT, 16, 8};
	static const uint8_t zeros[PM_BUILD_ID_SIZE_LIMIT];
	PM_AUTO(pm_paths_free) struct pm_paths roots = list_roots(search);
	const char *cache = search->provenance->options->build_id_cache;

	for (size_t i = 0; i < PM_COUNT_OF(sizes); i++) {
		if (i && (id.size <= sizes[i] ||
			  memcmp(id.bytes + sizes[i], zeros, id.size - sizes[i]) != 0))
			continue;
		id.size = PM_MIN(id.size, sizes[i]);
		pm_vector_each(root, &roots.all) {
			if (**root) {
				add_id_path(paths, *root, "", &id, file);
				add_id_path(paths, *root, "/.debug", &id, file);
			}
		}
		if (cache)
			add_id_path(paths, cache, "", &id, file);
	}
}

static void add_vmlinux(const struct pm_search *search, struct pm_paths *paths, const char *root)
{
	const char *release = search->provenance->release;

	/* Without an id to check, only a file that the user has put aside is trusted. */
	if (!search->object.build_id.size && !*root)
		return;
	add_path(paths, "%s/vmlinux", *root ? root : ".");
	add_path(paths, "%s/boot/vmlinux", root);
	add_path(paths, "%s/boot/vmlinux-%s", root, release);
	add_path(paths, "%s" DEBUG_ROOT "/boot/vmlinux-%s", root, release);
	add_path(paths, "%s/lib/modules/%s/build/vmlinux", root, release);
	add_path(paths, "%s" DEBUG_ROOT "/lib/modules/%s/vmlinux", root, release);
}

/* The file at its path, as this process sees it and as the recorded one did. */
static void add_on_host(struct pm_search *search, struct pm_paths *paths)
{
	const struct pm_object *object = &search->object;
	bool can_tell = !object->build_id.size && search->provenance->is_from_this_host;
	enum pm_file_identity identity =
		can_tell ? pm_host_file_identity(object->path, object) : PM_FILE_UNKNOWN;

	if (object->build_id.size)
		add_path(paths, "%s", object->path);
	if (search->provenance->is_from_this_host && identity != PM_FILE_IS_MAPPED_ONE) {
		size_t count = paths->all.count;

		add_path(paths, "/proc/%d/root%s", object->pid, object->path);
		if (can_tell && paths->all.count > count &&
		    pm_host_file_identity(paths->all.items[count], object) != PM_FILE_IS_MAPPED_ONE)
			free(paths->all.items[--paths->all.count]);
	}
	if (identity == PM_FILE_IS_ANOTHER)
		search->has_mismatch = true;
	else if (!object->build_id.size)
		add_path(paths, "%s", object->path);
}

static void add_own_files(struct pm_search *search, struct pm_paths *paths)
{
	PM_AUTO(pm_paths_free) struct pm_paths roots = list_roots(search);
	const struct pm_object *object = &search->object;
	const char *vmlinux = search->provenance->options->vmlinux;

	if (object->kind == PM_OBJECT_KERNEL && vmlinux && !object->guest) {
		add_path(paths, "%s", vmlinux);
		return;
	}
	pm_vector_each(root, &roots.all) {
		if (object->kind == PM_OBJECT_KERNEL)
			add_vmlinux(search, paths, *root);
		else if (**root)
			add_path(paths, "%s%s%s", *root, object->path[0] == '/' ? "" : "/",
				 object->path);
		else if (object->path[0] == '/')
			add_on_host(search, paths);
	}
	add_cached(search, paths, object->build_id,
		   object->kind == PM_OBJECT_VDSO ? "/vdso" : "/elf");
}

static void add_debug_files_by_id(const struct pm_search *search, struct pm_paths *paths,
				  const struct pm_build_id *id)
{
	PM_AUTO(pm_paths_free) struct pm_paths roots = list_roots(search);

	pm_vector_each(root, &roots.all)
		add_id_path(paths, *root, DEBUG_ROOT, id, ".debug");
	add_cached(search, paths, *id, "/debug");
}

static void add_debug_files_by_name(const struct pm_search *search, struct pm_paths *paths,
				    const char *link)
{
	PM_AUTO(pm_paths_free) struct pm_paths roots = list_roots(search);
	const char *path = search->object.path;

	if (path[0] != '/')
		return;

	int directory = strrchr(path, '/') - path;

	if (may_use_host(search) && search->provenance->is_from_this_host)
		add_path(&roots, "/proc/%d/root", search->object.pid);
	pm_vector_each(root, &roots.all) {
		if (*link) {
			add_path(paths, "%s%.*s/%s", *root, directory, path, link);
			add_path(paths, "%s%.*s/.debug/%s", *root, directory, path, link);
			add_path(paths, "%s" DEBUG_ROOT "%.*s/%s", *root, directory, path, link);
		}
		add_path(paths, "%s" DEBUG_ROOT "%s.debug", *root, path);
		add_path(paths, "%s" DEBUG_ROOT "%s", *root, path);
	}
}

/* Picks the best of the files that it is offered. */
struct choice {
	const struct pm_build_id *id; /* if it is known, a file must have it */
	const uint32_t *checksum;     /* else a file must have this, unless it is NULL */
	enum pm_family family;	      /* and be able to run on this, if it is stated */
	bool (*is_ideal)(const struct pm_elf *elf);
	bool (*is_usable)(const struct pm_elf *elf); /* NULL: any is */
	struct pm_elf *best;
	bool is_settled;
	bool has_mismatch;
};

static bool is_right_build(const struct choice *choice, const struct pm_elf *elf)
{
	if (choice->id->size)
		return elf->build_id.size && pm_build_id_equal(choice->id, &elf->build_id);
	if (choice->family != PM_FAMILY_UNSTATED &&
	    pm_family_of_machine(elf->machine) != choice->family &&
	    !(choice->family == PM_FAMILY_AARCH64 && elf->machine == EM_ARM))
		return false;
	return !choice->checksum ||
	       *choice->checksum == libdeflate_crc32(0, elf->image.data, elf->image.size);
}

static void offer(struct choice *choice, struct pm_elf *elf)
{
	if (elf && !is_right_build(choice, elf)) {
		choice->has_mismatch = true;
	} else if (elf) {
		choice->is_settled = !choice->is_ideal || choice->is_ideal(elf);
		if (choice->is_settled ||
		    (!choice->best && (!choice->is_usable || choice->is_usable(elf))))
			PM_SWAP(choice->best, elf);
	}
	pm_elf_close(elf);
}

static void offer_path(struct choice *choice, const char *path)
{
	struct pm_elf *elf = NULL;

	if (path && !choice->is_settled)
		pm_error_free(pm_elf_open(path, &elf));
	offer(choice, elf);
}

/* Uses the paths up. */
static void offer_paths(struct choice *choice, struct pm_paths *paths)
{
	pm_vector_each(path, &paths->all)
		offer_path(choice, *path);
	pm_paths_free(paths);
}

static void offer_download(struct choice *choice, const struct pm_search *search,
			   enum pm_debuginfod_file file)
{
	if (choice->is_settled || !choice->id->size || !search->provenance->options->debuginfod)
		return;

	PM_AUTO_FREE char *path = pm_debuginfod_fetch(file, choice->id);

	offer_path(choice, path);
}

static bool is_from_this_kernel(const struct pm_search *search)
{
	return search->provenance->is_from_this_host && search->provenance->is_from_this_release &&
	       !search->object.guest;
}

static void offer_own_vdso(struct choice *choice, const struct pm_search *search)
{
	bool is_64_bit = search->start > UINT32_MAX;
	struct pm_elf *elf = NULL;
	bool had_mismatch = choice->has_mismatch;

	if (choice->best || (!choice->id->size &&
			     !(is_from_this_kernel(search) && is_64_bit == (sizeof(long) == 8))))
		return;
	pm_error_free(pm_elf_from_bytes("[vdso]", pm_host_vdso(), &elf));
	offer(choice, elf);
	choice->has_mismatch = had_mismatch;
}

static bool has_code(const struct pm_elf *elf)
{
	return !elf->lacks_code;
}

struct pm_elf *pm_search_elf(struct pm_search *search)
{
	struct choice choice = {.id = &search->object.build_id,
				.family = search->provenance->family};
	struct pm_paths paths = {0};

	/* Only an id can tell that a later file is the same build as an earlier one. */
	choice.is_ideal = choice.id->size ? has_code : NULL;
	add_own_files(search, &paths);
	offer_paths(&choice, &paths);
	if (search->object.kind == PM_OBJECT_VDSO)
		offer_own_vdso(&choice, search);
	if (!choice.best)
		offer_download(&choice, search, PM_DEBUGINFOD_EXECUTABLE);
	if (!choice.best) {
		add_debug_files_by_id(search, &paths, choice.id);
		offer_paths(&choice, &paths);
	}
	if (!choice.best)
		offer_download(&choice, search, PM_DEBUGINFOD_DEBUG);
	search->has_mismatch |= choice.has_mismatch;
	return choice.best;
}

static bool has_symbol_table(const struct pm_elf *elf)
{
	return pm_elf_has_section(elf, ".symtab");
}

struct pm_elf *pm_search_debug(struct pm_search *search, const struct pm_elf *elf)
{
	/* A file name, padding to four bytes, and the file's checksum. */
	struct pm_bytes link = pm_elf_section_bytes(elf, ".gnu_debuglink");
	bool has_link = link.size > 4 && memchr(link.data, '\0', link.size - 4);
	uint32_t checksum = has_link ? pm_load32(link.data + link.size - 4, elf->swap) : 0;
	struct choice choice = {
		.id = &elf->build_id,
		.checksum = &checksum,
		.is_ideal = pm_elf_has_dwarf,
		.is_usable = has_symbol_table,
	};
	struct pm_paths paths = {0};

	if (pm_elf_has_dwarf(elf) || (!elf->build_id.size && !has_link))
		return NULL;
	add_debug_files_by_id(search, &paths, choice.id);
	add_debug_files_by_name(search, &paths, has_link ? (const char *)link.data : "");
	/* The cache may hold a copy from before the file was stripped. */
	if (elf->build_id.size)
		add_cached(search, &paths, elf->build_id, "/elf");
	offer_paths(&choice, &paths);
	offer_download(&choice, search, PM_DEBUGINFOD_DEBUG);
	return choice.best;
}

struct pm_elf *pm_search_debug_alt(struct pm_search *search, const struct pm_elf *debug,
				   struct pm_bytes link)
{
	PM_AUTO(pm_paths_free) struct pm_paths roots = list_roots(search);
	struct pm_cursor cursor = pm_cursor_over(link, false);
	struct pm_bytes name = pm_cursor_string(&cursor);
	struct pm_build_id id = {.size = PM_MIN(pm_cursor_left(&cursor), sizeof(id.bytes))};
	struct choice choice = {.id = &id};
	struct pm_paths paths = {0};

	if (!id.size)
		return NULL;
	memcpy(id.bytes, cursor.at, id.size);
	add_debug_files_by_id(search, &paths, &id);
	if (pm_bytes_start_with(name, "/")) {
		pm_vector_each(root, &roots.all)
			add_path(&paths, "%s%.*s", *root, PM_BYTES_FORMAT(name));
	} else {
		PM_AUTO_FREE char *path = realpath(debug->path, NULL);

		if (path)
			add_path(&paths, "%.*s/%.*s", (int)(strrchr(path, '/') - path), path,
				 PM_BYTES_FORMAT(name));
	}
	offer_paths(&choice, &paths);
	offer_download(&choice, search, PM_DEBUGINFOD_DEBUG);
	return choice.best;
}

struct pm_elf *pm_search_kcore(const struct pm_search *search)
{
	struct choice choice = {.id = &(struct pm_build_id){0}};
	struct pm_paths paths = {0};

	if (search->provenance->directory)
		add_path(&paths, "%s/kcore_dir/kcore", search->provenance->directory);
	offer_paths(&choice, &paths);
	return choice.best;
}

char *pm_search_jit_file(const struct pm_search *search)
{
	PM_AUTO(pm_paths_free) struct pm_paths roots = list_roots(search);
	PM_AUTO(pm_paths_free) struct pm_paths paths = {0};
	const struct pm_object *object = &search->object;
	struct stat status;

	pm_vector_each(root, &roots.all)
		if (**root)
			add_path(&paths, "%s%s", *root, object->path);
	if (!search->provenance->is_archive && !object->guest) {
		/* A process in a container writes the file in its own /tmp, under its own pid. */
		if (search->provenance->is_from_this_host && object->kind == PM_OBJECT_JIT)
			add_path(&paths, "/proc/%d/root/tmp/perf-%d.map", object->pid,
				 pm_host_inner_pid(object->pid));
		else if (search->provenance->is_from_this_host)
			add_path(&paths, "/proc/%d/root%s", object->pid, object->path);
		add_path(&paths, "%s", object->path);
	}
	pm_vector_each(path, &paths.all)
		if (stat(*path, &status) == 0 && S_ISREG(status.st_mode))
			return PM_TAKE(*path);
	return NULL;
}

void pm_search_own_kallsyms(const struct pm_search *search, struct pm_paths *paths)
{
	const struct pm_provenance *provenance = search->provenance;

	if (search->object.guest)
		return;
	if (provenance->options->kallsyms) {
		add_path(paths, "%s", provenance->options->kallsyms);
		return;
	}
	if (provenance->options->vmlinux && search->object.kind == PM_OBJECT_KERNEL)
		return;
	if (provenance->directory) {
		add_path(paths, "%s/symfs/proc/kallsyms", provenance->directory);
		add_path(paths, "%s/kcore_dir/kallsyms", provenance->directory);
	}
	if (provenance->options->symfs && strcmp(provenance->options->symfs, "/") != 0)
		add_path(paths, "%s/proc/kallsyms", provenance->options->symfs);
}

/* That of the object itself or, for a module, of the kernel that loaded it. Size 0 is unknown. */
static struct pm_build_id id_of_kernel(const struct pm_search *search)
{
	const struct pm_object *object = &search->object;
	bool is_kernel = object->kind == PM_OBJECT_KERNEL;
	struct pm_build_id id = is_kernel ? object->build_id : search->provenance->kernel_id;

	if (object->guest && !is_kernel)
		return (struct pm_build_id){0};
	/* Pipes and compressed files lack ids. Only an anchor makes another boot's copy fit. */
	if (!id.size && is_from_this_kernel(search) && (!is_kernel || object->anchor_address))
		pm_build_id_of_running_kernel(&id);
	return id;
}

void pm_search_host_kallsyms(const struct pm_search *search, struct pm_paths *paths)
{
	const struct pm_object *object = &search->object;
	bool is_running = is_from_this_kernel(search);
	struct pm_build_id running;

	/* The cache's copy is read many times faster than the kernel prints its own. */
	add_cached(search, paths, id_of_kernel(search), "/kallsyms");
	if (object->build_id.size)
		is_running = pm_build_id_of_object(object, NULL, &running) &&
			     pm_build_id_equal(&running, &object->build_id) &&
			     (object->kind == PM_OBJECT_KERNEL || is_running);
	if (is_running)
		add_path(paths, "/proc/kallsyms");
}
