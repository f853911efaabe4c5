/* `data convert --to-ctf`. */
#include <inttypes.h>

#include "convert.h"
#include "outputs.h"
#include "sinks/ctf/ctf.h"

enum {
	KEY_TO_CTF = 0x100,
	KEY_ALL,
	KEY_TOD,
	KEY_ASCII
};

struct options {
	struct pm_ctf_options ctf;
	struct pm_ctf_totals totals;
};

static error_t parse(int key, char *argument, struct argp_state *state)
{
	struct pm_ctf_options *ctf = &((struct options *)state->input)->ctf;

	switch (key) {
	case KEY_TO_CTF:
		ctf->path = argument;
		return 0;
	case KEY_ALL:
		ctf->all = true;
		return 0;
	case KEY_TOD:
		ctf->time_of_day = true;
		return 0;
	case KEY_ASCII:
		ctf->ascii = true;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static struct pm_error *plan(struct cli_session *session, void *input)
{
	struct options *options = input;
	struct pm_ctf_options *ctf = &options->ctf;
	struct pm_sink *sink;

	if (!ctf->path && (ctf->all || ctf->time_of_day || ctf->ascii))
		return pm_error_new(PM_ERROR_USAGE, "--all, --tod and --ascii need --to-ctf");
	if (!ctf->path)
		return NULL;
	ctf->replace = session->force || session->as_perf;
	ctf->totals = &options->totals;
	PM_TRY(cli_claim_path(session, ctf->path));
	PM_TRY(pm_ctf_sink_create(ctf, &sink));
	return pm_plan_add_sink(&session->plan, sink);
}

static void summarize(struct cli_session *session, void *input, const char *input_name)
{
	const struct options *options = input;
	const struct pm_ctf_totals *totals = &options->totals;
	PM_AUTO(pm_buffer_free) struct pm_buffer counts = {0};

	pm_buffer_printf(&counts, "%" PRIu64 " samples", totals->samples);
	if (totals->non_samples)
		pm_buffer_printf(&counts, ", %" PRIu64 " non-samples", totals->non_samples);
	cli_say(session, "[ perfmill data convert: Converted '%s' into CTF data '%s' ]", input_name,
		options->ctf.path);
	cli_say(session, "[ perfmill data convert: Converted and wrote %.3f MB (%s) ]",
		(double)totals->input_bytes / PM_MIB, pm_buffer_string(&counts));
	if (totals->lost)
		cli_say(session,
			"[ perfmill data convert: The recorder lost %" PRIu64
			" events, marked as discarded ]",
			totals->lost);
}

static const struct argp_option option_list[] = {
	{.doc = "CTF:"},
	{"to-ctf", KEY_TO_CTF, "DIR", .doc = "Write a CTF 1.8 trace"},
	{"all", KEY_ALL, .doc = "Add comm, fork, exit, mmap and context switch events"},
	{"tod", KEY_TOD, .doc = "Give wall-clock times (record with -k)"},
	{"ascii", KEY_ASCII, .doc = "Escape every byte of a string that is not ASCII"},
	{0},
};

static const struct argp argp = {option_list, .parser = parse};

const struct cli_outputs cli_ctf_outputs = {.argp = &argp,
					    .options_size = sizeof(struct options),
					    .plan = plan,
					    .summarize = summarize};
