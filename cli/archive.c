/* perfmill archive: packs a recording with its symbols, to be read on another machine. */
#include "sinks/archive/archive.h"

#include <inttypes.h>

#include "commands.h"
#include "groups.h"
#include "outputs.h"
#include "rewrite.h"
#include "transform/build_ids.h"

#define DEFAULT_FOLDER "recording"
#define EXTENSION ".tar.zst"

struct archive_options {
	const char *output;
	enum pm_container container;
	bool raw;
};

enum {
	OPTION_FORMAT = 0x100,
	OPTION_RAW
};

static const struct argp_option option_list[] = {
	{"output", 'o', "FILE", .doc = "Write to FILE (default: " DEFAULT_FOLDER EXTENSION ")"},
	{"raw", OPTION_RAW,
	 .doc = "Do not scrub: keep stack memory, the command line and all else, and pack whole "
		"binaries"},
	{"format", OPTION_FORMAT, "FORMAT",
	 .doc = "Store the recording as v2 (the default), v3 or pipe"},
	{0},
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct archive_options *options = state->input;

	switch (key) {
	case 'o':
		options->output = argument;
		return 0;
	case OPTION_RAW:
		options->raw = true;
		return 0;
	case OPTION_FORMAT:
		return cli_option_result(state, pm_container_parse(argument, &options->container));
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

/* The folder is named as the archive, without its extension. */
static struct pm_error *name_folder(const char *output, char **ret)
{
	static const char *const misleading[] = {".tar", ".gz", ".tgz", ".bz2", ".xz", ".zip"};
	const char *name = basename(output);
	size_t length = cli_has_extension(name, EXTENSION) ? strlen(name) - strlen(EXTENSION) : 0;

	for (size_t i = 0; i < PM_COUNT_OF(misleading); i++)
		if (cli_has_extension(name, misleading[i]))
			return pm_error_new(PM_ERROR_USAGE,
					    "the archive is compressed with zstd, so '%s' should "
					    "end in " EXTENSION,
					    output);
	*ret = strspn(name, ".") < length ? strndup(name, length) : strdup(DEFAULT_FOLDER);
	PM_TRY_ALLOC(*ret);
	return NULL;
}

struct packing {
	struct cli_session *session;
	struct archive_options options;
	struct pm_reader *reader;
	int recording_fd;
	/* Not the session's, whose closing note would count unwound samples twice. */
	struct pm_symbols *unwinding_symbols;
	struct pm_symbol_needs needs;
	uint64_t samples;
};

static void free_packing(struct packing *self)
{
	/* The plan's sinks point to all of these. */
	pm_plan_free(&self->session->plan);
	pm_reader_destroy(self->reader);
	pm_close(&self->recording_fd);
	pm_symbols_destroy(self->unwinding_symbols);
	pm_symbol_needs_free(&self->needs);
}

/* Writes the recording to a scratch file, since tar wants its size first, and finds its needs. */
static struct pm_error *rewrite(struct packing *self)
{
	struct cli_session *session = self->session;
	struct pm_perf_data_options writing = {.container = self->options.container,
					       .retime = session->filter,
					       .lists_build_ids = true};
	struct pm_sink *recording, *needs;
	struct pm_symbols *symbols;

	PM_TRY(cli_symbols_get(session, &symbols));
	PM_TRY(pm_file_open_scratch(&self->recording_fd));
	PM_TRY(cli_plan_perf_data(session, self->recording_fd, PM_SCRATCH_NAME, &writing,
				  &recording));
	PM_TRY(pm_build_id_records_plan(
		&session->plan,
		&(struct pm_build_id_options){.symfs = pm_symbols_options(symbols)->symfs}));
	if (!self->options.raw) {
		PM_TRY(pm_symbols_create(pm_symbols_options(symbols), &self->unwinding_symbols));
		PM_TRY(cli_plan_unwinding(self->unwinding_symbols, true, recording));
	}
	PM_TRY(pm_symbol_needs_sink_create(symbols, self->options.raw, &self->needs, &needs));
	PM_TRY(pm_plan_add_sink(&session->plan, needs));
	PM_TRY(pm_plan_run(&session->plan, self->reader));
	self->samples = pm_perf_data_sink_totals(recording).samples;
	if (self->options.raw)
		return cli_refuse_uncut_trace(session, self->reader);
	cli_warn_of_scrubbed_trace(session, self->reader);
	return NULL;
}

static struct pm_error *pack(struct packing *self, const char *folder, struct pm_output *output)
{
	const struct pm_reader_facts *facts = pm_reader_facts(self->reader);
	PM_AUTO(pm_tar_destroyp) struct pm_tar *tar = NULL;
	size_t file_count;

	PM_TRY(pm_tar_create(output->fd, output->name, folder, facts->status.st_mtime, &tar));
	PM_TRY(rewrite(self));
	struct pm_archive_contents contents = {
		.recording_fd = self->recording_fd,
		.needs = &self->needs,
		.has_code = self->options.raw,
		.recording_directory = self->options.raw ? facts->directory : NULL,
		.monitor = &self->session->plan.monitor,
	};
	PM_TRY(pm_archive_write(tar, &contents, &file_count));
	PM_TRY(pm_plan_finish(&self->session->plan));
	PM_TRY(pm_output_commit(output));
	cli_say(self->session,
		"[ perfmill archive: Wrote %s: %" PRIu64 " samples, %s, and %zu files of symbols ]",
		output->name, self->samples, self->options.raw ? "NOT scrubbed" : "scrubbed",
		file_count);
	return NULL;
}

struct pm_error *cli_archive(struct cli_session *session, int argc, char **argv)
{
	static const struct argp argp = {
		.options = option_list,
		.parser = parse_option,
		.doc = "Packs a scrubbed recording with the symbols that it needs. The unpacked "
		       "folder is an input to every command.\v"
		       "Examples:\n"
		       "  perfmill archive -i perf.data -o slow-start.tar.zst\n"
		       "  perfmill archive --raw --time 10%/3",
	};
	static const struct argp *const groups[] = {&cli_input_group, &cli_filter_group,
						    &cli_symbols_group, NULL};
	PM_AUTO(free_packing)
	struct packing self = {
		.session = session,
		.options = {.output = DEFAULT_FOLDER EXTENSION, .container = PM_CONTAINER_V2},
		.recording_fd = -1,
	};
	PM_AUTO(pm_output_destroyp) struct pm_output *output = NULL;
	PM_AUTO_FREE char *folder = NULL;

	cli_parse(session, &argp, &self.options, groups, 0, argc, argv);
	PM_TRY(name_folder(self.options.output, &folder));
	PM_TRY(cli_check_output(session, self.options.output));
	PM_TRY(pm_output_open(self.options.output, cli_existing(session), &output));
	PM_TRY(cli_refuse_terminal(output));
	PM_TRY(cli_open_input(session, &self.reader));
	return pack(&self, folder, output);
}
