/* Option groups that several commands offer. Pass them to cli_parse(). */
#pragma once

#include "session.h"

/* --time, --pid, --tid, --comm, --cpu and --event. It adds its stage to the session's plan. */
extern const struct argp cli_filter_group;
/* The samples that the filter has dropped. */
uint64_t cli_filter_skipped(const struct cli_session *session);

/* --itrace and --no-itrace. */
extern const struct argp cli_itrace_group;
/*
 * After parsing, adds the decoder to the plan if --itrace was given, or if `default_letters` is
 * not NULL and --no-itrace was not.
 */
struct pm_error *cli_itrace_plan(struct cli_session *session, const char *default_letters);
/* Whether the plan decodes traces, or --no-itrace said not to. */
bool cli_itrace_is_settled(const struct cli_session *session);
void cli_itrace_destroy(struct cli_itrace *itrace);

/* --symfs, --kallsyms, --vmlinux, --no-inline, --no-demangle and --max-stack. */
extern const struct argp cli_symbols_group;
struct pm_symbols;
/* After parsing, gives the session's one source of binaries and symbols. */
struct pm_error *cli_symbols_get(struct cli_session *session, struct pm_symbols **ret);
/* Prints the closing note on missing symbols and cut stacks. `main` calls it after a success. */
void cli_symbols_note(struct cli_session *session);
void cli_symbols_destroy(struct cli_symbols *symbols);
