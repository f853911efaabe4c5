/*
 * Time order within each CPU, which is much cheaper than total order: a CPU's records are in order
 * already, but for a few stragglers. This stage lifts those out, puts them back in their place and
 * passes everything else on without a copy. Where stragglers are many, total order takes over.
 */
#pragma once

#include "stream/order.h"

/* Its upstream must be the reader, whose events must all sample the CPU. */
struct pm_error *pm_cpu_order_create(const struct pm_order_options *options, struct pm_stage **ret);
