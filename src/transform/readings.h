/* A number for each counter that samples read. An inherited counter has one for each thread. */
#pragma once

#include "base/table.h"
#include "format/sample.h"

/* All zeros is empty. */
struct pm_readings {
	struct pm_table shared;	   /* by id */
	struct pm_table by_thread; /* a table like it for each thread */
};

/* The numbers of this sample's counters, by id. NULL means no memory. */
struct pm_table *pm_readings_of(struct pm_readings *readings, const struct pm_sample *sample);

/* For a thread that has exited: the next one with its tid counts from 0. */
void pm_readings_forget(struct pm_readings *readings, int32_t tid);

void pm_readings_free(struct pm_readings *readings);
