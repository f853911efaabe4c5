/* Where a command may write. */
#pragma once

#include "base/output.h"
#include "session.h"

/* Refuses a file that another option has claimed, however the two spell its path. */
struct pm_error *cli_claim_path(struct cli_session *session, const char *path);

/* Claims an output, and refuses one of the inputs, which replacing it would destroy. */
struct pm_error *cli_check_output(struct cli_session *session, const char *path);

/* What --force makes of an output that exists. */
enum pm_existing cli_existing(const struct cli_session *session);

/* For binary data. */
struct pm_error *cli_refuse_terminal(const struct pm_output *output);

/* In any letter case. */
bool cli_has_extension(const char *path, const char *extension);

/* For a command whose whole result is one text. */
struct pm_error *cli_print(const struct pm_buffer *text);
