/* Prints one table of a report. */
#pragma once

#include "sinks/inspect/listing.h"
#include "sinks/report/rows.h"

/* The keys that have a column: one that a filter limits to a single value needs none. */
struct pm_sort_keys pm_shown_keys(const struct pm_report_options *options);

/* That single value, or NULL. */
const struct pm_atom *pm_only_value(const struct pm_report_options *options, enum pm_sort_key key);

/* The column headings, and the rows with their call graphs. */
struct pm_error *pm_table_print(struct pm_rows *rows, struct pm_listing *listing);
