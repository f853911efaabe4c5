#include "symbols/mapping.h"

#include <sys/mman.h>

struct pm_error *pm_mapping_open(const char *path, struct pm_bytes *mapping)
{
	PM_AUTO_CLOSE int fd = -1;
	struct stat status;

	PM_TRY(pm_file_open_regular(path, &fd, &status));
	if (!status.st_size)
		return pm_error_new(PM_ERROR_CORRUPT, "%s is empty", path);
	if ((uint64_t)status.st_size > SIZE_MAX / 2)
		return pm_error_new(PM_ERROR_UNSUPPORTED, "%s is too large for this machine", path);

	void *data = mmap(NULL, status.st_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE,
			  fd, 0);

	if (data == MAP_FAILED)
		return pm_error_system("cannot map %s", path);
	*mapping = (struct pm_bytes){data, status.st_size};
	return NULL;
}

void pm_mapping_close(struct pm_bytes *mapping)
{
	if (mapping->data)
		munmap((void *)mapping->data, mapping->size);
	*mapping = (struct pm_bytes){0};
}
