/* Errors are values: a function that can fail returns NULL or an error that its caller owns. */
#pragma once

#include "base/macros.h"

enum pm_error_kind {
	PM_ERROR_SYSTEM = 1, /* a system call failed */
	PM_ERROR_NO_MEMORY,
	PM_ERROR_CORRUPT,     /* the input contradicts its format */
	PM_ERROR_UNSUPPORTED, /* the input is valid, but past a limit or of a kind not handled */
	PM_ERROR_USAGE,	      /* the request makes no sense for this input or output */
	PM_ERROR_CANCELLED,
};

struct pm_error {
	enum pm_error_kind kind;
	int system_errno; /* 0 unless the kind is PM_ERROR_SYSTEM */
	/* Set while the message still lacks the file and the offset that `position` stands for. */
	bool has_position;
	uint64_t position;
	const char *message; /* the chain of causes, outermost first; may hold untrusted bytes */
};

#define PM_FAILURE __attribute__((returns_nonnull, cold, warn_unused_result))

PM_FAILURE PM_PRINTF(2) struct pm_error *pm_error_new(enum pm_error_kind kind, const char *format,
						      ...);

/* Appends the text of errno to the message. */
PM_FAILURE PM_PRINTF(1) struct pm_error *pm_error_system(const char *format, ...);

/* How messages give an offset; it takes the value twice. */
#define PM_OFFSET_FORMAT "offset %" PRIu64 " (0x%" PRIx64 ")"

/* Damaged input, at a byte offset. The caller that knows the file's name wraps it. */
PM_FAILURE PM_PRINTF(2) struct pm_error *pm_error_at(uint64_t offset, const char *format, ...);

PM_FAILURE struct pm_error *pm_error_no_memory(void);

/* Puts "CONTEXT: " before the message. Takes over `cause`; NULL stays NULL. */
PM_PRINTF(2) struct pm_error *pm_error_wrap(struct pm_error *cause, const char *format, ...);

void pm_error_free(struct pm_error *error);
PM_DEFINE_AUTO(pm_error, pm_error_free)

#ifdef __clang_analyzer__
/* The analyzer ignores returns_nonnull, and would follow each failure as if it were a success. */
#define PM_NEVER_NULL(pointer)                    \
	({                                        \
		__auto_type checked_ = (pointer); \
		if (!checked_)                    \
			__builtin_unreachable();  \
		checked_;                         \
	})
#define pm_error_new(...) PM_NEVER_NULL(pm_error_new(__VA_ARGS__))
#define pm_error_system(...) PM_NEVER_NULL(pm_error_system(__VA_ARGS__))
#define pm_error_at(...) PM_NEVER_NULL(pm_error_at(__VA_ARGS__))
#define pm_error_no_memory() PM_NEVER_NULL(pm_error_no_memory())
#endif

/* Returns from the calling function if `call` fails. */
#define PM_TRY(call)                                \
	do {                                        \
		struct pm_error *failure_ = (call); \
		if (PM_UNLIKELY(failure_))          \
			return failure_;            \
	} while (0)

/* Returns from the calling function if an allocation gave NULL or false. */
#define PM_TRY_ALLOC(allocated)                      \
	do {                                         \
		if (PM_UNLIKELY(!(allocated)))       \
			return pm_error_no_memory(); \
	} while (0)
