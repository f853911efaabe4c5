#include "sinks/profile/output_sink.h"

#include <fcntl.h>

struct output_sink {
	struct pm_sink sink;
	pm_output_writer *write;
	const void *source;
	struct pm_output *output;
	bool is_filling; /* an empty file, which a failure leaves empty */
};

static struct output_sink *self_of(struct pm_sink *sink)
{
	return PM_CONTAINER_OF(sink, struct output_sink, sink);
}

static struct pm_error *finish(struct pm_sink *sink)
{
	struct output_sink *self = self_of(sink);
	struct pm_error *error = self->write(self->source, self->output);

	if (error && self->is_filling && ftruncate(self->output->fd, 0) < 0)
		return pm_error_wrap(error, "%s is left incomplete", self->output->name);
	return error;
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

static struct pm_error *open_output(struct output_sink *self, const struct pm_destination *to)
{
	struct stat status;

	self->is_filling = to->fills_empty_file && stat(to->path, &status) == 0 &&
			   S_ISREG(status.st_mode) && !status.st_size;
	if (!self->is_filling)
		return pm_output_open(to->path, to->existing, &self->output);
	PM_TRY_ALLOC(self->output = malloc(sizeof(*self->output)));
	*self->output =
		(struct pm_output){.fd = open(to->path, O_WRONLY | O_CLOEXEC), .name = to->path};
	return self->output->fd < 0 ? pm_error_system("cannot open '%s'", to->path) : NULL;
}

struct pm_error *pm_output_sink_plan(struct pm_plan *plan, pm_output_writer *write,
				     const void *source, const struct pm_destination *destination)
{
	static const struct pm_sink_ops ops = {
		.finish = finish, .publish = publish, .destroy = destroy};
	struct output_sink *self = malloc(sizeof(*self));

	PM_TRY_ALLOC(self);
	*self = (struct output_sink){.sink.ops = &ops, .write = write, .source = source};
	PM_TRY(pm_plan_add_sink(plan, &self->sink));
	PM_TRY(open_output(self, destination));
	if (destination->is_binary && isatty(self->output->fd))
		return pm_error_new(
			PM_ERROR_USAGE,
			"binary output would go to a terminal; redirect it or name a file");
	return NULL;
}
