#include "base/appender.h"

#include <fcntl.h>

#define PIECE_SIZE (128 * PM_KIB)
#define LARGEST_RESERVATION (16 * PM_MIB)

/* Only a hint: where it fails, the write says whether the disk is full. */
static void reserve(struct pm_appender *appender, uint64_t end)
{
	if (end <= appender->reserved)
		return;
	appender->reserved = end + PM_MIN(end, LARGEST_RESERVATION);
	fallocate(appender->fd, FALLOC_FL_KEEP_SIZE, appender->written,
		  appender->reserved - appender->written);
}

struct pm_error *pm_appender_add(struct pm_appender *appender, const struct pm_bytes *parts,
				 size_t count)
{
	struct iovec pieces[PM_APPENDER_PARTS_LIMIT + 1] = {
		{appender->tail.data, appender->tail.size}};
	size_t taken[PM_APPENDER_PARTS_LIMIT] = {0};
	uint64_t start = appender->written + appender->tail.size;
	uint64_t end = start;

	for (size_t i = 0; i < count; i++)
		end += parts[i].size;
	end -= end % PIECE_SIZE;
	if (end > start) {
		for (size_t i = 0; i < count; start += taken[i++]) {
			taken[i] = PM_MIN(parts[i].size, end - start);
			pieces[i + 1] = (struct iovec){(void *)parts[i].data, taken[i]};
		}
		reserve(appender, end);
		PM_TRY(pm_file_write_parts(appender->fd, appender->name, pieces, count + 1));
		appender->written = end;
		appender->tail.size = 0;
	}
	for (size_t i = 0; i < count; i++)
		if (taken[i] < parts[i].size)
			pm_buffer_append(&appender->tail, parts[i].data + taken[i],
					 parts[i].size - taken[i]);
	return pm_buffer_check(&appender->tail);
}

struct pm_error *pm_appender_flush(struct pm_appender *appender)
{
	PM_TRY(pm_file_write(appender->fd, appender->name, appender->tail.data,
			     appender->tail.size));
	appender->written += appender->tail.size;
	appender->tail.size = 0;
	if (appender->reserved > appender->written &&
	    ftruncate(appender->fd, appender->written) < 0)
		return pm_error_system("cannot write '%s'", appender->name);
	appender->reserved = 0;
	return NULL;
}
