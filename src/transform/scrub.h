/*
 * Keeps only the parts of a recording that are known to hold no data of the workload's or its
 * owner's. The lists are in scrub.c and, for users, in docs/sharing.md. Unwind first.
 */
#pragma once

#include "transform/edit.h"

struct pm_error *pm_scrub_edit_create(struct pm_edit **ret);
