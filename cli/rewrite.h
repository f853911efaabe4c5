/* What inject, record and archive share: the choice of container, and the way to the sink. */
#pragma once

#include "session.h"
#include "sinks/perf_data/sink.h"
#include "symbols/symbols.h"

/*
 * The container for `output`: `chosen` unless that is 0, then pipe format for "-", then the config
 * key data.format, and then `usual`.
 */
struct pm_error *cli_choose_container(const struct cli_session *session, enum pm_container chosen,
				      const char *output, enum pm_container usual,
				      enum pm_container *ret);

/* Adds the perf.data sink to the session's plan. */
struct pm_error *cli_plan_perf_data(struct cli_session *session, int fd, const char *name,
				    const struct pm_perf_data_options *options,
				    struct pm_sink **ret);

/* Has the sink unwind stacks and then, with `scrub`, keep only what is harmless. */
struct pm_error *cli_plan_unwinding(struct pm_symbols *symbols, bool scrub, struct pm_sink *sink);

/* Fails if filters were given and the output would have a hardware trace, which they cannot cut. */
struct pm_error *cli_refuse_uncut_trace(const struct cli_session *session,
					struct pm_reader *reader);

/* After a run that scrubbed the recording without decoding its trace, if it has one. */
void cli_warn_of_scrubbed_trace(const struct cli_session *session, struct pm_reader *reader);
