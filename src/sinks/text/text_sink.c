#include "sinks/text/text_sink.h"

#include "base/parallel.h"

struct pm_error *pm_text_sink_begin(struct pm_text_sink *text, const struct pm_run *run)
{
	if (text->run)
		return pm_error_new(PM_ERROR_USAGE, "%s can hold only one recording",
				    text->output->name);
	text->run = run;
	text->appender = (struct pm_appender){.fd = text->output->fd, .name = text->output->name};
	text->pipe = (struct pm_pipe_writer){.fd = text->output->fd, .name = text->output->name};
	PM_TRY_ALLOC(text->slots = calloc(run->slots, sizeof(*text->slots)));
	text->slot_count = run->slots;
	PM_TRY_ALLOC(text->workers = calloc(run->workers + 1, sizeof(*text->workers)));
	text->worker_count = run->workers + 1;
	PM_TRY(pm_symbolizer_create(text->symbols, run->reader, &text->symbolizer));
	for (size_t i = 0; i < text->worker_count; i++) {
		text->workers[i].cache.users = &text->cache_users;
		PM_TRY(pm_resolver_create(text->symbolizer, &text->workers[i].resolver));
	}
	return NULL;
}

struct pm_error *pm_text_sink_drain(struct pm_text_sink *text, struct pm_buffer *buffer)
{
	text->bytes_written += buffer->size;
	struct pm_bytes bytes = pm_buffer_view(buffer);
	buffer->size = 0;
	PM_TRY(pm_buffer_check(buffer));
	return text->output->draft_path ? pm_appender_add(&text->appender, &bytes, 1)
					: pm_pipe_writer_put(&text->pipe, bytes);
}

size_t pm_text_sink_slot_size(const struct pm_sink *sink, unsigned slot)
{
	return PM_CONTAINER_OF(sink, struct pm_text_sink, sink)->slots[slot].text.capacity;
}

static void release_worker(struct pm_text_worker *worker)
{
	pm_resolver_destroy(PM_TAKE(worker->resolver));
	pm_site_cache_free(&worker->cache);
	pm_buffer_free(&worker->scratch);
}

static void release_workers(struct pm_text_sink *text)
{
	while (text->worker_count)
		release_worker(&text->workers[--text->worker_count]);
	pm_symbolizer_destroy(PM_TAKE(text->symbolizer));
}

static struct pm_error *release_in_job(void *workers, struct pm_part part)
{
	release_worker((struct pm_text_worker *)workers + part.start);
	return NULL;
}

struct pm_error *pm_text_sink_end(struct pm_sink *sink)
{
	struct pm_text_sink *text = PM_CONTAINER_OF(sink, struct pm_text_sink, sink);
	size_t used = text->run->workers;

	/* A resolver ends by looking up each sampled site. Unused threads need not start. */
	while (used && !text->workers[used - 1].cache.is_in_use)
		used--;
	PM_TRY(pm_parallel_for(text->run->pool, used, 1, release_in_job, text->workers));
	release_workers(text);
	return NULL;
}

struct pm_error *pm_text_sink_finish(struct pm_sink *sink)
{
	return pm_appender_flush(&PM_CONTAINER_OF(sink, struct pm_text_sink, sink)->appender);
}

struct pm_error *pm_text_sink_publish(struct pm_sink *sink)
{
	return pm_output_commit(PM_CONTAINER_OF(sink, struct pm_text_sink, sink)->output);
}

void pm_text_sink_free(struct pm_text_sink *text)
{
	release_workers(text);
	for (size_t i = 0; i < text->slot_count; i++)
		pm_buffer_free(&text->slots[i].text);
	free(text->workers);
	free(text->slots);
	pm_trace_compiler_free(&text->trace_compiler);
	pm_appender_free(&text->appender);
	pm_pipe_writer_free(&text->pipe);
	pm_output_destroy(text->output);
}
