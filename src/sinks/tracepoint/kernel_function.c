#include "sinks/tracepoint/kernel_function.h"

static struct pm_error *locate(const struct pm_kernel_function_search *search, uint64_t address,
			       const struct pm_location **ret)
{
	struct pm_frame frame;

	PM_TRY(pm_resolver_frame(search->resolver, search->context, PM_CPUMODE_KERNEL, address, 0,
				 &frame));
	PM_TRY_ALLOC(*ret = pm_resolver_locate(search->resolver, &frame.site));
	return NULL;
}

struct pm_bytes pm_find_kernel_function(void *context, uint64_t address, uint64_t *offset)
{
	struct pm_kernel_function_search *search = context;
	const struct pm_location *location = NULL;

	if (!search->error)
		search->error = locate(search, address, &location);
	*offset = location ? location->offset : 0;
	return pm_bytes_of(location && location->name ? location->name : "");
}
