/* Placeholder. */
#include "groups.h"
const struct argp cli_symbols_group;
struct pm_error *cli_symbols_get(struct cli_session *session, struct pm_symbols **ret)
{
	(void)session;
	*ret = NULL;
	return NULL;
}
void cli_symbols_note(struct cli_session *session)
{
	(void)session;
}
void cli_symbols_destroy(struct cli_symbols *symbols)
{
	(void)symbols;
}
