/* The value of --symbols and --dsos. */
#pragma once

#include "base/error.h"
#include "base/intern.h"

/* The list is as for pm_user_names_add(), and must name something. */
struct pm_error *cli_names_add(struct pm_interner *names, const char *list);
