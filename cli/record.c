/*
 * perfmill record. perf streams straight into NAME.partial, so that nothing here can make it lose
 * samples and the file is a recording at every moment. NAME is made from it when perf has ended.
 */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "base/user_text.h"
#include "commands.h"
#include "config.h"
#include "format/file_header.h"
#include "groups.h"
#include "outputs.h"
#include "recorder.h"
#include "rewrite.h"
#include "symbols/symbols.h"
#include "transform/build_ids.h"
#include "transform/launcher.h"

#define STATUS_NO_PERF 127
#define STATUS_BAD_OPTION 129
#define STATUS_NO_WORKLOAD 255 /* as perf has it */

static const char help[] =
	"Usage: perfmill record [--format=FORMAT] [PERF-RECORD-OPTION...] [--] [COMMAND...]\n"
	"Runs the system's `perf record`, and stores its stream with the build ids of the\n"
	"sampled binaries.\n\n"
	"      --format=FORMAT        Store v3 (the default), v2 or pipe format\n"
	"  -o, --output=FILE          Write to FILE (default: perf.data)\n"
	"  -z, --compression-level[=LEVEL]\n"
	"                             Compress with zstd, at a level from 1 to 22\n"
	"  -B, --no-buildid           Do not collect build ids\n"
	"  -N, --no-buildid-cache     Do not put the binaries into the build-id cache\n"
	"      --buildid-all          Collect the build ids of all mapped files\n"
	"  -q, --quiet                Print no messages\n"
	"  -h, --help                 Show this help\n\n"
	"All other options are perf's: see `perf record -h`.\n\n"
	"Examples:\n"
	"  perfmill record -g ./app\n"
	"  perfmill record --format=v2 -z --call-graph dwarf -o app.data ./app\n";

struct recording {
	struct cli_session *session;
	struct cli_record_arguments arguments;
	PM_VECTOR(const char *) command_line;
	enum pm_container container;
	bool uses_launcher;
	struct pm_buffer partial_path; /* empty where the output is written in place */
	int stream_fd;
	int perf_status;
	struct pm_perf_data_totals totals;
};

static void free_recording(struct recording *self)
{
	pm_vector_free(&self->arguments.options);
	pm_vector_free(&self->command_line);
	pm_buffer_free(&self->partial_path);
	pm_close(&self->stream_fd);
}

static struct pm_error *apply_config(struct recording *self)
{
	static const char key[] = "record.build-id";
	const char *value = cli_config_text(self->session->config, key) ?: "cache";

	if (pm_user_word_is(value, "skip"))
		self->arguments.no_build_ids = true;
	else if (pm_user_word_is(value, "no-cache"))
		self->arguments.no_cache = true;
	/* perf, which reads the key too, does what "mmap" and "no-mmap" ask for. */
	else if (!pm_user_word_is(value, "cache") && !pm_user_word_is(value, "mmap") &&
		 !pm_user_word_is(value, "no-mmap"))
		return cli_config_blame(
			self->session->config, key,
			pm_error_new(PM_ERROR_USAGE,
				     "'%s' is not cache, no-cache, skip, mmap or no-mmap", value));
	return NULL;
}

static struct pm_error *plan_build_ids(struct recording *self)
{
	const struct cli_record_arguments *arguments = &self->arguments;
	struct pm_build_id_options options = {.all = arguments->all_build_ids};
	struct pm_symbols *symbols;

	if (arguments->no_build_ids)
		return NULL;
	PM_TRY(cli_symbols_get(self->session, &symbols));
	if (!arguments->no_cache)
		options.cache = pm_symbols_options(symbols)->build_id_cache;
	return pm_build_id_records_plan(&self->session->plan, &options);
}

/* perf's stream lacks this flag, by which `perf report` knows to show branches. */
static struct pm_error *flag_branch_stacks(struct pm_header *header)
{
	pm_vector_each(event, &header->events)
		if (pm_event_has(*event, PM_SAMPLE_BRANCH_STACK))
			return pm_header_set_feature(header, PM_FEATURE_BRANCH_STACK,
						     &(struct pm_buffer){0}, 0);
	return NULL;
}

static struct pm_error *store(struct recording *self, const char *stream_name,
			      struct pm_output *output)
{
	struct pm_plan *plan = &self->session->plan;
	struct pm_reader_options reading = {.monitor = plan->monitor};
	struct pm_perf_data_options writing = {
		.container = self->container,
		.compression_level = self->arguments.compression_level,
		.retime = true,
		.lists_build_ids = true,
		.command_line = self->command_line.items,
	};
	PM_AUTO(pm_reader_destroyp) struct pm_reader *reader = NULL;
	PM_AUTO_FREE char *launcher = NULL;
	struct pm_sink *sink;

	PM_TRY(pm_reader_open_fd(self->stream_fd, stream_name, &reading, &reader));
	PM_TRY(flag_branch_stacks(pm_reader_header(reader)));
	if (self->uses_launcher && !self->arguments.has_target) {
		PM_TRY(cli_launcher_path(&launcher));
		PM_TRY(pm_launcher_filter_plan(plan, basename(launcher)));
	}
	PM_TRY(plan_build_ids(self));
	PM_TRY(cli_plan_perf_data(self->session, output->fd, output->name, &writing, &sink));
	PM_TRY(pm_plan_run(plan, reader));
	PM_TRY(pm_plan_finish(plan));
	self->totals = pm_perf_data_sink_totals(sink);
	return pm_output_commit(output);
}

/* One that is there is another recording, which may be all that its owner has. */
static struct pm_error *create_partial(struct recording *self)
{
	PM_AUTO(pm_output_destroyp) struct pm_output *partial = NULL;

	pm_buffer_printf(&self->partial_path, "%s.partial", self->arguments.output);
	PM_TRY(pm_buffer_check(&self->partial_path));
	PM_TRY(pm_output_open(pm_buffer_string(&self->partial_path), PM_EXISTING_BACK_UP,
			      &partial));
	if (!partial->draft_path)
		return pm_error_new(PM_ERROR_USAGE, "'%s' is not a regular file", partial->name);
	self->stream_fd = fcntl(partial->fd, F_DUPFD_CLOEXEC, 0);
	if (self->stream_fd < 0)
		return pm_error_system("cannot create '%s'", partial->name);
	return pm_output_commit(partial);
}

static void remove_partial(struct recording *self)
{
	const char *path = pm_buffer_string(&self->partial_path);
	struct stat ours;

	/* Another recorder may have taken the name. */
	if (fstat(self->stream_fd, &ours) == 0 && pm_file_is_at(path, &ours))
		unlink(path);
}

static struct pm_error *store_partial(struct recording *self)
{
	PM_AUTO(pm_output_destroyp) struct pm_output *output = NULL;
	const char *path = pm_buffer_string(&self->partial_path);

	if (WIFSIGNALED(self->perf_status) && WTERMSIG(self->perf_status) == SIGXFSZ)
		return pm_error_new(PM_ERROR_UNSUPPORTED, "cannot write '%s': %s", path,
				    strerror(EFBIG));
	if (lseek(self->stream_fd, 0, SEEK_SET) < 0)
		return pm_error_system("cannot read '%s'", path);
	PM_TRY(pm_output_open(self->arguments.output, PM_EXISTING_BACK_UP, &output));
	return store(self, path, output);
}

/* *is_empty says that perf wrote nothing. */
static struct pm_error *record_to_file(struct recording *self, bool *is_empty)
{
	PM_TRY(create_partial(self));
	/* perf fills an empty file in place, so our descriptor reads what it writes there. */
	const char *file =
		self->arguments.describes_last ? pm_buffer_string(&self->partial_path) : NULL;
	struct pm_error *error =
		cli_recorder_start(&self->arguments, self->stream_fd, file, self->uses_launcher);

	if (!error)
		self->perf_status = cli_recorder_wait();
	*is_empty = lseek(self->stream_fd, 0, SEEK_END) <= PM_PIPE_HEADER_SIZE;
	if (!*is_empty)
		PM_TRY(pm_error_wrap(store_partial(self),
				     "the recording stays in '%s', which perfmill reads",
				     pm_buffer_string(&self->partial_path)));
	remove_partial(self);
	return error;
}

static struct pm_error *record_in_place(struct recording *self, struct pm_output *output,
					bool *is_empty)
{
	struct pollfd stream = {.events = POLLIN};
	int ends[2];

	if (self->arguments.describes_last)
		return pm_error_new(PM_ERROR_USAGE,
				    "with --overwrite or --tail-synthesize, perf's stream is "
				    "unreadable; name a regular file with -o");
	if (pipe2(ends, O_CLOEXEC) < 0)
		return pm_error_system("cannot make a pipe");
	stream.fd = self->stream_fd = ends[0];
	struct pm_error *error =
		cli_recorder_start(&self->arguments, ends[1], NULL, self->uses_launcher);
	close(ends[1]);
	PM_TRY(error);
	TEMP_FAILURE_RETRY(poll(&stream, 1, -1));
	*is_empty = !(stream.revents & POLLIN);
	if (!*is_empty && (error = store(self, "perf's stream", output)))
		cli_recorder_stop();
	pm_close(&self->stream_fd);
	self->perf_status = cli_recorder_wait();
	return error;
}

static struct pm_error *record(struct recording *self, bool *is_empty)
{
	PM_AUTO(pm_output_destroyp) struct pm_output *output = NULL;

	/* An output that cannot be made should show before the workload runs. */
	PM_TRY(pm_output_open(self->arguments.output, PM_EXISTING_BACK_UP, &output));
	PM_TRY(cli_refuse_terminal(output));
	if (!output->draft_path)
		return record_in_place(self, output, is_empty);
	pm_output_destroy(PM_TAKE(output));
	return record_to_file(self, is_empty);
}

/* Appends a word as a shell must have it. */
static void put_quoted(struct pm_buffer *out, const char *word, const char *suffix)
{
	static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
				    "0123456789_+-.,/:@%";
	const char *quote = word[strspn(word, plain)] ? "'" : "";

	pm_buffer_text(out, quote);
	for (; *word; word++)
		if (*word == '\'')
			pm_buffer_text(out, "'\\''");
		else
			pm_buffer_char(out, *word);
	pm_buffer_printf(out, "%s%s", suffix, quote);
}

static void summarize(const struct recording *self)
{
	PM_AUTO(pm_buffer_free) struct pm_buffer advice = {0};
	const char *output = self->arguments.output;

	if (self->container == PM_CONTAINER_V3 && self->partial_path.size) {
		pm_buffer_text(&advice, "; for other tools: perfmill inject --format=v2 -i ");
		put_quoted(&advice, output, "");
		pm_buffer_text(&advice, " -o ");
		put_quoted(&advice, output, ".v2");
	}
	cli_say(self->session, "[ perfmill record: Wrote %.3f MB %s (%" PRIu64 " samples)%s ]",
		(double)self->totals.bytes / PM_MIB, output, self->totals.samples,
		pm_buffer_string(&advice));
}

static void explain_failure(const struct recording *self)
{
	int code = WIFEXITED(self->perf_status) ? WEXITSTATUS(self->perf_status) : -1;

	if (code == STATUS_BAD_OPTION)
		cli_say(self->session, "perf recorded nothing: it refuses the arguments");
	else if (code == STATUS_NO_PERF)
		cli_say(self->session, "perfmill record needs perf: install linux-perf (Debian), "
				       "linux-tools (Ubuntu) or perf (Fedora)");
	else if (self->perf_status)
		cli_say(self->session,
			"perf recorded nothing. If it lacks permission, run as root, or allow it "
			"with `sysctl kernel.perf_event_paranoid=1` (-1 for tracepoints and -a)");
}

/* Ends as perf did, which in turn ends as its workload did. */
static void take_perfs_status(struct cli_session *session, int status)
{
	session->exit_status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
	if (!WIFSIGNALED(status))
		return;
	setrlimit(RLIMIT_CORE, &(struct rlimit){0});
	(void)signal(WTERMSIG(status), SIG_DFL);
	(void)raise(WTERMSIG(status));
}

static struct pm_error *note_command_line(struct recording *self, int argc, char **argv)
{
	PM_TRY_ALLOC(pm_vector_push(&self->command_line, "perfmill") &&
		     pm_vector_push(&self->command_line, "record"));
	for (int i = 1; i <= argc; i++)
		PM_TRY_ALLOC(pm_vector_push(&self->command_line, argv[i]));
	return NULL;
}

struct pm_error *cli_record(struct cli_session *session, int argc, char **argv)
{
	PM_AUTO(free_recording) struct recording self = {.session = session, .stream_fd = -1};
	bool is_empty = false;

	if (argc > 1 && pm_bytes_start_with(pm_bytes_of(argv[1]), CLI_LAUNCH_OPTION)) {
		session->exit_status = STATUS_NO_WORKLOAD;
		return cli_launch_workload(argv + 1);
	}
	PM_TRY(cli_record_parse(argc, argv, &self.arguments));
	if (self.arguments.help)
		return pm_file_write(STDOUT_FILENO, "standard output", help, strlen(help));
	session->quiet = self.arguments.quiet;
	self.uses_launcher = cli_recorder_needs_launcher(&self.arguments);
	PM_TRY(apply_config(&self));
	PM_TRY(note_command_line(&self, argc, argv));
	PM_TRY(cli_choose_container(session, self.arguments.container, self.arguments.output,
				    PM_CONTAINER_V3, &self.container));
	PM_TRY(record(&self, &is_empty));
	if (is_empty)
		explain_failure(&self);
	else
		summarize(&self);
	take_perfs_status(session, self.perf_status);
	return NULL;
}
