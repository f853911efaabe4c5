/* The stage that turns a sample that reads counters into a record for each counter that moved. */
#pragma once

#include "format/header.h"
#include "stream/batch.h"

struct pm_error *pm_counter_deltas_create(const struct pm_header *header, struct pm_stage **ret);
