#include "stream/source.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>

#include "base/clock.h"

#define PART_LIMIT 65536
#define PARTS_KEPT_OPEN 65 /* the header and 64 CPUs */
#define PATIENCE_MS 200
#define SPOOL_STEP (256 * PM_KIB)

/* Takes over the descriptor. */
static struct pm_error *add_part(struct pm_source *source, const char *name, int fd, uint64_t size)
{
	struct pm_source_part part = {
		.name = strdup(name), .fd = fd, .file_size = size, .end = size};

	if (part.name && pm_vector_push(&source->parts, part))
		return NULL;
	free(part.name);
	pm_close(&fd);
	return pm_error_no_memory();
}

static struct pm_error *add_first_part(struct pm_source *source, const char *name, int fd)
{
	if (fd < 0)
		return pm_error_system("cannot open '%s'", name);
	PM_TRY(add_part(source, name, fd, 0));
	if (fstat(fd, &source->status) < 0)
		return pm_error_system("cannot open '%s'", name);
	source->is_stream = !S_ISREG(source->status.st_mode);
	source->parts.items[0].file_size = source->is_stream ? 0 : source->status.st_size;
	/* A larger pipe means fewer switches between its writer and us. Any size works. */
	if (S_ISFIFO(source->status.st_mode))
		fcntl(fd, F_SETPIPE_SZ, (int)PM_MIB);
	return NULL;
}

struct pm_error *pm_source_open_fd(struct pm_source *source, int fd, const char *name)
{
	return add_first_part(source, name, fcntl(fd, F_DUPFD_CLOEXEC, 0));
}

struct pm_error *pm_source_open(struct pm_source *source, const char *path)
{
	PM_AUTO(pm_buffer_free) struct pm_buffer inner = {0};
	struct stat status;

	source->is_directory = stat(path, &status) == 0 && S_ISDIR(status.st_mode);
	if (!source->is_directory)
		return add_first_part(source, path, open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY));
	pm_buffer_printf(&inner, "%s/data", path);
	const char *data = pm_buffer_string(&inner);
	int fd = -1;
	PM_TRY(pm_error_wrap(pm_file_open_regular(data, &fd, &status),
			     "%s: not a perf recording: it is a directory without a 'data' file",
			     path));
	return add_first_part(source, data, fd);
}

static int is_data_file(const struct dirent *entry)
{
	const char *number = entry->d_name + strlen("data.");

	return strncmp(entry->d_name, "data.", strlen("data.")) == 0 && *number &&
	       !number[strspn(number, "0123456789")];
}

bool pm_source_includes(const char *input, const struct stat *file)
{
	struct stat status;

	if ((strcmp(input, "-") == 0 ? fstat(STDIN_FILENO, &status) : stat(input, &status)) < 0)
		return false;
	bool found = pm_file_is_same(&status, file);
	DIR *folder = S_ISDIR(status.st_mode) ? opendir(input) : NULL;

	if (!folder)
		return found;
	for (const struct dirent *entry; !found && (entry = readdir(folder));)
		found = (strcmp(entry->d_name, "data") == 0 || is_data_file(entry)) &&
			fstatat(dirfd(folder), entry->d_name, &status, 0) == 0 &&
			pm_file_is_same(&status, file);
	closedir(folder);
	return found;
}

static struct pm_error *add_data_file(struct pm_source *source, const char *folder,
				      const char *name)
{
	PM_AUTO(pm_buffer_free) struct pm_buffer buffer = {0};
	struct stat status;
	int fd = -1;

	if (source->parts.count > PART_LIMIT)
		return pm_error_new(PM_ERROR_UNSUPPORTED,
				    "'%s' has more than the limit of %d data files", folder,
				    PART_LIMIT);
	pm_buffer_printf(&buffer, "%s/%s", folder, name);
	const char *path = pm_buffer_string(&buffer);
	PM_TRY(pm_file_open_regular(path, &fd, &status));
	if (source->parts.count >= PARTS_KEPT_OPEN)
		pm_close(&fd);
	return add_part(source, path, fd, status.st_size);
}

struct pm_error *pm_source_add_data_files(struct pm_source *source)
{
	const char *first = source->parts.items[0].name;
	const char *slash = strrchr(first, '/');
	PM_AUTO_FREE char *folder =
		slash ? strndup(first, slash - first + (slash == first)) : strdup(".");
	struct pm_error *error = NULL;
	struct dirent **entries;

	PM_TRY_ALLOC(folder);
	int count = scandir(folder, &entries, is_data_file, versionsort);
	if (count < 0)
		return pm_error_system("cannot list '%s'", folder);
	for (int i = 0; i < count; i++) {
		if (!error)
			error = add_data_file(source, folder, entries[i]->d_name);
		free(entries[i]);
	}
	free(entries);
	return error;
}

struct pm_error *pm_source_descriptor(struct pm_source *source, size_t index, int *fd)
{
	struct pm_source_part *part = &source->parts.items[index];
	struct stat status;

	if (part->fd < 0)
		PM_TRY(pm_file_open_regular(part->name, &part->fd, &status));
	*fd = part->fd;
	return NULL;
}

struct pm_error *pm_source_read_at(const struct pm_source *source, uint64_t position, size_t size,
				   struct pm_buffer *out)
{
	const struct pm_source_part *part = &source->parts.items[PM_POSITION_PART(position)];
	uint8_t *room = pm_buffer_reserve(out, size);
	PM_AUTO_CLOSE int passing_fd = -1;
	struct stat status;

	PM_TRY_ALLOC(room);
	if (part->fd < 0)
		PM_TRY(pm_file_open_regular(part->name, &passing_fd, &status));
	PM_TRY(pm_file_read_at(part->fd < 0 ? passing_fd : part->fd, part->name, room, size,
			       PM_POSITION_OFFSET(position)));
	out->size += size;
	return NULL;
}

struct pm_error *pm_source_read_stream(struct pm_source *source, size_t size, bool prompt,
				       struct pm_buffer *out, bool *ended)
{
	struct pm_source_part *part = &source->parts.items[0];
	uint64_t deadline = pm_now_ms() + PATIENCE_MS;

	PM_TRY_ALLOC(pm_buffer_reserve(out, size));
	for (size_t done = 0;
	     done < size && !*ended && !(prompt && done && pm_now_ms() > deadline);) {
		/* Waiting in steps lets the caller cancel while the writer is silent. */
		if (poll(&(struct pollfd){.fd = part->fd, .events = POLLIN}, 1, PATIENCE_MS) <= 0) {
			PM_TRY(pm_progress(source->monitor, part->file_size, 0));
			continue;
		}
		ssize_t got = read(part->fd, out->data + out->size, size - done);
		if (got < 0 && (errno == EINTR || errno == EAGAIN))
			continue;
		if (got < 0)
			return pm_error_system("cannot read '%s'", part->name);
		*ended = got == 0;
		out->size += got;
		part->file_size += got;
		done += got;
	}
	return NULL;
}

struct pm_error *pm_source_spool(struct pm_source *source, struct pm_bytes already_read)
{
	PM_AUTO(pm_buffer_free) struct pm_buffer chunk = {0};
	struct pm_source_part *part = &source->parts.items[0];
	PM_AUTO_CLOSE int fd = -1;

	PM_TRY(pm_file_open_scratch(&fd));
	pm_buffer_bytes(&chunk, already_read);
	for (bool ended = false; !ended; chunk.size = 0) {
		PM_TRY(pm_source_read_stream(source, SPOOL_STEP, false, &chunk, &ended));
		PM_TRY(pm_file_write(fd, PM_SCRATCH_NAME, chunk.data, chunk.size));
		PM_TRY(pm_progress(source->monitor, part->file_size, 0));
	}
	PM_SWAP(part->fd, fd);
	source->is_stream = false;
	return NULL;
}

void pm_source_close(struct pm_source *source)
{
	pm_vector_each(part, &source->parts) {
		pm_close(&part->fd);
		free(part->name);
	}
	pm_vector_free(&source->parts);
}
