#include "symbols/host.h"

#include <link.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/sysmacros.h>

#include "base/file.h"

struct pm_bytes pm_host_vdso(void)
{
	const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);

	if (!header)
		return (struct pm_bytes){0};

	/* The section headers come last, and the whole of their page is mapped. */
	size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
	size_t page_size = getpagesize();

	return (struct pm_bytes){(const uint8_t *)header, PM_ROUND_UP(size, page_size)};
}

int32_t pm_host_inner_pid(int32_t pid)
{
	PM_AUTO(pm_buffer_free) struct pm_buffer status = {0};
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/status", pid);
	pm_error_free(pm_file_read_whole(path, PM_MIB, &status));

	char *field = strstr(pm_buffer_string(&status), "\nNStgid:");

	/* It lists the pid in each namespace, the innermost last. */
	for (field = field ? strchr(field, ':') + 1 : NULL; field && *field == '\t';)
		pid = strtol(field + 1, &field, 10);
	return pid;
}

enum pm_file_identity pm_host_file_identity(const char *path, const struct pm_object *object)
{
	struct stat status;

	if (!object->inode || stat(path, &status))
		return PM_FILE_UNKNOWN;
	if (status.st_ino == object->inode)
		return PM_FILE_IS_MAPPED_ONE;
	return status.st_dev == makedev(object->major, object->minor) ? PM_FILE_IS_ANOTHER
								      : PM_FILE_UNKNOWN;
}
