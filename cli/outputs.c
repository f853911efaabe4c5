#include "outputs.h"

#include <libgen.h>
#include <strings.h>

#include "stream/source.h"

/* Appends the one spelling of a path, which need not exist yet. */
static struct pm_error *put_real_path(struct pm_buffer *out, const char *path)
{
	PM_AUTO_FREE char *real = realpath(path, NULL);
	PM_AUTO_FREE char *for_folder = strdup(path);
	PM_AUTO_FREE char *for_name = strdup(path);

	PM_TRY_ALLOC(for_folder && for_name);
	PM_AUTO_FREE char *folder = real ? NULL : realpath(dirname(for_folder), NULL);
	if (folder)
		pm_buffer_printf(out, "%s/%s", folder, basename(for_name));
	else
		pm_buffer_text(out, real ?: path);
	return pm_buffer_check(out);
}

struct pm_error *cli_claim_path(struct cli_session *session, const char *path)
{
	PM_AUTO(pm_buffer_free) struct pm_buffer real = {0};

	if (strcmp(path, "/dev/null") == 0)
		return NULL;
	PM_TRY(put_real_path(&real, strcmp(path, "-") == 0 ? "/dev/stdout" : path));

	struct pm_atom *claim = pm_intern(&session->claimed_paths, pm_buffer_view(&real));
	PM_TRY_ALLOC(claim);
	return claim->value.number++
		       ? pm_error_new(PM_ERROR_USAGE, "%s is named by two options", path)
		       : NULL;
}

struct pm_error *cli_check_output(struct cli_session *session, const char *path)
{
	struct stat output;

	PM_TRY(cli_claim_path(session, path));
	if (stat(path, &output) < 0 || !S_ISREG(output.st_mode))
		return NULL;
	bool clashes = !session->inputs.count && pm_source_includes(CLI_DEFAULT_INPUT, &output);
	pm_vector_each(input, &session->inputs)
		clashes |= pm_source_includes(*input, &output);
	return clashes ? pm_output_is_input_error(path) : NULL;
}

enum pm_existing cli_existing(const struct cli_session *session)
{
	return session->force ? PM_EXISTING_REPLACE : PM_EXISTING_REFUSE;
}

struct pm_error *cli_refuse_terminal(const struct pm_output *output)
{
	if (!isatty(output->fd))
		return NULL;
	return pm_error_new(PM_ERROR_USAGE,
			    "%s is a terminal, which is no place for binary data; name a "
			    "file with -o, or redirect it",
			    output->name);
}

bool cli_has_extension(const char *path, const char *extension)
{
	size_t length = strlen(path), wanted = strlen(extension);

	return length >= wanted && strcasecmp(path + length - wanted, extension) == 0;
}

struct pm_error *cli_print(const struct pm_buffer *text)
{
	PM_TRY(pm_buffer_check(text));
	return pm_file_write(STDOUT_FILENO, "standard output", text->data, text->size);
}
