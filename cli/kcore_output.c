#include "kcore_output.h"

#include <errno.h>
#include <ftw.h>
#include <stdio.h>

#include "format/kcore_directory.h"
#include "stream/data_output.h"

#define OPEN_DIRECTORY_LIMIT 4

static const char *join(struct pm_buffer *path, const char *directory, const char *name)
{
	path->size = 0;
	pm_buffer_printf(path, "%s/%s", directory, name);
	return pm_buffer_string(path);
}

bool cli_kcore_output_is_needed(const char *input, const char *output)
{
	PM_AUTO(pm_buffer_free) struct pm_buffer path = {0};
	struct stat target;

	if (access(join(&path, input, PM_KCORE_DIRECTORY), F_OK) < 0 ||
	    pm_output_is_standard(output))
		return false;
	if (stat(output, &target) < 0 || S_ISDIR(target.st_mode))
		return true;
	/* The input's own `data` stays beside its kcore_dir. */
	return S_ISREG(target.st_mode) && !pm_file_is_at(join(&path, input, "data"), &target);
}

/* For nftw(): 1 stops the walk at an entry that perf does not put into a recording. */
static int is_foreign(const char *path, PM_UNUSED const struct stat *status, int kind,
		      struct FTW *place)
{
	const char *name = path + place->base;

	if (place->level == 0)
		return 0;
	if (kind != FTW_F)
		return place->level != 1 || kind != FTW_D || strcmp(name, PM_KCORE_DIRECTORY) != 0;
	if (place->level == 1)
		return strncmp(name, "data", 4) != 0 ||
		       (name[4] && (name[4] != '.' || name[5 + strspn(name + 5, "0123456789")]));
	for (size_t i = 0; i < PM_COUNT_OF(pm_kcore_files); i++)
		if (strcmp(name, pm_kcore_files[i]) == 0)
			return 0;
	return 1;
}

static struct pm_error *check_replaceable(const char *path)
{
	int result = nftw(path, is_foreign, OPEN_DIRECTORY_LIMIT, FTW_PHYS);

	if (result > 0)
		return pm_error_new(PM_ERROR_USAGE,
				    "'%s' holds more than a recording, so it is not replaced; "
				    "choose another output",
				    path);
	return result < 0 && errno != ENOENT ? pm_error_system("cannot open '%s'", path) : NULL;
}

static struct pm_error *check_targets(struct cli_kcore_output *self)
{
	if (access(self->target_path, F_OK) < 0)
		return NULL;
	PM_TRY(check_replaceable(self->target_path));
	return check_replaceable(pm_buffer_string(&self->old_path));
}

static int remove_entry(const char *path, PM_UNUSED const struct stat *status, PM_UNUSED int kind,
			PM_UNUSED struct FTW *place)
{
	return remove(path);
}

static void remove_recording(const char *path)
{
	nftw(path, remove_entry, OPEN_DIRECTORY_LIMIT, FTW_PHYS | FTW_DEPTH | FTW_MOUNT);
}

struct pm_error *cli_kcore_output_open(struct cli_kcore_output *self, const char *input,
				       const char *output, struct pm_output **data)
{
	PM_AUTO_FREE char *draft = NULL;

	*self = (struct cli_kcore_output){.input = input, .name = output};
	PM_TRY(pm_output_paths(output, &self->target_path, &draft));
	pm_buffer_printf(&self->old_path, "%s.old", self->target_path);
	PM_TRY(pm_buffer_check(&self->old_path));
	PM_TRY(check_targets(self));
	if (!mkdtemp(draft))
		return pm_error_system("cannot create '%s'", output);
	self->draft_path = PM_TAKE(draft);
	PM_TRY(pm_output_open(join(&self->data_path, self->draft_path, "data"), PM_EXISTING_REFUSE,
			      data));
	(*data)->name = output;
	/* It may take the place of the input. */
	(*data)->sync = access(self->target_path, F_OK) == 0;
	return NULL;
}

static struct pm_error *copy_file(const char *from, const char *to, const struct pm_output *data)
{
	PM_AUTO(pm_output_destroyp) struct pm_output *output = NULL;
	PM_AUTO_CLOSE int fd = -1;
	struct stat status;

	if (access(from, F_OK) < 0 && errno == ENOENT)
		return NULL;
	PM_TRY(pm_file_open_regular(from, &fd, &status));
	PM_TRY(pm_output_open(to, PM_EXISTING_REFUSE, &output));
	output->name = data->name;
	output->sync = data->sync;

	PM_AUTO(pm_data_output_free)
	struct pm_data_output copy = pm_data_output_to(output->fd, output->name, false);
	PM_TRY(pm_data_output_copy(&copy, (struct pm_file_range){fd, 0, status.st_size}));
	PM_TRY(pm_data_output_flush(&copy));
	return pm_output_commit(output);
}

static struct pm_error *copy_kcore_directory(const struct cli_kcore_output *self,
					     const struct pm_output *data)
{
	PM_AUTO(pm_buffer_free) struct pm_buffer from = {0};
	PM_AUTO(pm_buffer_free) struct pm_buffer to = {0};

	if (mkdir(join(&to, self->draft_path, PM_KCORE_DIRECTORY), S_IRWXU) < 0)
		return pm_error_system("cannot create '%s'", self->name);
	for (size_t i = 0; i < PM_COUNT_OF(pm_kcore_files); i++) {
		join(&from, self->input, PM_KCORE_DIRECTORY "/");
		join(&to, self->draft_path, PM_KCORE_DIRECTORY "/");
		pm_buffer_text(&from, pm_kcore_files[i]);
		pm_buffer_text(&to, pm_kcore_files[i]);
		PM_TRY(pm_buffer_check(&from));
		PM_TRY(pm_buffer_check(&to));
		PM_TRY(copy_file(pm_buffer_string(&from), pm_buffer_string(&to), data));
	}
	return NULL;
}

struct pm_error *cli_kcore_output_commit(struct cli_kcore_output *self, struct pm_output *data)
{
	const char *old = pm_buffer_string(&self->old_path);

	PM_TRY(pm_output_commit(data));
	PM_TRY(copy_kcore_directory(self, data));
	PM_TRY(check_targets(self));
	if (access(self->target_path, F_OK) == 0) {
		remove_recording(old);
		if (rename(self->target_path, old) < 0)
			return pm_error_system("cannot rename '%s' to '%s'", self->name, old);
	}
	if (rename(self->draft_path, self->target_path) < 0)
		return pm_error_system("cannot create '%s'", self->name);
	free(PM_TAKE(self->draft_path));
	return NULL;
}

void cli_kcore_output_close(struct cli_kcore_output *self)
{
	if (self->draft_path)
		remove_recording(self->draft_path);
	free(self->draft_path);
	free(self->target_path);
	pm_buffer_free(&self->old_path);
	pm_buffer_free(&self->data_path);
}
