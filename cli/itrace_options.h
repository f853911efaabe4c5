/* What `inject` needs of --itrace, beyond the option group. */
#pragma once

#include "session.h"

/*
 * After parsing, and in place of cli_itrace_plan(): if --itrace was given, adds the decoder and
 * tells the perf.data sink what decoding, and `strip`, remove.
 */
struct pm_error *cli_itrace_plan_rewrite(struct cli_session *session, bool strip,
					 struct pm_sink *perf_data_sink);

/* Whether --itrace was given. */
bool cli_itrace_is_given(const struct cli_session *session);
