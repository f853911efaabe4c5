/* Sorting for the few stretches of a recording that are not in time order already. */
#pragma once

#include "format/record.h"

/* Stable, and linear for records that rise or, as in an overwritable buffer, fall. */
struct pm_error *pm_sort_by_time(struct pm_record *records, size_t count);
