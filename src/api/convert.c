#include "api/writer.h"
#include "sinks/ctf/ctf.h"
#include "sinks/json/json.h"
#include "sinks/perf_data/sink.h"
#include "sinks/profile/compiler_profile.h"
#include "sinks/profile/summary.h"
#include "sinks/script/script.h"
#include "stream/source.h"
#include "transform/filter.h"
#include "transform/strip.h"

#define CTF_FLAGS \
	(PERFMILL_CONVERT_ALL_RECORDS | PERFMILL_CONVERT_TIME_OF_DAY | PERFMILL_CONVERT_ASCII)

struct conversion {
	const char *path;
	enum perfmill_format format;
	struct perfmill_convert_options options;
	enum pm_existing existing;
	struct perfmill_callbacks callbacks;
	struct pm_reader *input;
	struct pm_plan plan;

	/* What the sinks point to. */
	struct pm_api_symbols symbols;
	struct pm_summary summary;
	struct pm_script_options script;
	struct pm_output *perf_data;
};

static void conversion_free(struct conversion *conversion)
{
	pm_plan_free(&conversion->plan);
	pm_reader_destroy(conversion->input);
	pm_api_symbols_close(&conversion->symbols);
	pm_output_destroy(conversion->perf_data);
}

static struct pm_error *plan_ctf(struct conversion *conversion)
{
	uint64_t flags = conversion->options.flags;
	struct pm_ctf_options options = {
		.path = conversion->path,
		.replace = flags & PERFMILL_CONVERT_REPLACE,
		.all = flags & PERFMILL_CONVERT_ALL_RECORDS,
		.time_of_day = flags & PERFMILL_CONVERT_TIME_OF_DAY,
		.ascii = flags & PERFMILL_CONVERT_ASCII,
	};
	struct pm_sink *sink;

	PM_TRY(pm_ctf_sink_create(&options, &sink));
	return pm_plan_add_sink(&conversion->plan, sink);
}

static struct pm_error *plan_perf_data(struct conversion *conversion)
{
	struct pm_perf_data_options options = {
		.compression_level = conversion->options.compression_level,
		.retime = conversion->plan.transforms.count,
	};
	struct pm_sink *sink;
	struct pm_edit *edit;

	PM_TRY(pm_api_container(conversion->options.container, conversion->path,
				&options.container));
	PM_TRY(pm_api_open_recording(conversion->path, conversion->existing,
				     &conversion->perf_data));
	PM_TRY(pm_perf_data_sink_create(conversion->perf_data->fd, conversion->perf_data->name,
					&options, &sink));
	PM_TRY(pm_plan_add_sink(&conversion->plan, sink));
	if (!conversion->options.itrace)
		return NULL;
	PM_TRY(pm_trace_removal_create(&edit));
	return pm_perf_data_sink_add_edit(sink, edit);
}

static struct pm_error *plan_json(struct conversion *conversion, enum pm_json_dialect dialect)
{
	struct pm_sink *sink;

	PM_TRY(pm_api_symbols_open(&conversion->symbols, conversion->options.symbols));
	PM_TRY(pm_json_sink_create(dialect, conversion->path, conversion->existing,
				   conversion->symbols.symbols, &sink));
	return pm_plan_add_sink(&conversion->plan, sink);
}

static struct pm_error *plan_script(struct conversion *conversion)
{
	struct pm_script_options *options = &conversion->script;
	const char *fields = conversion->options.fields;
	struct pm_sink *sink;

	options->existing = conversion->existing;
	pm_script_fields_init(&options->fields);
	if (fields)
		PM_TRY(pm_error_wrap(pm_script_fields_parse(&options->fields, fields), "fields"));
	PM_TRY(pm_api_symbols_open(&conversion->symbols, conversion->options.symbols));
	PM_TRY(pm_script_sink_create(options, conversion->path, conversion->symbols.symbols,
				     &sink));
	return pm_plan_add_sink(&conversion->plan, sink);
}

static struct pm_error *plan_compiler_profile(struct conversion *conversion,
					      pm_output_writer *write)
{
	struct pm_destination destination = {.path = conversion->path,
					     .existing = conversion->existing};
	const struct pm_branch_counts *counts;

	PM_TRY(pm_branch_counts_plan(&conversion->plan, conversion->options.binary, &counts));
	return pm_output_sink_plan(&conversion->plan, write, counts, &destination);
}

static struct pm_error *plan_summary(struct conversion *conversion,
				     const struct pm_summary_format *format)
{
	struct pm_summary *summary = &conversion->summary;

	PM_TRY(pm_api_symbols_open(&conversion->symbols, conversion->options.symbols));
	struct pm_profile_options options = {.details = format->details,
					     .symbols = conversion->symbols.symbols};

	*summary = (struct pm_summary){.format = format, .monitor = &conversion->plan.monitor};
	PM_TRY(pm_profile_plan(&conversion->plan, &options, &summary->profile));

	struct pm_destination destination = {.path = conversion->path,
					     .existing = conversion->existing,
					     .is_binary = summary->format->is_binary};
	return pm_output_sink_plan(&conversion->plan, pm_summary_write, summary, &destination);
}

static struct pm_error *plan_output(struct conversion *conversion)
{
	switch (conversion->format) {
	case PERFMILL_FORMAT_CTF:
		return plan_ctf(conversion);
	case PERFMILL_FORMAT_PERF_DATA:
		return plan_perf_data(conversion);
	case PERFMILL_FORMAT_JSON:
		return plan_json(conversion, PM_JSON_DOCUMENT);
	case PERFMILL_FORMAT_JSON_LINES:
		return plan_json(conversion, PM_JSON_LINES);
	case PERFMILL_FORMAT_FOLDED:
		return plan_summary(conversion, &pm_folded_format);
	case PERFMILL_FORMAT_FLAME_GRAPH_HTML:
		return plan_summary(conversion, &pm_flame_page_format);
	case PERFMILL_FORMAT_FLAME_GRAPH_SVG:
		return plan_summary(conversion, &pm_flame_svg_format);
	case PERFMILL_FORMAT_PPROF:
		return plan_summary(conversion, &pm_pprof_format);
	case PERFMILL_FORMAT_SCRIPT:
		return plan_script(conversion);
	case PERFMILL_FORMAT_AUTOFDO:
		return plan_compiler_profile(conversion, pm_autofdo_write);
	case PERFMILL_FORMAT_PROFGEN:
		return plan_compiler_profile(conversion, pm_profgen_write);
	case PERFMILL_FORMAT_BOLT:
		return plan_compiler_profile(conversion, pm_bolt_write);
	}
	return pm_error_new(PM_ERROR_UNSUPPORTED, "there is no format %d", conversion->format);
}

static struct pm_error *check_options(const struct conversion *conversion)
{
	const struct perfmill_convert_options *options = &conversion->options;
	bool is_for_compiler = conversion->format >= PERFMILL_FORMAT_AUTOFDO &&
			       conversion->format <= PERFMILL_FORMAT_BOLT;

	if (is_for_compiler != (options->binary != NULL))
		return pm_error_new(PM_ERROR_USAGE, "`binary` and a compiler's format go together");
	if (options->fields && conversion->format != PERFMILL_FORMAT_SCRIPT)
		return pm_error_new(PM_ERROR_USAGE, "only script text has fields");
	if (options->flags & CTF_FLAGS && conversion->format != PERFMILL_FORMAT_CTF)
		return pm_error_new(PM_ERROR_USAGE, "a flag for CTF is set for another format");
	if ((options->container || options->compression_level) &&
	    conversion->format != PERFMILL_FORMAT_PERF_DATA)
		return pm_error_new(PM_ERROR_USAGE,
				    "only perf.data has a container and compression");
	return pm_api_check_flags(options->flags, PERFMILL_CONVERT_ASCII);
}

static struct pm_error *check_path(const struct conversion *conversion, const char *input)
{
	const char *binary = conversion->options.binary;
	struct stat output;

	if (conversion->format == PERFMILL_FORMAT_PERF_DATA || stat(conversion->path, &output) < 0)
		return NULL;
	if (pm_source_includes(input, &output) || (binary && pm_source_includes(binary, &output)))
		return pm_output_is_input_error(conversion->path);
	return NULL;
}

static struct pm_error *convert(const char *input, const char *output, enum perfmill_format format,
				const struct perfmill_convert_options *given)
{
	PM_AUTO(conversion_free) struct conversion conversion = {.path = output, .format = format};
	struct perfmill_convert_options *options = &conversion.options;
	struct pm_plan *plan = &conversion.plan;

	PM_TRY(pm_api_copy_in(options, given));
	PM_TRY(check_options(&conversion));
	PM_TRY(pm_api_monitor(options->callbacks, &conversion.callbacks, &plan->monitor));
	PM_TRY(pm_api_plan_filter(plan, options->filter));
	PM_TRY(pm_api_plan_itrace(plan, options->itrace, &conversion.symbols, options->symbols));
	plan->threads = PM_MIN(options->threads, PM_THREAD_LIMIT);
	conversion.existing = options->flags & PERFMILL_CONVERT_REPLACE ? PM_EXISTING_REPLACE
									: PM_EXISTING_REFUSE;

	struct pm_reader_options reading = {.salvage = options->flags & PERFMILL_CONVERT_SALVAGE,
					    .monitor = plan->monitor};
	PM_TRY(pm_reader_open(input, &reading, &conversion.input));
	PM_TRY(check_path(&conversion, input));
	PM_TRY(plan_output(&conversion));
	PM_TRY(pm_plan_run(plan, conversion.input));
	if (conversion.perf_data && plan->transforms.count && !options->itrace)
		PM_TRY(pm_filter_refuse_trace(conversion.input));
	PM_TRY(pm_plan_finish(plan));
	return conversion.perf_data ? pm_output_commit(conversion.perf_data) : NULL;
}

struct perfmill_error *perfmill_convert(const char *input, const char *output,
					enum perfmill_format format,
					const struct perfmill_convert_options *options)
{
	return pm_api_error(convert(input, output, format, options));
}
