/* The start of a text file as an editor saved it. */
#pragma once

#include "base/cursor.h"
#include "base/error.h"

/* Skips a UTF-8 byte order mark, and refuses what is not text in UTF-8 or the like. */
static inline struct pm_error *pm_user_text_open(const char *name, struct pm_bytes contents,
						 struct pm_cursor *text)
{
	*text = pm_cursor_over(contents, false);
	if (memchr(text->at, '\0', contents.size))
		return pm_error_new(PM_ERROR_USAGE,
				    "%s: it has NUL bytes, as UTF-16 does; save it as UTF-8", name);
	if (pm_bytes_start_with((struct pm_bytes){text->at, contents.size}, "\xef\xbb\xbf"))
		pm_cursor_bytes(text, 3);
	return NULL;
}
