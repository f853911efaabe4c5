/* Placeholder. */
#include "groups.h"
const struct argp cli_itrace_group;
struct pm_error *cli_itrace_plan(struct cli_session *session, const char *default_letters)
{
	(void)session, (void)default_letters;
	return NULL;
}
void cli_itrace_destroy(struct cli_itrace *itrace)
{
	(void)itrace;
}
