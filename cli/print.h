/* For commands whose whole result is one text. */
#pragma once

#include "base/file.h"

static inline struct pm_error *cli_print(const struct pm_buffer *text)
{
	PM_TRY(pm_buffer_check(text));
	return pm_file_write(STDOUT_FILENO, "standard output", text->data, text->size);
}
