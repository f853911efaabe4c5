#include "record_arguments.h"

#include <getopt.h>

#include "stream/writer.h"

enum {
	PASSED_ON = 0x100,
	NEEDS_FILES, /* perf can do it only when it writes the files itself */
	DESCRIBES_LAST,
	FORMAT,
	BUILD_ID_ALL,
};

/* All options that take a separate argument must be here, or it would pass for the workload. */
static const char short_options[] = "+:C:D:F:G:c:e:j:k:m:o:p:r:t:u:I::S::z::BNafhq";

#define TAKES_ARGUMENT(name)                             \
	{                                                \
		name, required_argument, NULL, PASSED_ON \
	}

/* clang-format off */
static const struct option long_options[] = {
	{"format", required_argument, NULL, FORMAT},
	{"output", required_argument, NULL, 'o'},
	{"compression-level", optional_argument, NULL, 'z'},
	{"no-buildid", no_argument, NULL, 'B'},
	{"no-buildid-cache", no_argument, NULL, 'N'},
	{"buildid-all", no_argument, NULL, BUILD_ID_ALL},
	{"force", no_argument, NULL, 'f'},
	{"quiet", no_argument, NULL, 'q'},
	{"help", no_argument, NULL, 'h'},
	{"all-cpus", no_argument, NULL, 'a'},
	{"cpu", required_argument, NULL, 'C'},
	{"cgroup", required_argument, NULL, 'G'},
	{"pid", required_argument, NULL, 'p'},
	{"tid", required_argument, NULL, 't'},
	{"uid", required_argument, NULL, 'u'},
	{"overwrite", no_argument, NULL, DESCRIBES_LAST},
	{"tail-synthesize", no_argument, NULL, DESCRIBES_LAST},
	{"kcore", no_argument, NULL, NEEDS_FILES},
	{"threads", optional_argument, NULL, NEEDS_FILES},
	{"timestamp-filename", no_argument, NULL, NEEDS_FILES},
	{"switch-output", optional_argument, NULL, NEEDS_FILES},
	{"switch-output-event", required_argument, NULL, NEEDS_FILES},
	{"switch-max-files", required_argument, NULL, NEEDS_FILES},
	/* These two would otherwise be taken for abbreviations. */
	{"timestamp", no_argument, NULL, PASSED_ON},
	{"off-cpu", no_argument, NULL, PASSED_ON},
	TAKES_ARGUMENT("affinity"), TAKES_ARGUMENT("branch-filter"), TAKES_ARGUMENT("call-graph"),
	TAKES_ARGUMENT("clang-opt"), TAKES_ARGUMENT("clang-path"), TAKES_ARGUMENT("clockid"),
	TAKES_ARGUMENT("control"), TAKES_ARGUMENT("count"), TAKES_ARGUMENT("delay"),
	TAKES_ARGUMENT("event"), TAKES_ARGUMENT("filter"), TAKES_ARGUMENT("freq"),
	TAKES_ARGUMENT("max-size"), TAKES_ARGUMENT("mmap-flush"), TAKES_ARGUMENT("mmap-pages"),
	TAKES_ARGUMENT("num-thread-synthesize"), TAKES_ARGUMENT("off-cpu-thresh"),
	TAKES_ARGUMENT("pfm-events"), TAKES_ARGUMENT("proc-map-timeout"),
	TAKES_ARGUMENT("realtime"), TAKES_ARGUMENT("setup-filter"), TAKES_ARGUMENT("synth"),
	TAKES_ARGUMENT("vmlinux"),
	{0},
};
/* clang-format on */

/* As perf does, it takes a level that is out of range for the default. */
static int compression_level(const char *text)
{
	long level = text ? strtol(text, NULL, 0) : 1;

	return level < 1 || level > PM_COMPRESSION_LEVEL_LIMIT ? 1 : (int)level;
}

static struct pm_error *note_option(int key, const char *word,
				    struct cli_record_arguments *arguments)
{
	switch (key) {
	case FORMAT:
		return pm_container_parse(optarg, &arguments->container);
	case NEEDS_FILES:
		return pm_error_new(PM_ERROR_USAGE,
				    "%s has perf write a directory or files of its own naming, and "
				    "record stores one stream; use `perf record`: every command "
				    "reads what it writes, and `perfmill inject` converts it",
				    word);
	case ':':
		return pm_error_new(PM_ERROR_USAGE, "option '%s' requires a value", word);
	case 'o':
		arguments->output = optarg;
		return NULL;
	case 'z':
		arguments->compression_level = compression_level(optarg);
		return NULL;
	default:
		arguments->no_build_ids |= key == 'B';
		arguments->no_cache |= key == 'N';
		arguments->all_build_ids |= key == BUILD_ID_ALL;
		arguments->describes_last |= key == DESCRIBES_LAST;
		arguments->quiet |= key == 'q';
		arguments->help |= key == 'h';
		arguments->has_target |= key < PASSED_ON && strchr("aCGptu", key);
		return NULL;
	}
}

/* Every command takes -f. Here it has nothing to do, since an earlier output becomes NAME.old. */
static bool is_ours_alone(int key, const char *word)
{
	return key == FORMAT || (key == 'f' && (strcmp(word, "-f") == 0 || word[1] == '-'));
}

struct pm_error *cli_record_parse(int argc, char **argv, struct cli_record_arguments *arguments)
{
	int next = 1; /* the first word that is not passed on yet */

	*arguments = (struct cli_record_arguments){.output = "perf.data"};
	for (int key; (key = getopt_long(argc, argv, short_options, long_options, NULL)) != -1;) {
		PM_TRY(note_option(key, argv[next], arguments));
		for (; next < optind; next++)
			PM_TRY_ALLOC(is_ours_alone(key, argv[next]) ||
				     pm_vector_push(&arguments->options, argv[next]));
	}
	arguments->workload = argv + optind;
	return NULL;
}
