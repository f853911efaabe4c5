/* Errors, and the options that reading and converting share. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define PERFMILL_API extern "C" __attribute__((visibility("default")))
#else
#define PERFMILL_API __attribute__((visibility("default")))
#endif

/* The version of the library that is running, such as "0.1.0". */
PERFMILL_API const char *perfmill_version(void);

struct perfmill_error;

enum perfmill_error_kind {
	PERFMILL_ERROR_SYSTEM = 1, /* a system call failed: see perfmill_error_errno() */
	PERFMILL_ERROR_NO_MEMORY,
	PERFMILL_ERROR_CORRUPT,	    /* the input contradicts its format */
	PERFMILL_ERROR_UNSUPPORTED, /* the input is past a limit, or of a kind not handled */
	PERFMILL_ERROR_USAGE,	    /* the request makes no sense for this input or output */
	PERFMILL_ERROR_CANCELLED,   /* the progress callback returned false */
};

/* One line that names the file, the offset and the cause. It is safe to print. */
PERFMILL_API const char *perfmill_error_message(const struct perfmill_error *error);
PERFMILL_API enum perfmill_error_kind perfmill_error_get_kind(const struct perfmill_error *error);
PERFMILL_API int perfmill_error_errno(const struct perfmill_error *error);
/* NULL is allowed, as in every call that frees or closes. */
PERFMILL_API void perfmill_error_free(struct perfmill_error *error);

/* Bytes, or text that need not end in NUL. */
struct perfmill_bytes {
	const char *data;
	size_t size;
};

/*
 * Text from a recording can hold any bytes. This copies it to `buffer` with \xNN for all but
 * printable UTF-8, cut to fit and ended by a NUL, and returns the buffer.
 */
PERFMILL_API const char *perfmill_escape(char *buffer, size_t buffer_size, const char *text,
					 size_t text_size);

/* Either may be NULL. One runs at a time: on the calling thread, or any during a conversion. */
struct perfmill_callbacks {
	size_t size;
	/* The message is safe to print. */
	void (*warn)(void *context, const char *message);
	/*
	 * `done` of `total` is the share of the input that has been read. `total` is 0 for a
	 * stream, and grows if a second pass is needed. Returning false cancels the work.
	 */
	bool (*progress)(void *context, uint64_t done, uint64_t total);
	void *context;
};

/* Which samples to keep. Each is NULL, or the text that the option of that name takes. */
struct perfmill_filter {
	size_t size;
	const char *time; /* "12.5,13" or "10%/2" */
	const char *pid;
	const char *tid;
	const char *cpu; /* "0,4-7" */
	const char *comm;
	const char *event; /* "cycles,sched:*" */
};

enum perfmill_symbol_flags {
	PERFMILL_SYMBOLS_NO_INLINE = 1 << 0,
	PERFMILL_SYMBOLS_NO_DEMANGLE = 1 << 1,
	PERFMILL_SYMBOLS_LINES = 1 << 2, /* give frames a file and a line, which takes longer */
	PERFMILL_SYMBOLS_DEBUGINFOD = 1 << 3, /* ask $DEBUGINFOD_URLS for what is missing */
};

/* Where binaries and symbols come from, beyond the paths in the recording. */
struct perfmill_symbol_options {
	size_t size;
	const char *symfs; /* the root under which those paths are looked up */
	const char *kallsyms;
	const char *vmlinux;
	const char *build_id_cache; /* NULL: perf's, which is ~/.debug */
	uint32_t flags;		    /* enum perfmill_symbol_flags */
	uint32_t max_stack;	    /* frames, before inlined ones are added; 0: all */
};
