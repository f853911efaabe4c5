#include "base/error.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static const struct pm_error no_memory = {.kind = PM_ERROR_NO_MEMORY, .message = "out of memory"};

struct pm_error *(pm_error_no_memory)(void)
{
	return (struct pm_error *)&no_memory;
}

/* The message is `prefix`, the formatted text and, if there is one, ": " and `cause`. */
__attribute__((format(printf, 4, 0), returns_nonnull)) static struct pm_error *
compose(struct pm_error like, const char *prefix, const char *cause, const char *format,
	va_list arguments)
{
	PM_AUTO_FREE struct pm_error *error = malloc(sizeof(*error));
	char *text;
	char *message;

	PM_TRY_ALLOC(error && vasprintf(&text, format, arguments) >= 0);
	int length =
		asprintf(&message, "%s%s%s%s", prefix, text, cause ? ": " : "", cause ? cause : "");
	free(text);
	PM_TRY_ALLOC(length >= 0);
	*error = like;
	error->message = message;
	return PM_TAKE(error);
}

#define COMPOSE(like, prefix, cause)                                                         \
	({                                                                                   \
		va_list arguments;                                                           \
		va_start(arguments, format);                                                 \
		struct pm_error *composed = compose(like, prefix, cause, format, arguments); \
		va_end(arguments);                                                           \
		composed;                                                                    \
	})

struct pm_error *(pm_error_new)(enum pm_error_kind kind, const char *format, ...)
{
	return COMPOSE((struct pm_error){.kind = kind}, "", NULL);
}

struct pm_error *(pm_error_system)(const char *format, ...)
{
	struct pm_error like = {.kind = PM_ERROR_SYSTEM, .system_errno = errno};
	char text[128];

	return COMPOSE(like, "", strerror_r(like.system_errno, text, sizeof(text)));
}

struct pm_error *(pm_error_at)(uint64_t offset, const char *format, ...)
{
	char prefix[64];

	snprintf(prefix, sizeof(prefix), PM_OFFSET_FORMAT ": ", offset, offset);
	return COMPOSE((struct pm_error){.kind = PM_ERROR_CORRUPT}, prefix, NULL);
}

struct pm_error *pm_error_wrap(struct pm_error *cause, const char *format, ...)
{
	if (!cause)
		return NULL;
	struct pm_error *error = COMPOSE(*cause, "", cause->message);
	pm_error_free(cause);
	return error;
}

void pm_error_free(struct pm_error *error)
{
	if (!error || error == &no_memory)
		return;
	free((char *)error->message);
	free(error);
}
