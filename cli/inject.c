/* perfmill inject: rewrites a recording. */
#include "base/user_text.h"
#include "commands.h"
#include "format/kcore_directory.h"
#include "groups.h"
#include "itrace_options.h"
#include "kcore_output.h"
#include "outputs.h"
#include "rewrite.h"
#include "symbols/symbols.h"
#include "transform/build_ids.h"
#include "transform/compat.h"
#include "transform/sched_stat.h"

enum coverage {
	FOR_NONE,
	FOR_HITS,
	FOR_ALL
};

struct inject_options {
	const char *output;
	enum pm_container container; /* 0 if it is not given */
	int compression_level;
	enum coverage build_id_records, build_id_maps;
	bool sched_stat, compat, strip, unwind, scrub;
};

enum {
	OPTION_FORMAT = 0x100,
	OPTION_BUILD_ID_ALL,
	OPTION_MMAP2_BUILD_ID_ALL,
	OPTION_COMPAT,
	OPTION_STRIP,
	OPTION_UNWIND,
	OPTION_SCRUB,
};

static const struct argp_option option_list[] = {
	{"output", 'o', "FILE", .doc = "Write to FILE (default: -, standard output)"},
	{"format", OPTION_FORMAT, "FORMAT", .doc = "Write v2, v3 or pipe format"},
	{"compression-level", 'z', "LEVEL", OPTION_ARG_OPTIONAL,
	 .doc = "Compress with zstd, at a level from 1 (the default) to 22"},
	{"build-ids", 'b', .doc = "Add the build ids of the files that samples hit"},
	{"buildid-all", OPTION_BUILD_ID_ALL, .doc = "Add the build ids of all mapped files"},
	{"mmap2-buildids", 'B', .doc = "Keep only the maps that samples hit, with their build ids"},
	{"mmap2-buildid-all", OPTION_MMAP2_BUILD_ID_ALL, .doc = "Put build ids into all maps"},
	{"sched-stat", 's', .doc = "Give sched_switch stacks the periods of sched_stat_* samples"},
	{"compat", OPTION_COMPAT, "6.1", .doc = "Write what perf 6.1 can read"},
	{"strip", OPTION_STRIP, .doc = "With --itrace, keep only the decoded events"},
	{"unwind", OPTION_UNWIND, .doc = "Replace registers and stack memory with call chains"},
	{"scrub", OPTION_SCRUB, .doc = "Unwind, and keep only what is known to be harmless"},
	{0},
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct inject_options *options = state->input;

	switch (key) {
	case 'o':
		options->output = argument;
		return 0;
	case OPTION_FORMAT:
		return cli_option_result(state, pm_container_parse(argument, &options->container));
	case 'z':
		options->compression_level = argument
						     ? cli_option_number(state, "-z", argument, 0,
									 PM_COMPRESSION_LEVEL_LIMIT)
						     : 1;
		return 0;
	case 'b':
	case OPTION_BUILD_ID_ALL:
		options->build_id_records =
			key == 'b' ? PM_MAX(options->build_id_records, FOR_HITS) : FOR_ALL;
		return 0;
	case 'B':
	case OPTION_MMAP2_BUILD_ID_ALL:
		options->build_id_maps =
			key == 'B' ? PM_MAX(options->build_id_maps, FOR_HITS) : FOR_ALL;
		return 0;
	case 's':
		options->sched_stat = true;
		return 0;
	case OPTION_COMPAT:
		options->compat = true;
		if (pm_user_word_is(argument, "6.1"))
			return 0;
		return cli_option_result(state, pm_error_new(PM_ERROR_USAGE,
							     "--compat knows only 6.1, not '%s'",
							     argument));
	case OPTION_STRIP:
		options->strip = true;
		return 0;
	case OPTION_UNWIND:
	case OPTION_SCRUB:
		options->unwind = true;
		options->scrub |= key == OPTION_SCRUB;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static struct pm_error *choose_container(const struct cli_session *session,
					 const struct inject_options *options,
					 const struct pm_header *input, enum pm_container *ret)
{
	bool is_for_other_tools = options->compat || options->strip || options->unwind;
	enum pm_container chosen = options->container;

	if (!chosen && is_for_other_tools && strcmp(options->output, "-") != 0)
		chosen = PM_CONTAINER_V2;
	return cli_choose_container(
		session, chosen, options->output,
		input->container == PM_CONTAINER_V3 ? PM_CONTAINER_V3 : PM_CONTAINER_V2, ret);
}

static struct pm_error *plan_build_ids(struct cli_session *session,
				       const struct inject_options *options)
{
	struct pm_build_id_options build_ids = {0};
	struct pm_symbols *symbols;

	if (!options->build_id_records && !options->build_id_maps)
		return NULL;
	PM_TRY(cli_symbols_get(session, &symbols));
	build_ids.symfs = pm_symbols_options(symbols)->symfs;
	build_ids.all = options->build_id_records == FOR_ALL;
	if (options->build_id_records)
		PM_TRY(pm_build_id_records_plan(&session->plan, &build_ids));
	build_ids.all = options->build_id_maps == FOR_ALL;
	return options->build_id_maps ? pm_build_id_maps_plan(&session->plan, &build_ids) : NULL;
}

static struct pm_error *plan(struct cli_session *session, const struct inject_options *options,
			     const struct pm_header *input, const struct pm_output *output)
{
	struct pm_perf_data_options writing = {
		.compression_level = options->compression_level,
		.retime = session->filter || options->sched_stat || cli_itrace_is_given(session),
	};
	struct pm_symbols *symbols;
	struct pm_sink *sink;
	struct pm_edit *edit;

	PM_TRY(choose_container(session, options, input, &writing.container));
	PM_TRY(cli_plan_perf_data(session, output->fd, output->name, &writing, &sink));
	PM_TRY(cli_itrace_plan_rewrite(session, options->strip, sink));
	if (options->sched_stat)
		PM_TRY(pm_sched_stat_plan(&session->plan));
	PM_TRY(plan_build_ids(session, options));
	if (options->unwind) {
		PM_TRY(cli_symbols_get(session, &symbols));
		PM_TRY(cli_plan_unwinding(symbols, options->scrub, sink));
	}
	if (!options->compat)
		return NULL;
	PM_TRY(pm_compat_plan(&session->plan, input, writing.container == PM_CONTAINER_PIPE,
			      &edit));
	return pm_perf_data_sink_add_edit(sink, edit);
}

static struct pm_error *open_output(const char *input, const struct inject_options *options,
				    struct cli_kcore_output *directory, struct pm_output **ret)
{
	/* kcore_dir holds the kernel's memory, and serves the trace that these two drop. */
	if (!options->strip && !options->scrub &&
	    cli_kcore_output_is_needed(input, options->output))
		return cli_kcore_output_open(directory, input, options->output, ret);
	PM_TRY(pm_output_open(options->output, PM_EXISTING_BACK_UP, ret));
	return cli_refuse_terminal(*ret);
}

/* A merged `data` would stand beside the parts, and their samples would count twice. */
static struct pm_error *refuse_header_of_parts(struct pm_reader *reader)
{
	if (!pm_reader_header(reader)->features.present[PM_FEATURE_DIR_FORMAT])
		return NULL;
	return pm_error_new(PM_ERROR_USAGE,
			    "%s: the output is a part of this --threads recording; name one "
			    "outside its directory",
			    pm_reader_facts(reader)->name);
}

/* What stands beside a directory's recording, and stays behind. */
static void warn_of_companions(const struct cli_session *session, const char *directory,
			       bool copies_kcore)
{
	static const char *const companions[] = {PM_KCORE_DIRECTORY, "symfs"};
	PM_AUTO(pm_buffer_free) struct pm_buffer path = {0};

	for (size_t i = copies_kcore; directory && i < PM_COUNT_OF(companions); i++) {
		path.size = 0;
		pm_buffer_printf(&path, "%s/%s", directory, companions[i]);
		if (access(pm_buffer_string(&path), F_OK) == 0)
			pm_warn(&session->plan.monitor,
				"%s is not copied; to use it, name the output 'data' in a "
				"directory beside a copy of it",
				pm_buffer_string(&path));
	}
}

/* Fails if filters were given for a trace that stays, which they cannot cut. */
static struct pm_error *check_trace(const struct cli_session *session,
				    const struct inject_options *options, struct pm_reader *reader)
{
	return options->scrub || cli_itrace_is_given(session)
		       ? NULL
		       : cli_refuse_uncut_trace(session, reader);
}

static struct pm_error *rewrite(struct cli_session *session, const struct inject_options *options)
{
	PM_AUTO(pm_reader_destroyp) struct pm_reader *reader = NULL;
	PM_AUTO(cli_kcore_output_close) struct cli_kcore_output directory = {0};
	PM_AUTO(pm_output_destroyp) struct pm_output *output = NULL;

	PM_TRY(open_output(session->inputs.items[0], options, &directory, &output));
	PM_TRY(cli_open_input(session, &reader));
	const struct pm_reader_facts *input = pm_reader_facts(reader);

	if (pm_file_is_at(options->output, &input->status)) {
		PM_TRY(refuse_header_of_parts(reader));
		output->sync = true;
	} else if (!options->strip && !options->scrub) {
		warn_of_companions(session, input->directory, directory.draft_path);
	}
	PM_TRY(check_trace(session, options, reader));
	PM_TRY(plan(session, options, pm_reader_header(reader), output));
	PM_TRY(pm_plan_run(&session->plan, reader));
	/* A stream shows its trace only on the way. */
	PM_TRY(check_trace(session, options, reader));
	if (options->scrub && !cli_itrace_is_given(session))
		cli_warn_of_scrubbed_trace(session, reader);
	PM_TRY(pm_plan_finish(&session->plan));
	return directory.draft_path ? cli_kcore_output_commit(&directory, output)
				    : pm_output_commit(output);
}

struct pm_error *cli_inject(struct cli_session *session, int argc, char **argv)
{
	static const struct argp argp = {
		.options = option_list,
		.parser = parse_option,
		.doc = "Rewrites a recording: converts, repairs, cuts or adds to it. The input "
		       "and the output default to -.\v"
		       "Examples:\n"
		       "  perfmill inject -i perf.data -o old.data --format=v2\n"
		       "  perfmill inject -i perf.data -o slice.data --time 10%/3 --pid 1234\n"
		       "  perfmill inject -i perf.data -o safe.data --scrub",
	};
	static const struct argp *const groups[] = {&cli_input_group, &cli_filter_group,
						    &cli_itrace_group, &cli_symbols_group, NULL};
	struct inject_options options = {.output = "-"};

	cli_parse(session, &argp, &options, groups, 0, argc, argv);
	if (options.strip && !cli_itrace_is_given(session))
		return pm_error_new(PM_ERROR_USAGE, "--strip option requires --itrace option");
	if (!session->inputs.count)
		PM_TRY_ALLOC(pm_vector_push(&session->inputs, "-"));
	return rewrite(session, &options);
}
