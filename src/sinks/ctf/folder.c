#include "sinks/ctf/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

#include "base/output.h"

static void close_listing(DIR **listing)
{
	if (*listing)
		closedir(*listing);
}

static const char *next_name(DIR *listing)
{
	const struct dirent *entry;

	do
		entry = readdir(listing);
	while (entry && (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0));
	return entry ? entry->d_name : NULL;
}

/* A conversion of perf's that failed leaves the metadata empty. */
static bool is_metadata(int folder_fd)
{
	static const char signature[] = "/* CTF";
	PM_AUTO_CLOSE int fd = openat(folder_fd, PM_CTF_METADATA_NAME, O_RDONLY | O_CLOEXEC);
	char start[sizeof(signature)] = "";
	ssize_t size = read(fd, start, strlen(signature));

	return size == 0 || strcmp(start, signature) == 0;
}

static bool is_part_of_trace(int folder_fd, const char *name)
{
	size_t prefix = strlen(PM_CTF_STREAM_PREFIX);
	struct stat status;

	if (fstatat(folder_fd, name, &status, AT_SYMLINK_NOFOLLOW) < 0 || !S_ISREG(status.st_mode))
		return false;
	if (strcmp(name, PM_CTF_METADATA_NAME) == 0)
		return is_metadata(folder_fd);
	return strncmp(name, PM_CTF_STREAM_PREFIX, prefix) == 0 && name[prefix] &&
	       !name[prefix + strspn(name + prefix, "0123456789")];
}

/* An empty folder counts as no trace, since replacing it loses nothing. */
static struct pm_error *check_target(const struct pm_ctf_folder *folder, bool *has_trace)
{
	PM_AUTO(close_listing) DIR *listing = opendir(folder->target_path);
	struct stat status, parent;

	*has_trace = false;
	if (!listing && (errno == ENOENT || errno == ENOTDIR)) {
		/* A link that leads nowhere exists too. */
		if (lstat(folder->target_path, &status) < 0)
			return NULL;
		return pm_error_new(
			PM_ERROR_USAGE,
			"'%s' exists and is not a trace's directory; choose another name",
			folder->name);
	}
	if (!listing || fstat(dirfd(listing), &status) < 0 ||
	    fstatat(dirfd(listing), "..", &parent, 0) < 0)
		return pm_error_system("cannot open '%s'", folder->name);
	for (const char *name; (name = next_name(listing)); *has_trace = true)
		if (!is_part_of_trace(dirfd(listing), name))
			return pm_error_new(
				PM_ERROR_USAGE,
				"'%s' exists and holds '%s', which is no part of a trace, so not "
				"even --force replaces it; choose another name",
				folder->name, name);
	if (*has_trace && !folder->replace)
		return pm_output_exists_error(folder->name);
	if (status.st_dev != parent.st_dev || pm_file_is_at(".", &status))
		return pm_error_new(PM_ERROR_USAGE,
				    "'%s' is the current directory or a mount point, which cannot "
				    "be replaced; name a new directory inside it",
				    folder->name);
	return NULL;
}

struct pm_error *pm_ctf_folder_open(struct pm_ctf_folder *folder, const char *path, bool replace)
{
	PM_AUTO_FREE char *draft = NULL;
	bool has_trace;

	*folder = (struct pm_ctf_folder){.name = strdup(path), .fd = -1, .replace = replace};
	PM_TRY_ALLOC(folder->name);
	if (!*path || strcmp(path, "-") == 0)
		return pm_error_new(PM_ERROR_USAGE,
				    "a CTF trace is a directory, so it needs a name");
	PM_TRY(pm_output_paths(path, &folder->target_path, &draft));
	PM_TRY(check_target(folder, &has_trace));
	if (!mkdtemp(draft))
		return pm_error_system("cannot create '%s'", path);
	folder->draft_path = PM_TAKE(draft);
	folder->fd = open(folder->draft_path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return folder->fd < 0 ? pm_error_system("cannot create '%s'", path) : NULL;
}

struct pm_error *pm_ctf_folder_open_file(const struct pm_ctf_folder *folder, const char *file,
					 int *fd)
{
	*fd = openat(folder->fd, file, O_WRONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
	return *fd < 0 ? pm_error_system("cannot write '%s/%s'", folder->name, file) : NULL;
}

struct pm_error *pm_ctf_folder_close_file(const struct pm_ctf_folder *folder, int *fd)
{
	int result = *fd >= 0 ? close(*fd) : 0;

	*fd = -1;
	return result < 0 ? pm_error_system("cannot write '%s'", folder->name) : NULL;
}

static void remove_trace(const char *path)
{
	PM_AUTO(close_listing) DIR *listing = opendir(path);

	for (const char *name; listing && (name = next_name(listing));)
		unlinkat(dirfd(listing), name, 0);
	rmdir(path);
}

struct pm_error *pm_ctf_folder_publish(struct pm_ctf_folder *folder)
{
	PM_AUTO(pm_buffer_free) struct pm_buffer aside = {0};
	bool has_trace;

	PM_TRY(check_target(folder, &has_trace));
	pm_buffer_printf(&aside, "%s.old", folder->draft_path);
	const char *old = pm_buffer_string(&aside);
	if (has_trace && rename(folder->target_path, old) < 0)
		return pm_error_system("cannot replace '%s'", folder->name);
	if (rename(folder->draft_path, folder->target_path) < 0) {
		struct pm_error *error = pm_error_system("cannot create '%s'", folder->name);

		if (has_trace)
			rename(old, folder->target_path);
		return error;
	}
	free(PM_TAKE(folder->draft_path));
	if (has_trace)
		remove_trace(old);
	return NULL;
}

void pm_ctf_folder_close(struct pm_ctf_folder *folder)
{
	pm_close(&folder->fd);
	if (folder->draft_path)
		remove_trace(folder->draft_path);
	free(folder->draft_path);
	free(folder->target_path);
	free(folder->name);
}
