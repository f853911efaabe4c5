#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>

#define READ_STEP (64 * PM_KIB)

struct pm_error *pm_file_open_regular(const char *path, int *fd, struct stat *status)
{
	/* Look first: merely opening a device can have effects, and opening a FIFO blocks. */
	if (stat(path, status) < 0)
		return pm_error_system("cannot open '%s'", path);
	if (!S_ISREG(status->st_mode))
		return pm_error_new(PM_ERROR_USAGE, "'%s' is not a regular file", path);
	*fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
	return *fd < 0 ? pm_error_system("cannot open '%s'", path) : NULL;
}

bool pm_file_is_at(const char *path, const struct stat *file)
{
	struct stat status;

	return stat(path, &status) == 0 && pm_file_is_same(&status, file);
}

struct pm_error *pm_file_open_scratch(int *fd)
{
	/* Not /tmp, which is often memory. */
	const char *folder = secure_getenv("TMPDIR");
	PM_AUTO(pm_buffer_free) struct pm_buffer path = {0};

	folder = folder && *folder ? folder : "/var/tmp";
	pm_buffer_printf(&path, "%s/perfmill-XXXXXX", folder);
	PM_TRY(pm_buffer_check(&path));
	*fd = mkostemp((char *)path.data, O_CLOEXEC);
	if (*fd < 0)
		return pm_error_system(
			"cannot create a temporary file in '%s' (TMPDIR picks the place)", folder);
	unlink((char *)path.data);
	return NULL;
}

struct pm_error *pm_file_read_at(int fd, const char *name, void *data, size_t size, uint64_t offset)
{
	for (size_t done = 0; done < size;) {
		ssize_t got = TEMP_FAILURE_RETRY(
			pread(fd, (char *)data + done, size - done, offset + done));

		if (got < 0)
			return pm_error_system("cannot read '%s' at offset %" PRIu64, name,
					       offset + done);
		if (got == 0)
			return pm_error_wrap(
				pm_error_at(offset + done, "the file shrank while it was read"),
				"%s", name);
		done += got;
	}
	return NULL;
}

struct pm_error *pm_file_read_whole(const char *path, size_t limit, struct pm_buffer *contents)
{
	PM_AUTO_CLOSE int fd = -1;
	struct stat status;

	PM_TRY(pm_file_open_regular(path, &fd, &status));
	for (size_t total = 0; total <= limit && (uint64_t)status.st_size <= limit;) {
		size_t step =
			total ? READ_STEP : PM_MAX((size_t)status.st_size + READ_STEP, READ_STEP);
		uint8_t *room = pm_buffer_reserve(contents, step);

		PM_TRY_ALLOC(room);
		ssize_t got = TEMP_FAILURE_RETRY(read(fd, room, step));
		if (got <= 0)
			return got ? pm_error_system("cannot read '%s'", path) : NULL;
		contents->size += got;
		total += got;
	}
	return pm_error_new(PM_ERROR_UNSUPPORTED, "'%s' is larger than the limit of %zu bytes",
			    path, limit);
}

#define AT_POSITION UINT64_MAX

struct pm_error *pm_file_write_parts_at(int fd, const char *name, struct iovec *parts, size_t count,
					uint64_t offset)
{
	while (count) {
		int some = PM_MIN(count, IOV_MAX);
		ssize_t written = TEMP_FAILURE_RETRY(offset == AT_POSITION
							     ? writev(fd, parts, some)
							     : pwritev(fd, parts, some, offset));

		if (written < 0)
			return pm_error_system("cannot write '%s'", name);
		offset += offset == AT_POSITION ? 0 : written;
		for (; count && (size_t)written >= parts->iov_len; parts++, count--)
			written -= parts->iov_len;
		if (count) {
			parts->iov_base = (char *)parts->iov_base + written;
			parts->iov_len -= written;
		}
	}
	return NULL;
}

struct pm_error *pm_file_write_parts(int fd, const char *name, struct iovec *parts, size_t count)
{
	return pm_file_write_parts_at(fd, name, parts, count, AT_POSITION);
}

struct pm_error *pm_file_write_at(int fd, const char *name, const void *data, size_t size,
				  uint64_t offset)
{
	return pm_file_write_parts_at(fd, name, &(struct iovec){(void *)data, size}, size != 0,
				      offset);
}

struct pm_error *pm_file_write(int fd, const char *name, const void *data, size_t size)
{
	return pm_file_write_at(fd, name, data, size, AT_POSITION);
}
