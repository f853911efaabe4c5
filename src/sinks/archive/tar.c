#include "sinks/archive/tar.h"

#include <archive.h>
#include <archive_entry.h>
#include <dlfcn.h>

#define LIBRARY "libarchive.so.13"
/* Compressing is half of the work, and the default level saves only a few percent more. */
#define OPTIONS "zstd:compression-level=1"
#define COPY_STEP (256 * PM_KIB)

#define EACH_FUNCTION(X)                 \
	X(write_new)                     \
	X(write_fail)                    \
	X(write_free)                    \
	X(write_set_format_gnutar)       \
	X(write_add_filter_zstd)         \
	X(write_set_options)             \
	X(write_set_bytes_in_last_block) \
	X(write_open_fd)                 \
	X(write_header)                  \
	X(write_data)                    \
	X(write_close)                   \
	X(errno)                         \
	X(error_string)                  \
	X(entry_new)                     \
	X(entry_free)                    \
	X(entry_set_pathname)            \
	X(entry_set_symlink)             \
	X(entry_set_mode)                \
	X(entry_set_size)                \
	X(entry_set_mtime)

struct pm_tar {
#define DECLARE(name) __typeof__(archive_##name) *archive_##name;
	EACH_FUNCTION(DECLARE)
	struct archive *archive;
	const char *name;
	const char *folder;
	time_t modified;
	bool is_finished;
};

static bool load_library(struct pm_tar *tar)
{
	/* It stays loaded: not all of the libraries that it brings can be unloaded. */
	void *library = dlopen(LIBRARY, RTLD_LAZY);
	bool is_whole = library;

#define LOAD(name) is_whole = is_whole && (tar->archive_##name = dlsym(library, "archive_" #name));
	EACH_FUNCTION(LOAD)
	return is_whole;
}

static struct pm_error *check(const struct pm_tar *tar, bool went_well)
{
	if (went_well)
		return NULL;
	int cause = tar->archive_errno(tar->archive);
	return pm_error_new(PM_ERROR_UNSUPPORTED, "cannot write '%s': %s", tar->name,
			    cause > 0 ? strerror(cause) : tar->archive_error_string(tar->archive));
}

static bool start_archive(const struct pm_tar *tar, int fd)
{
	struct archive *archive = tar->archive;

	/* GNU's format takes a path as bytes, of any length and in any locale. */
	return tar->archive_write_set_format_gnutar(archive) == ARCHIVE_OK &&
	       tar->archive_write_add_filter_zstd(archive) == ARCHIVE_OK &&
	       tar->archive_write_set_options(archive, OPTIONS) == ARCHIVE_OK &&
	       tar->archive_write_set_bytes_in_last_block(archive, 1) == ARCHIVE_OK &&
	       tar->archive_write_open_fd(archive, fd) == ARCHIVE_OK;
}

struct pm_error *pm_tar_create(int fd, const char *name, const char *folder, time_t modified,
			       struct pm_tar **ret)
{
	PM_AUTO(pm_tar_destroyp) struct pm_tar *tar = malloc(sizeof(*tar));

	PM_TRY_ALLOC(tar);
	*tar = (struct pm_tar){.name = name, .folder = folder, .modified = modified};
	if (!load_library(tar))
		return pm_error_new(PM_ERROR_UNSUPPORTED,
				    "archives need libarchive (libarchive13 on Debian): %s",
				    dlerror());
	PM_TRY_ALLOC(tar->archive = tar->archive_write_new());
	PM_TRY(check(tar, start_archive(tar, fd)));
	*ret = PM_TAKE(tar);
	return NULL;
}

void pm_tar_destroy(struct pm_tar *tar)
{
	if (tar && tar->archive) {
		/* Freeing would otherwise give an unfinished archive a proper end. */
		if (!tar->is_finished)
			tar->archive_write_fail(tar->archive);
		tar->archive_write_free(tar->archive);
	}
	free(tar);
}

/* Starts a symbolic link, or a regular file if `target` is NULL. */
static struct pm_error *start_member(struct pm_tar *tar, const char *path, uint64_t size,
				     const char *target)
{
	PM_AUTO(pm_buffer_free) struct pm_buffer whole_path = {0};

	pm_buffer_printf(&whole_path, "%s/%s", tar->folder, path);
	PM_TRY(pm_buffer_check(&whole_path));
	struct archive_entry *entry = tar->archive_entry_new();
	PM_TRY_ALLOC(entry);
	tar->archive_entry_set_pathname(entry, pm_buffer_string(&whole_path));
	tar->archive_entry_set_symlink(entry, target);
	tar->archive_entry_set_mode(entry, target ? AE_IFLNK | 0777 : AE_IFREG | 0600);
	tar->archive_entry_set_size(entry, size);
	tar->archive_entry_set_mtime(entry, tar->modified, 0);
	int result = tar->archive_write_header(tar->archive, entry);
	tar->archive_entry_free(entry);
	return check(tar, result >= ARCHIVE_WARN);
}

static struct pm_error *put(struct pm_tar *tar, struct pm_bytes bytes)
{
	for (size_t at = 0, step; at < bytes.size; at += step) {
		step = PM_MIN(bytes.size - at, COPY_STEP);
		PM_TRY(check(tar, tar->archive_write_data(tar->archive, bytes.data + at, step) ==
					  (la_ssize_t)step));
	}
	return NULL;
}

struct pm_error *pm_tar_add_bytes(struct pm_tar *tar, const char *path, struct pm_bytes contents)
{
	PM_TRY(start_member(tar, path, contents.size, NULL));
	return put(tar, contents);
}

struct pm_error *pm_tar_add_file(struct pm_tar *tar, const char *path, int fd)
{
	PM_AUTO_FREE uint8_t *piece = malloc(COPY_STEP);
	struct stat status;

	PM_TRY_ALLOC(piece);
	if (fstat(fd, &status) < 0)
		return pm_error_system("cannot read '%s'", path);
	PM_TRY(start_member(tar, path, status.st_size, NULL));
	for (off_t at = 0, step; at < status.st_size; at += step) {
		step = PM_MIN(status.st_size - at, (off_t)COPY_STEP);
		PM_TRY(pm_file_read_at(fd, path, piece, step, at));
		PM_TRY(put(tar, (struct pm_bytes){piece, step}));
	}
	return NULL;
}

struct pm_error *pm_tar_add_link(struct pm_tar *tar, const char *path, const char *target)
{
	return start_member(tar, path, 0, target);
}

struct pm_error *pm_tar_finish(struct pm_tar *tar)
{
	tar->is_finished = true;
	return check(tar, tar->archive_write_close(tar->archive) == ARCHIVE_OK);
}
