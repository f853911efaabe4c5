#include "base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

struct pm_error *pm_output_paths(const char *path, char **target_path, char **draft_template)
{
	PM_AUTO_FREE char *target = realpath(path, NULL);
	PM_AUTO(pm_buffer_free) struct pm_buffer draft = {0};

	if (!target)
		PM_TRY_ALLOC(target = strdup(path));
	for (size_t length = strlen(target); length > 1 && target[length - 1] == '/';)
		target[--length] = '\0';
	const char *slash = strrchr(target, '/');
	pm_buffer_printf(&draft, "%.*s.perfmill-XXXXXX", slash ? (int)(slash + 1 - target) : 0,
			 target);
	PM_TRY(pm_buffer_check(&draft));
	*target_path = PM_TAKE(target);
	*draft_template = (char *)PM_TAKE(draft.data);
	return NULL;
}

struct pm_error *pm_output_exists_error(const char *path)
{
	return pm_error_new(PM_ERROR_USAGE, "'%s' exists; use --force to replace it", path);
}

struct pm_error *pm_output_is_input_error(const char *path)
{
	return pm_error_new(PM_ERROR_USAGE, "'%s' is also the input; choose another output", path);
}

bool pm_output_is_standard(const char *path)
{
	return strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0;
}

static struct pm_error *open_descriptor(struct pm_output *output, const char *path)
{
	struct stat status;
	bool exists = stat(path, &status) == 0;

	if (pm_output_is_standard(path)) {
		output->name = "standard output";
		output->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	} else if (exists && !S_ISREG(status.st_mode)) {
		output->fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
	} else if (exists && output->existing == PM_EXISTING_REFUSE) {
		return pm_output_exists_error(path);
	} else {
		PM_AUTO_FREE char *draft = NULL;

		PM_TRY(pm_output_paths(path, &output->target_path, &draft));
		output->fd = mkostemp(draft, O_CLOEXEC);
		if (output->fd < 0)
			return pm_error_system("cannot create '%s'", path);
		output->draft_path = PM_TAKE(draft);
	}
	if (output->fd < 0)
		return pm_error_system("cannot open '%s'", output->name);
	/* A larger pipe means fewer switches between us and its reader. Elsewhere this just fails.
	 */
	fcntl(output->fd, F_SETPIPE_SZ, (int)PM_MIB);
	return NULL;
}

struct pm_error *pm_output_open(const char *path, enum pm_existing existing, struct pm_output **ret)
{
	PM_AUTO(pm_output_destroyp) struct pm_output *output = malloc(sizeof(*output));

	PM_TRY_ALLOC(output);
	*output = (struct pm_output){.fd = -1, .name = path, .existing = existing};
	PM_TRY(open_descriptor(output, path));
	*ret = PM_TAKE(output);
	return NULL;
}

struct pm_error *pm_output_drain(struct pm_output *output, struct pm_buffer *buffer)
{
	PM_TRY(pm_buffer_check(buffer));
	PM_TRY(pm_file_write(output->fd, output->name, buffer->data, buffer->size));
	buffer->size = 0;
	return NULL;
}

static struct pm_error *back_up(const char *path)
{
	PM_AUTO(pm_buffer_free) struct pm_buffer old = {0};

	pm_buffer_printf(&old, "%s.old", path);
	PM_TRY(pm_buffer_check(&old));
	if (rename(path, pm_buffer_string(&old)) < 0 && errno != ENOENT)
		return pm_error_system("cannot rename '%s' to '%s.old'", path, path);
	return NULL;
}

struct pm_error *pm_output_commit(struct pm_output *output)
{
	if (!output->draft_path)
		return NULL;
	if (output->sync && fsync(output->fd) < 0)
		return pm_error_system("cannot write '%s'", output->name);
	/* Network file systems report a full disk only here. */
	int closed = close(output->fd);
	output->fd = -1;
	if (closed < 0)
		return pm_error_system("cannot write '%s'", output->name);
	if (output->existing == PM_EXISTING_BACK_UP)
		PM_TRY(back_up(output->target_path));
	if (rename(output->draft_path, output->target_path) < 0)
		return pm_error_system("cannot create '%s'", output->name);
	free(PM_TAKE(output->draft_path));
	return NULL;
}

void pm_output_destroy(struct pm_output *output)
{
	if (!output)
		return;
	pm_close(&output->fd);
	if (output->draft_path)
		unlink(output->draft_path);
	free(output->draft_path);
	free(output->target_path);
	free(output);
}
