/* The value of --symbols and --dsos. */
#pragma once

#include "base/error.h"
#include "base/intern.h"

/* Adds the names in a list with commas or line ends between them. */
struct pm_error *cli_names_add(struct pm_interner *names, const char *list);
