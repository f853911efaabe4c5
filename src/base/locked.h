/* A lock held to the end of the scope. */
#pragma once

#include <pthread.h>

#include "base/macros.h"

#define PM_LOCK_ATTEMPTS 8000 /* some tens of microseconds */

/* Tries for a while before it sleeps: being woken takes longer than most cache misses do. */
static inline void pm_lock(pthread_mutex_t *mutex)
{
	for (int attempt = 0; attempt < PM_LOCK_ATTEMPTS; attempt++)
		if (pthread_mutex_trylock(mutex) == 0)
			return;
	pthread_mutex_lock(mutex);
}

static inline void pm_unlock(pthread_mutex_t **mutex)
{
	pthread_mutex_unlock(*mutex);
}

#define PM_LOCKED(mutex) \
	PM_AUTO(pm_unlock) PM_UNUSED pthread_mutex_t *locked_ = (pm_lock(mutex), (mutex))
