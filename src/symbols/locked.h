/* A lock held to the end of the scope. */
#pragma once

#include <pthread.h>

#include "base/macros.h"

static inline void pm_unlock(pthread_mutex_t **mutex)
{
	pthread_mutex_unlock(*mutex);
}

#define PM_LOCKED(mutex) \
	PM_AUTO(pm_unlock) PM_UNUSED pthread_mutex_t *locked_ = (pthread_mutex_lock(mutex), (mutex))
