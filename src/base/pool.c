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
	pthread_cond_t work_arrived; /* wakes one idle worker */
	pthread_cond_t changed;	     /* wakes the few threads that wait for jobs */
	struct pm_job *queue, **queue_tail;
	size_t queued, unfinished;
	unsigned idle; /* workers that will take a job as soon as they wake */
	bool stopping;
	unsigned threads;
	unsigned started;
	struct worker workers[];
};

/* Called with the lock held, which it gives up while the job runs. False means no job. */
static bool run_one(struct pm_pool *pool, unsigned worker)
{
	struct pm_job *job = pool->queue;

	if (!job)
		return false;
	pool->queue = job->next;
	pool->queued--;
	if (!pool->queue)
		pool->queue_tail = &pool->queue;
	bool awaited = job->pending;
	pthread_mutex_unlock(&pool->lock);
	job->run(job, worker);
	pthread_mutex_lock(&pool->lock);
	if (awaited)
		job->pending = false;
	if (--pool->unfinished == 0 || awaited)
		pthread_cond_broadcast(&pool->changed);
	return true;
}

static void *work(void *argument)
{
	struct worker *self = argument;
	struct pm_pool *pool = self->pool;

	pthread_mutex_lock(&pool->lock);
	while (!pool->stopping) {
		if (run_one(pool, self - pool->workers))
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

static void enqueue(struct pm_pool *pool, struct pm_job *job, bool awaited)
{
	pthread_mutex_lock(&pool->lock);
	/* Threads start only when those there are have work, so a small input needs few. */
	if (pool->unfinished++ >= pool->started && pool->started < pool->threads)
		start_worker(pool);
	pool->queued++;
	job->next = NULL;
	job->pending = awaited;
	*pool->queue_tail = job;
	pool->queue_tail = &job->next;
	pthread_cond_broadcast(&pool->changed);
	pthread_cond_signal(&pool->work_arrived);
	pthread_mutex_unlock(&pool->lock);
}

void pm_pool_submit(struct pm_pool *pool, struct pm_job *job)
{
	enqueue(pool, job, true);
}

void pm_pool_post(struct pm_pool *pool, struct pm_job *job)
{
	enqueue(pool, job, false);
}

static unsigned calling_worker(const struct pm_pool *pool)
{
	for (unsigned i = 1; i < pool->started; i++)
		if (pthread_equal(pool->workers[i].thread, pthread_self()))
			return i;
	return 0;
}

/* A thread that waits for a job may hold up all the others, so it leaves other jobs to the idle. */
static bool should_help(const struct pm_pool *pool, const struct pm_job *awaited)
{
	return !awaited || pool->queue == awaited || pool->queued > pool->idle;
}

/* Works until the job is done or, without one, until all are. */
static void work_until(struct pm_pool *pool, const struct pm_job *job)
{
	pthread_mutex_lock(&pool->lock);
	while (job ? job->pending : pool->unfinished > 0)
		if (!should_help(pool, job) || !run_one(pool, calling_worker(pool)))
			pthread_cond_wait(&pool->changed, &pool->lock);
	pthread_mutex_unlock(&pool->lock);
}

void pm_pool_wait(struct pm_pool *pool, struct pm_job *job)
{
	work_until(pool, job);
}

void pm_pool_drain(struct pm_pool *pool)
{
	work_until(pool, NULL);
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
	pthread_cond_init(&pool->changed, NULL);
	pool->queue_tail = &pool->queue;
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
	pthread_cond_destroy(&pool->changed);
	pthread_cond_destroy(&pool->work_arrived);
	pthread_mutex_destroy(&pool->lock);
	free(pool);
}

unsigned pm_pool_threads(const struct pm_pool *pool)
{
	return pool->threads;
}
