/* For commands that do more with the filters than offer cli_filter_group. */
#pragma once

#include "session.h"
#include "transform/selection.h"

/* What the filter options do, for a command that has a spelling of its own. */
struct pm_error *cli_filter_add(struct cli_session *session, enum pm_criterion criterion,
				const char *text);

/* NULL if no filter was given. */
const struct pm_selection *cli_filter_selection(const struct cli_session *session);
