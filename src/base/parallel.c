#include "base/parallel.h"

#include <stdatomic.h>
#include <string.h>

#define BUCKET_LIMIT 256 /* so that a byte numbers them */
#define SMALLEST_BUCKET 1024
#define SAMPLES_PER_BUCKET 8

struct loop {
	size_t count, part_size;
	pm_part_work *work;
	void *context;
	atomic_size_t next;
	struct pm_error *_Atomic error;
};

struct loop_job {
	struct pm_job job;
	struct loop *loop;
};

static void take_parts(struct pm_job *job, unsigned worker)
{
	struct loop *loop = PM_CONTAINER_OF(job, struct loop_job, job)->loop;

	for (size_t start; !loop->error && (start = atomic_fetch_add(
						    &loop->next, loop->part_size)) < loop->count;) {
		struct pm_part part = {start, PM_MIN(start + loop->part_size, loop->count), worker};
		struct pm_error *error = loop->work(loop->context, part), *none = NULL;

		if (error && !atomic_compare_exchange_strong(&loop->error, &none, error))
			pm_error_free(error);
	}
}

struct pm_error *pm_parallel_for(struct pm_pool *pool, size_t count, size_t part_size,
				 pm_part_work *work, void *context)
{
	struct loop loop = {
		.count = count, .part_size = part_size, .work = work, .context = context};
	size_t job_count = PM_MIN((count + part_size - 1) / part_size, pm_pool_threads(pool));
	PM_AUTO_FREE struct loop_job *jobs = calloc(job_count + 1, sizeof(*jobs));

	PM_TRY_ALLOC(jobs);
	for (size_t i = 0; i < job_count; i++) {
		jobs[i] = (struct loop_job){{.run = take_parts}, &loop};
		pm_pool_submit(pool, &jobs[i].job);
	}
	for (size_t i = 0; i < job_count; i++)
		pm_pool_wait(pool, &jobs[i].job);
	return loop.error;
}

/* A sample sort: a few items set the bounds of buckets, and each bucket is sorted by itself. */
struct sort {
	uint8_t *items;
	size_t count, item_size;
	int (*compare)(const void *, const void *, void *);
	void *context;

	size_t bucket_count;
	uint8_t *spare;	  /* the sorted samples, and later the items by bucket */
	uint8_t *buckets; /* by item */
	size_t starts[BUCKET_LIMIT + 1];
};

static void sort_samples(struct sort *sort)
{
	size_t count = sort->bucket_count * SAMPLES_PER_BUCKET, size = sort->item_size;

	for (size_t i = 0; i < count; i++)
		memcpy(sort->spare + i * size, sort->items + sort->count / count * i * size, size);
	qsort_r(sort->spare, count, size, sort->compare, sort->context);
}

static struct pm_error *choose_buckets(void *context, struct pm_part part)
{
	struct sort *sort = context;
	size_t stride = SAMPLES_PER_BUCKET * sort->item_size;

	for (size_t i = part.start; i < part.end; i++) {
		size_t bucket = 0;

		for (size_t left = sort->bucket_count; left > 1; left -= left / 2)
			if (sort->compare(sort->spare + (bucket + left / 2) * stride,
					  sort->items + i * sort->item_size, sort->context) <= 0)
				bucket += left / 2;
		sort->buckets[i] = bucket;
	}
	return NULL;
}

static void fill_buckets(struct sort *sort)
{
	size_t size = sort->item_size;

	for (size_t i = 0; i < sort->count; i++)
		sort->starts[sort->buckets[i]]++;
	for (size_t bucket = 1; bucket <= sort->bucket_count; bucket++)
		sort->starts[bucket] += sort->starts[bucket - 1];
	for (size_t i = sort->count; i-- > 0;)
		memcpy(sort->spare + --sort->starts[sort->buckets[i]] * size,
		       sort->items + i * size, size);
}

static struct pm_error *sort_bucket(void *context, struct pm_part bucket)
{
	struct sort *sort = context;
	size_t offset = sort->starts[bucket.start] * sort->item_size;
	size_t count = sort->starts[bucket.end] - sort->starts[bucket.start];

	qsort_r(memcpy(sort->items + offset, sort->spare + offset, count * sort->item_size), count,
		sort->item_size, sort->compare, sort->context);
	return NULL;
}

struct pm_error *pm_parallel_sort(struct pm_pool *pool, void *items, size_t count, size_t item_size,
				  int (*compare)(const void *, const void *, void *), void *context)
{
	size_t useful = PM_MIN(4 * pm_pool_threads(pool), BUCKET_LIMIT);
	struct sort sort = {items,     count,
			    item_size, compare,
			    context,   .bucket_count = PM_MIN(count / SMALLEST_BUCKET, useful)};

	if (sort.bucket_count < 2) {
		if (count)
			qsort_r(items, count, item_size, compare, context);
		return NULL;
	}

	PM_AUTO_FREE uint8_t *memory = malloc(count * (item_size + 1));

	PM_TRY_ALLOC(memory);
	sort.spare = memory;
	sort.buckets = memory + count * item_size;
	sort_samples(&sort);
	PM_TRY(pm_parallel_for(pool, count, SMALLEST_BUCKET, choose_buckets, &sort));
	fill_buckets(&sort);
	return pm_parallel_for(pool, sort.bucket_count, 1, sort_bucket, &sort);
}
