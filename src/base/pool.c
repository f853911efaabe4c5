#include "base/pool.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>

struct worker {
	struct pm_pool *pool;
	pthread_t thread;
};

struct pm_pool {
	pthread_mutex_t lock;
	pthread_cond_t work_arrived;
	pthread_cond_t job_ended;
	struct pm_job *first_to_run, **run_tail;
	struct pm_job *first_to_commit, **commit_tail;
	bool committing;
	bool stopping;
	unsigned threads;
	unsigned started; /* the owner is worker 0 */
	unsigned idle;
	struct worker workers[];
};

/* The two kinds of work. Each is called and returns with the lock held; false means none to do. */
static bool run_one(struct pm_pool *pool, unsigned worker)
{
	struct pm_job *job = pool->first_to_run;

	if (!job)
		return false;
	pool->first_to_run = job->next_to_run;
	if (!pool->first_to_run)
		pool->run_tail = &pool->first_to_run;
	pthread_mutex_unlock(&pool->lock);
	job->run(job, worker);
	pthread_mutex_lock(&pool->lock);
	job->ran = true;
	if (!job->commit) {
		job->pending = false;
		pthread_cond_signal(&pool->job_ended);
	}
	return true;
}

static bool can_commit(const struct pm_pool *pool)
{
	return pool->first_to_commit && pool->first_to_commit->ran && !pool->committing;
}

static bool commit_one(struct pm_pool *pool)
{
	struct pm_job *job = pool->first_to_commit;

	if (!can_commit(pool))
		return false;
	pool->first_to_commit = job->next_to_commit;
	if (!pool->first_to_commit)
		pool->commit_tail = &pool->first_to_commit;
	pool->committing = true;
	pthread_mutex_unlock(&pool->lock);
	job->commit(job);
	pthread_mutex_lock(&pool->lock);
	pool->committing = false;
	job->pending = false;
	pthread_cond_signal(&pool->job_ended);
	return true;
}

static void *work(void *argument)
{
	struct worker *self = argument;
	struct pm_pool *pool = self->pool;

	pthread_mutex_lock(&pool->lock);
	while (!pool->stopping) {
		/* Commits come first: they are serial, and they free the jobs that the owner needs.
		 */
		if (commit_one(pool) || run_one(pool, self - pool->workers))
			continue;
		pool->idle++;
		pthread_cond_wait(&pool->work_arrived, &pool->lock);
		pool->idle--;
	}
	pthread_mutex_unlock(&pool->lock);
	return NULL;
}

/* Without the thread, the work is only slower. Signals stay with the program's own threads. */
static void start_worker(struct pm_pool *pool)
{
	struct worker *worker = &pool->workers[pool->started];
	sigset_t blocked, previous;

	sigfillset(&blocked);
	sigdelset(&blocked, SIGPIPE);
	pthread_sigmask(SIG_BLOCK, &blocked, &previous);
	worker->pool = pool;
	if (pthread_create(&worker->thread, NULL, work, worker) == 0)
		pool->started++;
	pthread_sigmask(SIG_SETMASK, &previous, NULL);
}

void pm_pool_submit(struct pm_pool *pool, struct pm_job *job)
{
	pthread_mutex_lock(&pool->lock);
	/* Threads start only when jobs queue up, so a small input never pays for one. */
	if (pool->first_to_run && !pool->idle && pool->started < pool->threads)
		start_worker(pool);
	*job = (struct pm_job){.run = job->run, .commit = job->commit, .pending = true};
	*pool->run_tail = job;
	pool->run_tail = &job->next_to_run;
	if (job->commit) {
		*pool->commit_tail = job;
		pool->commit_tail = &job->next_to_commit;
	}
	pthread_mutex_unlock(&pool->lock);
	pthread_cond_signal(&pool->work_arrived);
}

void pm_pool_wait(struct pm_pool *pool, struct pm_job *job)
{
	pthread_mutex_lock(&pool->lock);
	while (job->pending) {
		if (!commit_one(pool) && !run_one(pool, 0))
			pthread_cond_wait(&pool->job_ended, &pool->lock);
	}
	if (can_commit(pool))
		pthread_cond_signal(&pool->work_arrived);
	pthread_mutex_unlock(&pool->lock);
}

unsigned pm_usable_cpus(void)
{
	cpu_set_t cpus;

	/* The call fails only on a machine with more CPUs than the set holds. */
	return sched_getaffinity(0, sizeof(cpus), &cpus) == 0 ? CPU_COUNT(&cpus) : CPU_SETSIZE;
}

struct pm_error *pm_pool_create(unsigned threads, struct pm_pool **ret)
{
	threads = threads ? threads : pm_usable_cpus();
	struct pm_pool *pool = calloc(1, sizeof(*pool) + threads * sizeof(pool->workers[0]));

	PM_TRY_ALLOC(pool);
	pthread_mutex_init(&pool->lock, NULL);
	pthread_cond_init(&pool->work_arrived, NULL);
	pthread_cond_init(&pool->job_ended, NULL);
	pool->run_tail = &pool->first_to_run;
	pool->commit_tail = &pool->first_to_commit;
	pool->threads = threads;
	pool->started = 1;
	*ret = pool;
	return NULL;
}

void pm_pool_destroy(struct pm_pool *pool)
{
	if (!pool)
		return;
	pthread_mutex_lock(&pool->lock);
	pool->stopping = true;
	pthread_cond_broadcast(&pool->work_arrived);
	pthread_mutex_unlock(&pool->lock);
	for (unsigned i = 1; i < pool->started; i++)
		pthread_join(pool->workers[i].thread, NULL);
	pthread_cond_destroy(&pool->job_ended);
	pthread_cond_destroy(&pool->work_arrived);
	pthread_mutex_destroy(&pool->lock);
	free(pool);
}

unsigned pm_pool_threads(const struct pm_pool *pool)
{
	return pool->threads;
}
