#include "sinks/profile/output_sink.h"

struct output_sink {
	struct pm_sink sink;
	const struct pm_output_format *format;
	const void *source;
	struct pm_output *output;
};

static struct output_sink *self_of(struct pm_sink *sink)
{
	return PM_CONTAINER_OF(sink, struct output_sink, sink);
}

static struct pm_error *begin(struct pm_sink *sink, const struct pm_run *run)
{
	const struct pm_output *output = self_of(sink)->output;
	const struct stat *input = &pm_reader_facts(run->reader)->status;
	struct stat target;

	if (output->target_path && stat(output->target_path, &target) == 0 &&
	    target.st_dev == input->st_dev && target.st_ino == input->st_ino)
		return pm_error_new(PM_ERROR_USAGE, "%s is also the input; choose another output",
				    output->name);
	return NULL;
}

static struct pm_error *finish(struct pm_sink *sink)
{
	struct output_sink *self = self_of(sink);

	return self->format->write(self->source, self->output);
}

static struct pm_error *publish(struct pm_sink *sink)
{
	return pm_output_commit(self_of(sink)->output);
}

static void destroy(struct pm_sink *sink)
{
	pm_output_destroy(self_of(sink)->output);
	free(self_of(sink));
}

struct pm_error *pm_output_sink_plan(struct pm_plan *plan, const struct pm_output_format *format,
				     const void *source, const char *path,
				     enum pm_existing existing)
{
	static const struct pm_sink_ops ops = {
		.begin = begin, .finish = finish, .publish = publish, .destroy = destroy};
	struct output_sink *self = malloc(sizeof(*self));

	PM_TRY_ALLOC(self);
	*self = (struct output_sink){.sink.ops = &ops, .format = format, .source = source};
	PM_TRY(pm_plan_add_sink(plan, &self->sink));
	PM_TRY(pm_output_open(path, existing, &self->output));
	if (format->is_binary && isatty(self->output->fd))
		return pm_error_new(
			PM_ERROR_USAGE,
			"binary output would go to a terminal; redirect it or name a file");
	return NULL;
}
