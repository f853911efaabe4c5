#include "symbols/build_id.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>

#include "base/number.h"
#include "base/output.h"
#include "symbols/elf_file.h"
#include "symbols/host.h"
#include "symbols/kallsyms.h"
#include "symbols/mapping.h"

static bool take_id(struct pm_error *error, struct pm_elf *elf, struct pm_build_id *id)
{
	*id = error ? (struct pm_build_id){0} : elf->build_id;
	pm_error_free(error);
	pm_elf_close(elf);
	return id->size;
}

bool pm_build_id_of_file(const char *path, struct pm_build_id *id)
{
	struct pm_elf *elf = NULL;
	struct pm_error *error = pm_elf_open(path, &elf);

	return take_id(error, elf, id);
}

static bool id_of_vdso(struct pm_build_id *id)
{
	struct pm_elf *elf = NULL;
	struct pm_error *error = pm_elf_from_bytes("[vdso]", pm_host_vdso(), &elf);

	return take_id(error, elf, id);
}

static bool id_in_notes_file(const char *path, struct pm_build_id *id)
{
	PM_AUTO(pm_buffer_free) struct pm_buffer notes = {0};

	pm_error_free(pm_file_read_whole(path, PM_MIB, &notes));
	return pm_notes_build_id(pm_buffer_view(&notes), false, 4, id);
}

bool pm_build_id_of_running_kernel(struct pm_build_id *id)
{
	return id_in_notes_file("/sys/kernel/notes", id);
}

static bool id_of_loaded_module(const struct pm_object *object, struct pm_build_id *id)
{
	PM_AUTO(pm_buffer_free) struct pm_buffer path = {0};

	pm_buffer_text(&path, "/sys/module/");
	for (const char *at = object->short_name; *at; at++)
		if (!strchr("[]/.", *at))
			pm_buffer_char(&path, *at == '-' ? '_' : *at);
	pm_buffer_text(&path, "/notes/.note.gnu.build-id");
	return id_in_notes_file(pm_buffer_string(&path), id);
}

/* Where the object's file is seen from here: in its process's root, or else at its path. */
static const char *host_path(const struct pm_object *object, char in_root[PATH_MAX])
{
	if (object->path[0] != '/')
		return NULL;

	enum pm_file_identity identity = pm_host_file_identity(object->path, object);

	if (identity != PM_FILE_IS_MAPPED_ONE &&
	    snprintf(in_root, PATH_MAX, "/proc/%d/root%s", object->pid, object->path) < PATH_MAX &&
	    pm_host_file_identity(in_root, object) == PM_FILE_IS_MAPPED_ONE)
		return in_root;
	return identity == PM_FILE_IS_ANOTHER ? NULL : object->path;
}

static bool id_of_object_file(const struct pm_object *object, const char *symfs,
			      struct pm_build_id *id)
{
	char room[PATH_MAX];

	if (symfs)
		return snprintf(room, sizeof(room), "%s/%s", symfs, object->path) < PATH_MAX &&
		       pm_build_id_of_file(room, id);

	const char *path = host_path(object, room);

	return path && pm_build_id_of_file(path, id);
}

bool pm_build_id_of_object(const struct pm_object *object, const char *symfs,
			   struct pm_build_id *id)
{
	switch (object->kind) {
	case PM_OBJECT_FILE:
		return id_of_object_file(object, symfs, id);
	case PM_OBJECT_MODULE:
		return id_of_loaded_module(object, id) || id_of_object_file(object, symfs, id);
	case PM_OBJECT_KERNEL:
		return pm_build_id_of_running_kernel(id);
	case PM_OBJECT_VDSO:
		return id_of_vdso(id);
	default:
		return false;
	}
}

char *pm_build_id_cache_default(void)
{
	const char *chosen = getenv("PERF_BUILDID_DIR");
	const char *home = getenv("HOME");
	char *path;

	if (chosen && *chosen)
		return strdup(chosen);
	return home && *home && asprintf(&path, "%s/.debug", home) >= 0 ? path : NULL;
}

void pm_buffer_build_id_path(struct pm_buffer *path, const struct pm_build_id *id)
{
	pm_buffer_hex_bytes(path, (struct pm_bytes){id->bytes, 1});
	pm_buffer_char(path, '/');
	pm_buffer_hex_bytes(path, (struct pm_bytes){id->bytes + 1, id->size ? id->size - 1 : 0});
}

static struct pm_error *make_parents(struct pm_buffer *path)
{
	pm_buffer_string(path);
	PM_TRY(pm_buffer_check(path));

	char *text = (char *)path->data;

	for (char *slash = strchr(text + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		if (mkdir(text, 0755) && errno != EEXIST)
			return pm_error_system("cannot create %s", text);
		*slash = '/';
	}
	return NULL;
}

static struct pm_error *store_bytes(const char *path, struct pm_bytes bytes)
{
	PM_AUTO(pm_output_destroyp) struct pm_output *output = NULL;

	PM_TRY(pm_output_open(path, PM_EXISTING_REPLACE, &output));
	PM_TRY(pm_file_write(output->fd, path, bytes.data, bytes.size));
	return pm_output_commit(output);
}

static struct pm_error *store_kallsyms(const char *path)
{
	PM_AUTO(pm_buffer_free) struct pm_buffer text = {0};

	PM_TRY(pm_file_read_whole("/proc/kallsyms", PM_KALLSYMS_SIZE_LIMIT, &text));
	return store_bytes(path, pm_buffer_view(&text));
}

static struct pm_error *store_file(const char *path, const char *source)
{
	PM_AUTO(pm_mapping_close) struct pm_bytes bytes = {0};

	if (linkat(AT_FDCWD, source, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0 || errno == EEXIST)
		return NULL;
	PM_TRY(pm_mapping_open(source, &bytes));
	return store_bytes(path, bytes);
}

/* The entry is CACHE/PATH/ID/FILE, and CACHE/.build-id/XX/REST links to its directory. */
static struct pm_error *add_entry(const char *cache, const struct pm_object *object,
				  const struct pm_build_id *id, const char *file,
				  const char *source)
{
	PM_AUTO(pm_buffer_free) struct pm_buffer target = {0};
	PM_AUTO(pm_buffer_free) struct pm_buffer path = {0};

	pm_buffer_printf(&target, "../../%s/", object->path + (object->path[0] == '/'));
	pm_buffer_hex_bytes(&target, (struct pm_bytes){id->bytes, id->size});
	PM_TRY(pm_buffer_check(&target));
	pm_buffer_printf(&path, "%s/%s/%s", cache, pm_buffer_string(&target) + strlen("../../"),
			 file);
	PM_TRY(make_parents(&path));
	if (source)
		PM_TRY(store_file(pm_buffer_string(&path), source));
	else if (object->kind == PM_OBJECT_KERNEL)
		PM_TRY(store_kallsyms(pm_buffer_string(&path)));
	else
		PM_TRY(store_bytes(pm_buffer_string(&path), pm_host_vdso()));

	path.size = 0;
	pm_buffer_printf(&path, "%s/.build-id/", cache);
	pm_buffer_build_id_path(&path, id);
	PM_TRY(make_parents(&path));
	unlink(pm_buffer_string(&path)); /* one whose entry is gone */
	if (symlink(pm_buffer_string(&target), pm_buffer_string(&path)) && errno != EEXIST)
		return pm_error_system("cannot create %s", pm_buffer_string(&path));
	return NULL;
}

static bool is_cached(const char *cache, const struct pm_build_id *id, const char *file)
{
	PM_AUTO(pm_buffer_free) struct pm_buffer path = {0};

	pm_buffer_printf(&path, "%s/.build-id/", cache);
	pm_buffer_build_id_path(&path, id);
	pm_buffer_printf(&path, "/%s", file);
	return access(pm_buffer_string(&path), F_OK) == 0;
}

struct pm_error *pm_build_id_cache_add(const char *cache, const struct pm_object *object,
				       const struct pm_build_id *id)
{
	const char *file = object->kind == PM_OBJECT_KERNEL ? "kallsyms"
			   : object->kind == PM_OBJECT_VDSO ? "vdso"
							    : "elf";
	bool has_file = object->kind == PM_OBJECT_FILE || object->kind == PM_OBJECT_MODULE;
	char room[PATH_MAX];
	struct pm_build_id actual;

	/* The path comes from a recording, and must not lead out of the cache. */
	if (!id->size || strstr(object->path, "/..") || strchr("/[", object->path[0]) == NULL ||
	    is_cached(cache, id, file))
		return NULL;

	const char *source = has_file ? host_path(object, room) : NULL;
	bool is_found = has_file ? source && pm_build_id_of_file(source, &actual)
				 : pm_build_id_of_object(object, NULL, &actual);

	if (!is_found || !pm_build_id_equal(id, &actual))
		return NULL;
	return add_entry(cache, object, &actual, file, source);
}
