/* perfmill buildid-list */
#include "commands.h"
#include "outputs.h"
#include "sinks/inspect/listing.h"

#define OPTION_JSON 0x100

struct options {
	bool hits, json;
};

static const struct argp_option option_list[] = {
	{"with-hits", 'H', .doc = "List only the files that samples fell in"},
	{"json", OPTION_JSON, .doc = "Print JSON"},
	{0},
};

static error_t parse_option(int key, char *argument PM_UNUSED, struct argp_state *state)
{
	struct options *options = state->input;

	if (key != 'H' && key != OPTION_JSON)
		return ARGP_ERR_UNKNOWN;
	*(key == 'H' ? &options->hits : &options->json) = true;
	return 0;
}

struct pm_error *cli_buildid_list(struct cli_session *session, int argc, char **argv)
{
	static const struct argp argp = {option_list, parse_option,
					 .doc = "Lists the build ids of a recording's binaries.\v"
						"Examples:\n"
						"  perfmill buildid-list -H -i app.data"};
	static const struct argp *const groups[] = {&cli_input_group, NULL};
	PM_AUTO(pm_reader_destroyp) struct pm_reader *reader = NULL;
	PM_AUTO(pm_output_destroyp) struct pm_output *output = NULL;
	PM_AUTO(pm_buffer_free) struct pm_buffer text = {0};
	struct options options = {0};

	cli_parse(session, &argp, &options, groups, 0, argc, argv);
	PM_TRY(cli_open_input(session, &reader));

	const struct pm_header *header = pm_reader_header(reader);
	/* The samples in a hardware trace are not decoded here, so any file may have been hit. */
	bool wants_all = !options.hits || header->features.present[PM_FEATURE_AUXTRACE];

	/* Without the feature, the ids are in the records. */
	if (wants_all && header->features.present[PM_FEATURE_BUILD_ID]) {
		PM_TRY(pm_file_ids_text(header, options.json, &text));
		return cli_print(&text);
	}
	PM_TRY(pm_output_open("-", PM_EXISTING_REFUSE, &output));
	PM_TRY(pm_hit_files_plan(&session->plan, output, options.json));
	PM_TRY(pm_plan_run(&session->plan, reader));
	return pm_plan_finish(&session->plan);
}
