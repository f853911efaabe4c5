/* Placeholder. */
#include "convert.h"
static const struct argp argp;
static struct pm_error *plan(struct cli_session *session, void *options)
{
	(void)session, (void)options;
	return NULL;
}
const struct cli_outputs cli_profile_outputs = {.argp = &argp, .options_size = 1, .plan = plan};
