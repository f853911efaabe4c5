/* --weight, for every command that sums samples. */
#pragma once

#include "session.h"
#include "sinks/profile/profile.h"

/* List it among a parser's children. Its input is the enum pm_weight to set. */
extern const struct argp cli_weight_argp;
