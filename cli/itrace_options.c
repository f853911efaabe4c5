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
#include "itrace_options.h"
struct pm_error *cli_itrace_plan_rewrite(struct cli_session *session, bool strip,
					 struct pm_sink *perf_data_sink)
{
	(void)session, (void)perf_data_sink;
	return strip ? pm_error_new(PM_ERROR_USAGE, "--strip option requires --itrace option") : NULL;
}
bool cli_itrace_is_given(const struct cli_session *session)
{
	return session->itrace;
}
