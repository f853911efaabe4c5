/* Converts a whole recording in one call, on all CPUs. The output appears whole or not at all. */
#pragma once

#include <perfmill/writer.h>

enum perfmill_format {
	PERFMILL_FORMAT_CTF = 1, /* a directory */
	PERFMILL_FORMAT_PERF_DATA,
	PERFMILL_FORMAT_JSON, /* in perf's schema */
	PERFMILL_FORMAT_JSON_LINES,
	PERFMILL_FORMAT_FOLDED,
	PERFMILL_FORMAT_FLAME_GRAPH_HTML,
	PERFMILL_FORMAT_FLAME_GRAPH_SVG,
	PERFMILL_FORMAT_PPROF,
	PERFMILL_FORMAT_SCRIPT, /* the text of `perf script` */
	/* Profiles for compilers, as the command's --to-autofdo, --to-profgen and --to-bolt. */
	PERFMILL_FORMAT_AUTOFDO,
	PERFMILL_FORMAT_PROFGEN,
	PERFMILL_FORMAT_BOLT,
};

enum perfmill_convert_flags {
	PERFMILL_CONVERT_REPLACE = 1 << 0, /* without it, an output that exists is refused */
	PERFMILL_CONVERT_SALVAGE = 1 << 1, /* as PERFMILL_READ_SALVAGE */
	/* For CTF alone, as the command's --all, --tod and --ascii. */
	PERFMILL_CONVERT_ALL_RECORDS = 1 << 2,
	PERFMILL_CONVERT_TIME_OF_DAY = 1 << 3,
	PERFMILL_CONVERT_ASCII = 1 << 4,
};

struct perfmill_convert_options {
	size_t size;
	const struct perfmill_filter *filter;
	const struct perfmill_symbol_options *symbols; /* the format decides about lines */
	const struct perfmill_callbacks *callbacks;
	uint64_t flags; /* enum perfmill_convert_flags */
	size_t threads; /* 0: one for each CPU. The output is the same for any number. */
	/* For perf.data alone, as in struct perfmill_writer_options. */
	enum perfmill_container container;
	int32_t compression_level;
	/* The letters of --itrace, to turn a hardware trace into samples. NULL leaves it alone. */
	const char *itrace;
	const char *fields; /* for script text alone: NULL, or what -F takes */
	const char *binary; /* a compiler's profile needs the program or library that it is about */
};

/* `input` is as for perfmill_reader_open(). The output "-" is standard output, except for CTF. */
PERFMILL_API struct perfmill_error *
perfmill_convert(const char *input, const char *output, enum perfmill_format format,
		 const struct perfmill_convert_options *options);
