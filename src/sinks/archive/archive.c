#include "sinks/archive/archive.h"

#include "format/kcore_directory.h"
#include "sinks/archive/symbols_only.h"
#include "symbols/build_id.h"
#include "symbols/jitdump.h"
#include "symbols/kallsyms.h"
#include "symbols/mapping.h"

#define RECORDING "data"
#define SYMFS "symfs"

struct packer {
	struct pm_tar *tar;
	const struct pm_archive_contents *contents;
	struct pm_interner members;
	struct pm_buffer path; /* of the member in hand */
};

static void free_packer(struct packer *packer)
{
	pm_interner_free(&packer->members);
	pm_buffer_free(&packer->path);
}

/* A path from a recording must not lead out of the folder, or to a place with another name. */
static bool is_plain_path(const char *path)
{
	if (*path != '/')
		return false;
	for (size_t length; *path; path += 1 + length) {
		length = strcspn(path + 1, "/");
		if (length <= 2 && strspn(path + 1, ".") >= length)
			return false;
	}
	return true;
}

static void name_by_path(struct packer *packer, const char *prefix, const char *path,
			 const char *suffix)
{
	packer->path.size = 0;
	if (is_plain_path(path))
		pm_buffer_printf(&packer->path, SYMFS "%s%s%s", prefix, path, suffix);
}

static void name_by_id(struct packer *packer, const char *prefix, const struct pm_build_id *id,
		       const char *suffix)
{
	packer->path.size = 0;
	if (!id->size)
		return;
	pm_buffer_printf(&packer->path, SYMFS "%s/.build-id/", prefix);
	pm_buffer_build_id_path(&packer->path, id);
	pm_buffer_text(&packer->path, suffix);
}

static bool name_is_free(const struct packer *packer)
{
	return packer->path.size &&
	       !pm_interner_find(&packer->members, pm_buffer_view(&packer->path));
}

/* Adds the member that was last named, unless it has no name or is there already. */
static struct pm_error *add(struct packer *packer, struct pm_bytes contents)
{
	PM_TRY(pm_buffer_check(&packer->path));
	if (!name_is_free(packer))
		return NULL;
	PM_TRY_ALLOC(pm_intern(&packer->members, pm_buffer_view(&packer->path)));
	return pm_tar_add_bytes(packer->tar, pm_buffer_string(&packer->path), contents);
}

static struct pm_error *add_elf(struct packer *packer, struct pm_elf *elf)
{
	if (!packer->contents->has_code)
		PM_TRY(pm_elf_wipe_code(elf));
	return add(packer, elf->image);
}

static struct pm_error *add_program(struct packer *packer, const struct pm_binary *binary,
				    const char *source)
{
	PM_AUTO(pm_elf_closep) struct pm_elf *elf = NULL;

	PM_TRY(pm_elf_open(source, &elf));
	name_by_path(packer, "", binary->path, "");
	/* Two builds ran under one path, or it is a kernel, which has none. */
	if (!name_is_free(packer))
		name_by_id(packer, "", &elf->build_id, "/elf");
	return add_elf(packer, elf);
}

static struct pm_error *add_debug_file(struct packer *packer, const struct pm_binary *binary,
				       const char *source)
{
	PM_AUTO(pm_elf_closep) struct pm_elf *elf = NULL;

	PM_TRY(pm_elf_open(source, &elf));
	if (elf->build_id.size)
		name_by_id(packer, "/usr/lib/debug", &elf->build_id, ".debug");
	else
		name_by_path(packer, "/usr/lib/debug", binary->path, ".debug");
	return add_elf(packer, elf);
}

static struct pm_error *add_kallsyms(struct packer *packer, const char *source)
{
	PM_AUTO(pm_buffer_free) struct pm_buffer whole = {0};
	PM_AUTO(pm_buffer_free) struct pm_buffer needed = {0};

	name_by_path(packer, "", "/proc/kallsyms", "");
	if (!name_is_free(packer))
		return NULL;
	PM_TRY(pm_file_read_whole(source, PM_KALLSYMS_SIZE_LIMIT, &whole));
	if (packer->contents->has_code)
		return add(packer, pm_buffer_view(&whole));
	pm_kallsyms_select(pm_buffer_view(&whole), &packer->contents->needs->kernel_names, &needed);
	PM_TRY(pm_buffer_check(&needed));
	return add(packer, pm_buffer_view(&needed));
}

static struct pm_error *add_jit_file(struct packer *packer, const char *source, const char *place)
{
	PM_AUTO(pm_mapping_close) struct pm_bytes contents = {0};

	PM_TRY(pm_mapping_open(source, &contents));
	if (!packer->contents->has_code)
		pm_jitdump_wipe_code(contents);
	name_by_path(packer, "", place, "");
	return add(packer, contents);
}

static struct pm_error *add_binary(struct packer *packer, const struct pm_binary *binary)
{
	struct pm_binary_files files = pm_binary_files(binary);

	if (binary->kind == PM_OBJECT_VDSO && files.image.size) {
		name_by_path(packer, "", "/[vdso]", "");
		if (!name_is_free(packer))
			name_by_id(packer, "", &binary->build_id, "/elf");
		PM_TRY(add(packer, files.image));
	} else if (files.elf) {
		PM_TRY(add_program(packer, binary, files.elf));
	}
	if (files.debug)
		PM_TRY(add_debug_file(packer, binary, files.debug));
	if (files.debug_alt)
		PM_TRY(add_debug_file(packer, binary, files.debug_alt));
	if (files.kallsyms)
		PM_TRY(add_kallsyms(packer, files.kallsyms));
	return files.jit ? add_jit_file(packer, files.jit, files.jit_place) : NULL;
}

static struct pm_error *add_kcore_directory(struct packer *packer, const char *directory)
{
	for (size_t i = 0; i < PM_COUNT_OF(pm_kcore_files); i++) {
		PM_AUTO_CLOSE int fd = -1;
		struct stat status;

		packer->path.size = 0;
		pm_buffer_printf(&packer->path, "%s/" PM_KCORE_DIRECTORY "/%s", directory,
				 pm_kcore_files[i]);
		PM_TRY(pm_buffer_check(&packer->path));
		const char *path = pm_buffer_string(&packer->path);
		if (access(path, F_OK) < 0)
			continue;
		PM_TRY(pm_file_open_regular(path, &fd, &status));
		PM_TRY(pm_tar_add_file(packer->tar, path + strlen(directory) + 1, fd));
	}
	return NULL;
}

/* Links NAME to symfs/NAME for all that stands at the top of symfs/. */
static struct pm_error *add_links(struct packer *packer)
{
	PM_AUTO(pm_interner_free) struct pm_interner names = {0};
	const char *const taken[] = {RECORDING, SYMFS, PM_KCORE_DIRECTORY};

	for (size_t i = 0; i < PM_COUNT_OF(taken); i++)
		PM_TRY_ALLOC(pm_intern(&names, pm_bytes_of(taken[i])));
	pm_vector_each(member, &packer->members.atoms) {
		const char *name = (*member)->text + strlen(SYMFS "/");

		PM_TRY_ALLOC(pm_intern(&names, pm_bytes_text(name, strcspn(name, "/"))));
	}
	for (size_t i = PM_COUNT_OF(taken); i < names.atoms.count; i++) {
		const char *name = names.atoms.items[i]->text;

		/* Readers would take it for a part of the recording. */
		if (pm_bytes_start_with(pm_bytes_of(name), RECORDING "."))
			continue;
		packer->path.size = 0;
		pm_buffer_printf(&packer->path, SYMFS "/%s", name);
		PM_TRY(pm_buffer_check(&packer->path));
		PM_TRY(pm_tar_add_link(packer->tar, name, pm_buffer_string(&packer->path)));
	}
	return NULL;
}

struct pm_error *pm_archive_write(struct pm_tar *tar, const struct pm_archive_contents *contents,
				  size_t *file_count)
{
	PM_AUTO(free_packer) struct packer packer = {.tar = tar, .contents = contents};
	size_t count = contents->needs->binaries.count;

	PM_TRY(pm_tar_add_file(tar, RECORDING, contents->recording_fd));
	for (size_t i = 0; i < count; i++) {
		PM_TRY(pm_progress(contents->monitor, i, count));
		PM_TRY(add_binary(&packer, contents->needs->binaries.items[i]));
	}
	if (contents->recording_directory)
		PM_TRY(add_kcore_directory(&packer, contents->recording_directory));
	PM_TRY(add_links(&packer));
	*file_count = packer.members.atoms.count;
	return pm_tar_finish(tar);
}
