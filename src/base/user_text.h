/* Text as users save and type it: a file from any editor, or an option such as "$(cat FILE)". */
#pragma once

#include "base/cursor.h"
#include "base/error.h"
#include "base/intern.h"

/* What may stand around a typed value, or between the words of one. */
#define PM_BLANKS " \t\r\n"

/* Over a file's text, past its UTF-8 byte order mark. */
struct pm_cursor pm_user_text_lines(struct pm_bytes contents);

/* Reads a line, without its LF, CRLF or CR. The last line needs none. */
struct pm_bytes pm_user_text_line(struct pm_cursor *text);

/* As pm_user_text_lines(), but it refuses what is not text in UTF-8 or the like. */
struct pm_error *pm_user_text_open(const char *name, struct pm_bytes contents,
				   struct pm_cursor *text);

/* Past the byte order mark and the blanks that a typed value may start with. */
const char *pm_user_text_start(const char *typed);

struct pm_bytes pm_user_text_trim(struct pm_bytes text);

/* Whether that word was typed, in any letter case and with any blanks around it. */
bool pm_user_word_is(const char *typed, const char *word);

/*
 * Calls `add` for each name in a list with commas or line ends between them. An item file://PATH
 * stands for the lines of that file. A name is never blank, but keeps the blanks at its ends.
 */
struct pm_error *pm_user_names_add(struct pm_interner *names, const char *list,
				   bool (*add)(struct pm_interner *names, struct pm_bytes typed));
