#include "rewrite.h"

#include "config.h"
#include "transform/filter.h"
#include "transform/scrub.h"
#include "transform/unwind.h"

struct pm_error *cli_choose_container(const struct cli_session *session, enum pm_container chosen,
				      const char *output, enum pm_container usual,
				      enum pm_container *ret)
{
	const char *configured = cli_config_text(session->config, "data.format");

	*ret = chosen ? chosen : strcmp(output, "-") == 0 ? PM_CONTAINER_PIPE : 0;
	if (*ret)
		return NULL;
	*ret = usual;
	return configured ? cli_config_blame(session->config, "data.format",
					     pm_container_parse(configured, ret))
			  : NULL;
}

struct pm_error *cli_plan_perf_data(struct cli_session *session, int fd, const char *name,
				    const struct pm_perf_data_options *options,
				    struct pm_sink **ret)
{
	PM_TRY(pm_perf_data_sink_create(fd, name, options, ret));
	return pm_plan_add_sink(&session->plan, *ret);
}

struct pm_error *cli_plan_unwinding(struct pm_symbols *symbols, bool scrub, struct pm_sink *sink)
{
	struct pm_edit *edit;

	PM_TRY(pm_unwind_edit_create(symbols, &edit));
	PM_TRY(pm_perf_data_sink_add_edit(sink, edit));
	if (!scrub)
		return NULL;
	PM_TRY(pm_scrub_edit_create(&edit));
	return pm_perf_data_sink_add_edit(sink, edit);
}

struct pm_error *cli_refuse_uncut_trace(const struct cli_session *session, struct pm_reader *reader)
{
	return session->filter ? pm_filter_refuse_trace(reader) : NULL;
}

void cli_warn_of_scrubbed_trace(const struct cli_session *session, struct pm_reader *reader)
{
	if (pm_recording_holds_trace(reader))
		pm_warn(&session->plan.monitor, "the hardware trace is left out; to keep its "
						"samples, decode it with `inject --itrace`");
}
