/*
 * The worker pool. A thread that waits for a job runs other jobs meanwhile, so a pool of one thread
 * starts no other, and a job may submit jobs and wait for them.
 */
#pragma once

#include "base/error.h"

/* The most threads that a user may ask for. */
#define PM_THREAD_LIMIT 1024

/* Embed a job in the structure that holds its input, output and error. */
struct pm_job {
	/* Runs beside other jobs. `worker` is below pm_pool_threads() and names the thread. */
	void (*run)(struct pm_job *job, unsigned worker);

	/* The pool's own; all zeros is a job that is not submitted. */
	struct pm_job *next;
	bool pending;
};

struct pm_pool;

/* The CPUs that the process may run on. */
unsigned pm_usable_cpus(void);

/* `threads` counts the caller's, which is worker 0; 0 means one for each usable CPU. */
struct pm_error *pm_pool_create(unsigned threads, struct pm_pool **ret);

/* Every submitted job must have been waited for. */
void pm_pool_destroy(struct pm_pool *pool);

unsigned pm_pool_threads(const struct pm_pool *pool);
void pm_pool_submit(struct pm_pool *pool, struct pm_job *job);

/* Returns when the job has run, or at once if it is not submitted. */
void pm_pool_wait(struct pm_pool *pool, struct pm_job *job);

/* Submits a job that nobody waits for by name. It may be posted again as soon as it has started. */
void pm_pool_post(struct pm_pool *pool, struct pm_job *job);

/* Returns when no job is queued or running. Not for use inside a job. */
void pm_pool_drain(struct pm_pool *pool);
