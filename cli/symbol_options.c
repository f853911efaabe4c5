/* The options that say where symbols come from, and the closing note on what was missing. */
#include <inttypes.h>

#include "config.h"
#include "groups.h"
#include "symbols/binary.h"
#include "symbols/build_id.h"

#define LISTED_BINARIES 5
#define LARGEST_STACK_DUMP 65528

struct cli_symbols {
	struct pm_symbols_options options;
	char *build_id_cache;
	struct pm_symbols *symbols;
};

enum {
	OPTION_VMLINUX = 'k',
	OPTION_SYMFS = 0x5300,
	OPTION_KALLSYMS,
	OPTION_INLINE,
	OPTION_NO_INLINE,
	OPTION_DEMANGLE,
	OPTION_NO_DEMANGLE,
	OPTION_MAX_STACK,
};

static const struct argp_option options[] = {
	{0, 0, 0, 0, "Symbols and stacks:", 0},
	{"symfs", OPTION_SYMFS, "DIR", 0, "Look for binaries under this directory", 0},
	{"kallsyms", OPTION_KALLSYMS, "FILE", 0, "A copy of the recorded machine's /proc/kallsyms",
	 0},
	{"vmlinux", OPTION_VMLINUX, "FILE", 0, "The recorded kernel's ELF file", 0},
	{"inline", OPTION_INLINE, 0, OPTION_HIDDEN, 0, 0},
	{"no-inline", OPTION_NO_INLINE, 0, 0, "Leave inlined functions out of stacks", 0},
	{"demangle", OPTION_DEMANGLE, 0, OPTION_HIDDEN, 0, 0},
	{"no-demangle", OPTION_NO_DEMANGLE, 0, 0, "Show C++ and Rust names as the linker has them",
	 0},
	{"max-stack", OPTION_MAX_STACK, "N", 0, "Keep only the N innermost frames of a stack", 0},
	{0},
};

static struct pm_error *get_state(struct cli_session *session, struct cli_symbols **ret)
{
	if (!session->symbols)
		session->symbols = calloc(1, sizeof(*session->symbols));
	PM_TRY_ALLOC(*ret = session->symbols);
	return NULL;
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct cli_symbols *symbols;

	if (key != OPTION_VMLINUX && (key < OPTION_SYMFS || key > OPTION_MAX_STACK))
		return ARGP_ERR_UNKNOWN;

	struct pm_error *error = get_state(state->input, &symbols);

	if (error)
		return cli_option_result(state, error);
	if (key == OPTION_SYMFS)
		symbols->options.symfs = *argument && strcmp(argument, "/") != 0 ? argument : NULL;
	else if (key == OPTION_KALLSYMS)
		symbols->options.kallsyms = argument;
	else if (key == OPTION_VMLINUX)
		symbols->options.vmlinux = argument;
	else if (key == OPTION_INLINE || key == OPTION_NO_INLINE)
		symbols->options.no_inline = key == OPTION_NO_INLINE;
	else if (key == OPTION_DEMANGLE || key == OPTION_NO_DEMANGLE)
		symbols->options.no_demangle = key == OPTION_NO_DEMANGLE;
	else
		symbols->options.max_stack =
			cli_option_number(state, "--max-stack", argument, 1, INT32_MAX);
	return 0;
}

const struct argp cli_symbols_group = {.options = options, .parser = parse_option};

/* NULL if there is none. */
static char *build_id_cache(const struct cli_session *session)
{
	const char *configured = cli_config_text(session->config, "buildid.dir");
	const char *home = getenv("HOME");
	char *path;

	if (!configured || !*configured)
		return pm_build_id_cache_default();
	if (!home || !pm_bytes_start_with(pm_bytes_of(configured), "~/"))
		return strdup(configured);
	return asprintf(&path, "%s%s", home, configured + 1) < 0 ? NULL : path;
}

struct pm_error *cli_symbols_get(struct cli_session *session, struct pm_symbols **ret)
{
	struct cli_symbols *state;

	PM_TRY(get_state(session, &state));
	if (!state->symbols) {
		const char *servers = getenv("DEBUGINFOD_URLS");

		state->build_id_cache = build_id_cache(session);
		state->options.build_id_cache = state->build_id_cache;
		state->options.debuginfod = servers && *servers;
		PM_TRY(pm_symbols_create(&state->options, &state->symbols));
	}
	*ret = state->symbols;
	return NULL;
}

/* Never so small that it prints as 0.0. */
static double percent(uint64_t part, uint64_t whole)
{
	return PM_MAX(100.0 * (double)part / (double)whole, 0.1);
}

static const char *advice_for(const struct pm_missing_binary *missing)
{
	enum pm_object_kind kind = missing->binary->kind;

	if (kind == PM_OBJECT_JIT)
		return "JIT code; have the runtime write a perf map or a jitdump file";
	if (missing->is_stripped)
		return "stripped; install its debug symbols or set DEBUGINFOD_URLS";
	if (kind == PM_OBJECT_KERNEL && missing->has_mismatch)
		return "that vmlinux is another build; give the recorded one with --vmlinux";
	if (kind == PM_OBJECT_KERNEL || kind == PM_OBJECT_MODULE)
		return "give the recorded machine's --kallsyms or --vmlinux";
	if (missing->has_mismatch)
		return "the file is another build; put the recorded one under --symfs";
	return "not found; put it under --symfs, or use `perfmill archive` where it was recorded";
}

static void note_missing(const struct cli_session *session, const struct pm_symbols_totals *totals)
{
	uint64_t samples = 0;

	pm_vector_each(missing, &totals->missing)
		samples += missing->samples;
	cli_say(session,
		"%.1f%% of the samples have no symbol:", percent(samples, totals->samples));
	for (size_t i = 0; i < PM_MIN(totals->missing.count, LISTED_BINARIES); i++) {
		const struct pm_missing_binary *missing = &totals->missing.items[i];

		cli_say(session, "  %5.1f%% %s: %s", percent(missing->samples, totals->samples),
			missing->binary->path, advice_for(missing));
	}
	if (totals->missing.count > LISTED_BINARIES)
		cli_say(session, "  and %zu more", totals->missing.count - LISTED_BINARIES);
}

static void note_cut(const struct cli_session *session, const struct pm_symbols_totals *totals)
{
	/* The kernel shortens the largest dump a little, to fit the record. */
	bool is_largest = totals->cut_stack_room > LARGEST_STACK_DUMP - 4 * PM_KIB;
	uint64_t size = 1024;

	while (size <= totals->cut_stack_room || size < totals->wanted_stack_room)
		size *= 2;
	if (is_largest)
		cli_say(session,
			"%.1f%% of the stacks are cut, being deeper than perf can copy; build with "
			"-fno-omit-frame-pointer and record with --call-graph fp",
			percent(totals->cut_stacks, totals->samples));
	else
		cli_say(session,
			"%.1f%% of the stacks are cut at %" PRIu64
			" bytes; record with --call-graph dwarf,%" PRIu64,
			percent(totals->cut_stacks, totals->samples), totals->cut_stack_room,
			PM_MIN(size, LARGEST_STACK_DUMP));
}

void cli_symbols_note(struct cli_session *session)
{
	struct pm_symbols_totals totals = {0};

	if (!session->symbols || !session->symbols->symbols || session->quiet)
		return;
	pm_error_free(pm_symbols_totals(session->symbols->symbols, &totals));
	if (totals.missing.count)
		note_missing(session, &totals);
	if (totals.cut_stacks)
		note_cut(session, &totals);
	if (totals.not_unwound)
		cli_say(session,
			"%.1f%% of the stacks lack their user frames: DWARF stacks are unwound for "
			"x86-64, i386, AArch64 and s390x only; record with --call-graph fp",
			percent(totals.not_unwound, totals.samples));
	pm_vector_free(&totals.missing);
}

void cli_symbols_destroy(struct cli_symbols *symbols)
{
	if (!symbols)
		return;
	pm_symbols_destroy(symbols->symbols);
	free(symbols->build_id_cache);
	free(symbols);
}
