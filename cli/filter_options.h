/* For commands that do more with the filters than offer cli_filter_group. */
#pragma once

#include "session.h"
#include "transform/selection.h"

/* What the filter options do, for a command that has a spelling of its own. */
struct pm_error *cli_filter_add(struct cli_session *session, enum pm_criterion criterion,
				const char *text);

/* NULL if no filter was given. */
const struct pm_selection *cli_filter_selection(const struct cli_session *session);

/* Moves --pid, --tid and --comm to an empty selection, for a command that applies them itself. */
void cli_filter_take_tasks(struct cli_session *session, struct pm_selection *tasks);
