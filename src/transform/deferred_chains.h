/*
 * The stage that joins a sample to the user part of its call chain, which the kernel writes later,
 * on the way back to user space. The sample waits for that record and comes out just before it. A
 * sample whose record never comes loses its cookie, which is no address.
 */
#pragma once

#include "stream/batch.h"

struct pm_error *pm_deferred_chains_create(struct pm_stage **ret);
