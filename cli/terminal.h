/* The program's side of the library's monitor: messages, the progress bar and Ctrl-C. */
#pragma once

#include "session.h"

/* From here on a signal cancels the work, so that unfinished outputs are removed. */
void cli_terminal_start(struct cli_session *session);

/* The work has stopped: takes the progress bar away. */
void cli_terminal_stop(void);

/* Prints "perfmill: LABELMESSAGE" on standard error, with unprintable bytes escaped. */
void cli_complain(const char *label, const char *message);

/* If a signal came, ends the program by it, as its parent expects. */
void cli_terminal_pass_signal_on(void);
