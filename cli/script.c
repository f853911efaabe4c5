/* Placeholder. */
#include "commands.h"

struct pm_error *cli_script(struct cli_session *session, int argc, char **argv)
{
	(void)session, (void)argc, (void)argv;
	return pm_error_new(PM_ERROR_USAGE, "not built yet");
}
