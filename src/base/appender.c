#include "base/appender.h"

#include <fcntl.h>

#define LARGEST_RESERVATION (16 * PM_MIB)

/* The bytes to reserve from `written` on, before a write up to `end`. */
static uint64_t plan_reservation(struct pm_appender *appender, uint64_t end)
{
	if (end <= appender->reserved)
		return 0;
	appender->reserved = end + PM_MIN(end, LARGEST_RESERVATION);
	return appender->reserved - appender->written;
}

/* Only a hint: where it fails, the write says whether the disk is full. */
static void reserve(int fd, uint64_t offset, uint64_t size)
{
	if (size)
		fallocate(fd, FALLOC_FL_KEEP_SIZE, offset, size);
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
	end -= end % PM_APPENDER_PIECE_SIZE;
	if (end > start) {
		for (size_t i = 0; i < count; start += taken[i++]) {
			taken[i] = PM_MIN(parts[i].size, end - start);
			pieces[i + 1] = (struct iovec){(void *)parts[i].data, taken[i]};
		}
		reserve(appender->fd, appender->written, plan_reservation(appender, end));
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

struct pm_placed_write pm_appender_place(struct pm_appender *appender, struct pm_bytes more,
					 bool reserves)
{
	uint64_t end = appender->written + appender->tail.size + more.size;
	struct pm_placed_write write = {appender->written, appender->tail, more,
					reserves ? plan_reservation(appender, end) : 0};

	appender->written = end;
	appender->tail = (struct pm_buffer){0};
	return write;
}

struct pm_error *pm_placed_write_run(struct pm_placed_write *write, int fd, const char *name)
{
	PM_AUTO(pm_buffer_free) struct pm_buffer tail = write->tail;
	struct iovec parts[] = {{tail.data, tail.size},
				{(void *)write->more.data, write->more.size}};

	write->tail = (struct pm_buffer){0};
	reserve(fd, write->offset, write->to_reserve);
	return pm_file_write_parts_at(fd, name, parts, PM_COUNT_OF(parts), write->offset);
}
