#include "base/parallel_text.h"

#include "base/locked.h"

#define LONG_TEXT (256 * PM_KIB)

struct worker_text {
	struct pm_buffer text;
	PM_CACHE_PADDING;
};

struct pm_text_loop {
	const struct pm_parallel_text *options;
	struct worker_text *workers;

	pthread_mutex_t lock;
	pthread_cond_t moved_on;
	size_t turn; /* the first item of the part that may write */
	bool has_failed;
};

/* Parts start in order, so the one whose turn it is has a thread and never waits. */
static struct pm_error *write_in_turn(struct pm_text_part *part)
{
	struct pm_text_loop *loop = part->loop;
	PM_LOCKED(&loop->lock);

	while (loop->turn != part->items.start && !loop->has_failed)
		pthread_cond_wait(&loop->moved_on, &loop->lock);
	if (loop->has_failed) {
		part->text->size = 0;
		return NULL;
	}
	PM_TRY(pm_progress(loop->options->monitor, 1, 1));
	return pm_output_drain(loop->options->output, part->text);
}

struct pm_error *pm_text_part_spill(struct pm_text_part *part)
{
	return part->text->size < LONG_TEXT ? NULL : write_in_turn(part);
}

static struct pm_error *put_part(void *context, struct pm_part items)
{
	struct pm_text_loop *loop = context;
	struct pm_text_part part = {items, &loop->workers[items.worker].text, loop};
	struct pm_error *error =
		loop->options->put(loop->options->context, &part) ?: write_in_turn(&part);
	PM_LOCKED(&loop->lock);

	loop->turn = items.end;
	loop->has_failed |= error != NULL;
	pthread_cond_broadcast(&loop->moved_on);
	return error;
}

struct pm_error *pm_parallel_text_write(const struct pm_parallel_text *options)
{
	unsigned threads = pm_pool_threads(options->pool);
	PM_AUTO_FREE struct worker_text *workers = calloc(threads, sizeof(*workers));
	struct pm_text_loop loop = {options, workers, .lock = PTHREAD_MUTEX_INITIALIZER,
				    .moved_on = PTHREAD_COND_INITIALIZER};

	PM_TRY_ALLOC(workers);

	struct pm_error *error =
		pm_parallel_for(options->pool, options->count, options->part_size, put_part, &loop);

	for (unsigned i = 0; i < threads; i++)
		pm_buffer_free(&workers[i].text);
	return error;
}
