/* Placeholder. */
#include "groups.h"
const struct argp cli_filter_group;
uint64_t cli_filter_skipped(const struct cli_session *session)
{
	(void)session;
	return 0;
}
void cli_filter_destroy(struct cli_filter *filter)
{
	(void)filter;
}
