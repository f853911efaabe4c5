/*
 * The worker pool. One thread owns it, submits jobs and waits for them; while it waits it works
 * too, so a pool of one thread starts no other.
 */
#pragma once

#include "base/error.h"

/* Embed a job in the structure that holds its input, output and error. */
struct pm_job {
	/* Runs beside other jobs. `worker` is below pm_pool_threads() and names the thread. */
	void (*run)(struct pm_job *job, unsigned worker);
	/* Optional. Runs after `run`, one job at a time, in the order of submission. */
	void (*commit)(struct pm_job *job);

	/* The pool's own; all zeros is a job that is not submitted. */
	struct pm_job *next_to_run;
	struct pm_job *next_to_commit;
	bool pending;
	bool ran;
};

struct pm_pool;

/* The CPUs that the process may run on. */
unsigned pm_usable_cpus(void);

/* `threads` counts the owner; 0 means one for each CPU that the process may use. */
struct pm_error *pm_pool_create(unsigned threads, struct pm_pool **ret);

/* Every submitted job must have been waited for. */
void pm_pool_destroy(struct pm_pool *pool);

unsigned pm_pool_threads(const struct pm_pool *pool);
void pm_pool_submit(struct pm_pool *pool, struct pm_job *job);

/* Returns when the job has run and is committed, or at once if it is not submitted. */
void pm_pool_wait(struct pm_pool *pool, struct pm_job *job);
