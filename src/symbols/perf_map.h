/* The /tmp/perf-PID.map that a JIT compiler writes: a line of START SIZE NAME for each function. */
#pragma once

#include "symbols/symbol_table.h"

/*
 * Fills and finishes the table, in the order of the lines, so pm_ranges_find() gives the newest
 * code at an address. Other lines are skipped. False means no memory.
 */
bool pm_perf_map_parse(struct pm_bytes text, struct pm_symbol_table *table);
