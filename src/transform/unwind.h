/* Replaces the registers and stack memory in samples with the call chain that they unwind to. */
#pragma once

#include "symbols/symbols.h"
#include "transform/edit.h"

/* `symbols` must outlive the run. */
struct pm_error *pm_unwind_edit_create(struct pm_symbols *symbols, struct pm_edit **ret);
