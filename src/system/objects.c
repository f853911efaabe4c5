#include "system/objects.h"

#include <stdio.h>
#include <sys/mman.h>

/* What tells objects of one path apart. Its bytes are hashed, so it has no padding. */
struct identity {
	uint64_t inode, generation;
	uint32_t major, minor;
	struct pm_build_id build_id;
	uint8_t kind;
	bool guest;
	bool low_vdso; /* below 4 GiB, as that of a 32-bit program is */
};

static struct pm_bytes base_name(struct pm_bytes path)
{
	const uint8_t *slash = path.size ? memrchr(path.data, '/', path.size) : NULL;

	return slash ? (struct pm_bytes){slash + 1, path.data + path.size - slash - 1} : path;
}

/* The length of "ext4" in "ext4.ko" or "ext4.ko.xz"; 0 for other names. */
static size_t module_stem_length(struct pm_bytes name)
{
	static const char *const endings[] = {".ko", ".ko.gz", ".ko.xz", ".ko.zst"};

	for (size_t i = 0; i < PM_COUNT_OF(endings); i++) {
		size_t length = strlen(endings[i]);

		if (name.size > length &&
		    memcmp(name.data + name.size - length, endings[i], length) == 0)
			return name.size - length;
	}
	return 0;
}

static bool is_kernel_image(const struct pm_file_id *file)
{
	if (file->pid != PM_HOST_PID || file->cpumode != PM_CPUMODE_KERNEL)
		return false;
	return pm_bytes_start_with(file->path, "[kernel.kallsyms]") ||
	       (pm_bytes_start_with(file->path, "/") && !module_stem_length(base_name(file->path)));
}

/* A stream can add build ids at any time. */
static struct pm_error *index_new_file_ids(struct pm_objects *objects)
{
	const struct pm_header *header = objects->header;

	for (; objects->file_ids_seen < header->file_ids.count; objects->file_ids_seen++) {
		const struct pm_file_id *file = &header->file_ids.items[objects->file_ids_seen];
		bool guest = file->pid != PM_HOST_PID && file->cpumode >= PM_CPUMODE_GUEST_KERNEL;
		struct pm_atom *path = pm_intern(&objects->file_ids[guest], file->path);

		PM_TRY_ALLOC(path);
		path->value.number = objects->file_ids_seen;
		if (!objects->kernel_file_id && is_kernel_image(file))
			objects->kernel_file_id = objects->file_ids_seen + 1;
	}
	return NULL;
}

static struct pm_build_id listed_build_id(const struct pm_objects *objects,
					  const struct identity *identity, struct pm_bytes path)
{
	const struct pm_interner *paths = &objects->file_ids[identity->guest];
	const struct pm_atom *atom =
		identity->low_vdso ? pm_interner_find(paths, pm_bytes_of("[vdso32]")) : NULL;

	if (!atom)
		atom = pm_interner_find(paths, path);
	return atom ? objects->header->file_ids.items[atom->value.number].build_id
		    : (struct pm_build_id){0};
}

/* NULL means no memory. */
static const char *make_short_name(struct pm_objects *objects, const struct pm_object *object)
{
	struct pm_bytes name = base_name(pm_bytes_of(object->path));
	size_t stem = object->kind == PM_OBJECT_MODULE ? module_stem_length(name) : 0;
	struct pm_buffer *text = &objects->scratch;

	if (object->kind == PM_OBJECT_KERNEL && strstr(object->path, "vmlinux"))
		return "[kernel.vmlinux]";
	text->size = 0;
	if (object->kind == PM_OBJECT_JIT) {
		pm_buffer_printf(text, "[JIT] tid %d", object->pid);
	} else if (stem) {
		pm_buffer_char(text, '[');
		for (size_t i = 0; i < stem; i++)
			pm_buffer_char(text, (char)(name.data[i] == '-' ? '_' : name.data[i]));
		pm_buffer_char(text, ']');
	} else {
		return (const char *)name.data;
	}
	return text->failed ? NULL : pm_arena_copy(&objects->arena, pm_buffer_view(text));
}

static struct pm_error *add_object(struct pm_objects *objects, struct pm_atom *key, int32_t pid)
{
	const struct identity *identity = (const void *)key->text;
	struct pm_object *object = pm_arena_alloc(&objects->arena, sizeof(*object));

	PM_TRY_ALLOC(object);
	PM_TRY(index_new_file_ids(objects));
	*object = (struct pm_object){
		.index = objects->list.count,
		.kind = identity->kind,
		.path = key->text + sizeof(*identity),
		.build_id = identity->build_id,
		.major = identity->major,
		.minor = identity->minor,
		.inode = identity->inode,
		.generation = identity->generation,
		.pid = pid,
		.guest = identity->guest,
	};
	if (!object->build_id.size)
		object->build_id = listed_build_id(objects, identity, pm_bytes_of(object->path));
	PM_TRY_ALLOC(object->short_name = make_short_name(objects, object));
	PM_TRY_ALLOC(pm_vector_push(&objects->list, object));
	key->value.pointer = object;
	return NULL;
}

static struct pm_error *find_or_add(struct pm_objects *objects, const struct identity *identity,
				    struct pm_bytes path, int32_t pid, struct pm_object **ret)
{
	struct pm_buffer *bytes = &objects->scratch;

	bytes->size = 0;
	pm_buffer_append(bytes, identity, sizeof(*identity));
	pm_buffer_bytes(bytes, path);
	PM_TRY(pm_buffer_check(bytes));

	struct pm_atom *key = pm_intern(&objects->by_identity, pm_buffer_view(bytes));

	PM_TRY_ALLOC(key);
	if (!key->value.pointer)
		PM_TRY(add_object(objects, key, pid));
	*ret = key->value.pointer;
	return NULL;
}

static enum pm_object_kind user_map_kind(const struct pm_mmap *map)
{
	static const char *const fileless[] = {"//anon", "/dev/zero", "/anon_hugepage",
					       "/SYSV",	 "[heap]",    "[stack"};

	for (size_t i = 0; i < PM_COUNT_OF(fileless); i++)
		if (pm_bytes_start_with(map->path, fileless[i]))
			return map->prot & PROT_EXEC ? PM_OBJECT_JIT : PM_OBJECT_ANONYMOUS;
	if (pm_bytes_equal(map->path, pm_bytes_of("[vdso]")))
		return PM_OBJECT_VDSO;
	return !map->path.size || map->path.data[0] == '[' ? PM_OBJECT_ANONYMOUS : PM_OBJECT_FILE;
}

struct pm_error *pm_objects_for_user_map(struct pm_objects *objects, const struct pm_mmap *map,
					 bool guest, struct pm_object **ret)
{
	struct identity identity = {.kind = user_map_kind(map), .guest = guest};
	char jit_path[sizeof("/tmp/perf--2147483648.map")];

	if (identity.kind == PM_OBJECT_JIT) {
		(void)snprintf(jit_path, sizeof(jit_path), "/tmp/perf-%d.map", map->pid);
		return find_or_add(objects, &identity, pm_bytes_of(jit_path), map->pid, ret);
	}
	if (identity.kind != PM_OBJECT_VDSO) {
		identity.inode = map->inode;
		identity.generation = map->generation;
		identity.major = map->major;
		identity.minor = map->minor;
	}
	identity.build_id = map->build_id;
	identity.low_vdso = identity.kind == PM_OBJECT_VDSO && map->start <= UINT32_MAX;
	return find_or_add(objects, &identity, map->path, map->pid, ret);
}

/* The record is named "[kernel.kallsyms]SYMBOL", and has the symbol's address as its offset. */
static struct pm_error *find_or_add_kernel(struct pm_objects *objects, const struct pm_mmap *record,
					   const struct identity *identity, struct pm_object **ret)
{
	const uint8_t *bracket = memchr(record->path.data, ']', record->path.size);
	struct pm_bytes path = record->path;

	if (bracket)
		path.size = bracket + 1 - path.data;

	struct pm_bytes anchor = {path.data + path.size, record->path.size - path.size};
	size_t known = objects->list.count;

	PM_TRY(index_new_file_ids(objects));
	/* A recorder that found a vmlinux file lists the kernel under that file's name. */
	if (!identity->guest && objects->kernel_file_id)
		path = objects->header->file_ids.items[objects->kernel_file_id - 1].path;
	PM_TRY(find_or_add(objects, identity, path, record->pid, ret));
	objects->newest_kernels[identity->guest] = *ret;
	if (objects->list.count > known) {
		PM_TRY_ALLOC((*ret)->anchor_name = pm_arena_copy(&objects->arena, anchor));
		(*ret)->anchor_address = record->pgoff;
	}
	return NULL;
}

struct pm_error *pm_objects_kernel_map(struct pm_objects *objects, const struct pm_mmap *record,
				       bool guest, struct pm_map *map)
{
	struct identity identity = {.build_id = record->build_id, .guest = guest};
	struct pm_bytes path = record->path;

	*map = (struct pm_map){
		.start = record->start,
		.end = pm_map_end(record->start, record->length),
		.prot = record->prot,
		.flags = record->flags,
	};
	if (pm_bytes_start_with(path, "[kernel.kallsyms") ||
	    pm_bytes_start_with(path, "[guest.kernel.kallsyms")) {
		identity.kind = PM_OBJECT_KERNEL;
		map->pgoff = map->start;
		/* A recorder that may not see the kernel's addresses writes zeros. */
		if (!map->end)
			map->end = UINT64_MAX;
		return find_or_add_kernel(objects, record, &identity, &map->object);
	}
	/* Page-table isolation on x86-64 mapped a page of the kernel again for each CPU. */
	if (pm_bytes_equal(path, pm_bytes_of("__entry_SYSCALL_64_trampoline"))) {
		map->pgoff = record->pgoff;
		map->object = objects->newest_kernels[guest];
		return NULL;
	}
	if (!pm_bytes_start_with(path, "/") && !pm_bytes_start_with(path, "["))
		return NULL;
	identity.kind = PM_OBJECT_MODULE;
	return find_or_add(objects, &identity, path, record->pid, &map->object);
}

struct pm_error *pm_objects_for_ksymbol(struct pm_objects *objects, struct pm_bytes name,
					struct pm_object **ret)
{
	struct identity identity = {.kind = PM_OBJECT_KSYMBOL};

	return find_or_add(objects, &identity, name, PM_HOST_PID, ret);
}

bool pm_object_is_jit_dump(const struct pm_object *object)
{
	if (object->kind != PM_OBJECT_FILE || strncmp(object->short_name, "jit-", 4) != 0)
		return false;

	const char *number = object->short_name + 4;
	size_t digits = strspn(number, "0123456789");

	return digits && strcmp(number + digits, ".dump") == 0;
}

void pm_objects_free(struct pm_objects *objects)
{
	pm_vector_free(&objects->list);
	pm_interner_free(&objects->by_identity);
	pm_interner_free(&objects->file_ids[false]);
	pm_interner_free(&objects->file_ids[true]);
	pm_buffer_free(&objects->scratch);
	pm_arena_free(&objects->arena);
}
