#include "symbols/debuginfod.h"

#include <dlfcn.h>

typedef void *begin_function(void);
typedef void end_function(void *client);
typedef int find_function(void *client, const unsigned char *id, int id_size, char **path);

char *pm_debuginfod_fetch(enum pm_debuginfod_file file, const struct pm_build_id *id)
{
	/* It stays loaded, since its libcurl cannot be unloaded safely. */
	void *library = dlopen("libdebuginfod.so.1", RTLD_LAZY | RTLD_NODELETE);

	if (!library)
		return NULL;

	begin_function *begin = dlsym(library, "debuginfod_begin");
	end_function *end = dlsym(library, "debuginfod_end");
	find_function *find =
		dlsym(library, file == PM_DEBUGINFOD_DEBUG ? "debuginfod_find_debuginfo"
							   : "debuginfod_find_executable");
	void *client = begin && end && find ? begin() : NULL;
	char *path = NULL;

	if (client) {
		int fd = find(client, id->bytes, id->size, &path);

		pm_close(&fd);
		end(client);
	}
	dlclose(library);
	return path;
}
