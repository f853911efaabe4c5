#include "api/boundary.h"

#include <inttypes.h>

#include "base/escape.h"
#include "itrace/itrace.h"
#include "symbols/build_id.h"
#include "transform/filter.h"

#define SAME_KIND(name) ((int)PERFMILL_ERROR_##name == (int)PM_ERROR_##name)
_Static_assert(SAME_KIND(SYSTEM) && SAME_KIND(NO_MEMORY) && SAME_KIND(CORRUPT) &&
		       SAME_KIND(UNSUPPORTED) && SAME_KIND(USAGE) && SAME_KIND(CANCELLED),
	       "the public kinds of error are the internal ones");

/* No structure will grow this large, so a size above it was never set. */
#define STRUCTURE_SIZE_LIMIT 4096

const char *perfmill_version(void)
{
	return PERFMILL_VERSION;
}

struct perfmill_error *pm_api_error(struct pm_error *error)
{
	if (!error || error->kind == PM_ERROR_NO_MEMORY)
		return (struct perfmill_error *)error;
	PM_AUTO(pm_buffer_free) struct pm_buffer text = {0};

	pm_buffer_escaped(&text, pm_bytes_of(error->message));
	struct pm_error *safe = text.failed
					? pm_error_no_memory()
					: pm_error_new(error->kind, "%s", pm_buffer_string(&text));

	if (safe->kind == PM_ERROR_SYSTEM)
		safe->system_errno = error->system_errno;
	pm_error_free(error);
	return (struct perfmill_error *)safe;
}

const char *perfmill_error_message(const struct perfmill_error *error)
{
	return ((const struct pm_error *)error)->message;
}

enum perfmill_error_kind perfmill_error_get_kind(const struct perfmill_error *error)
{
	return (enum perfmill_error_kind)((const struct pm_error *)error)->kind;
}

int perfmill_error_errno(const struct perfmill_error *error)
{
	return ((const struct pm_error *)error)->system_errno;
}

void perfmill_error_free(struct perfmill_error *error)
{
	pm_error_free((struct pm_error *)error);
}

const char *perfmill_escape(char *buffer, size_t buffer_size, const char *text, size_t text_size)
{
	size_t used = 0;

	if (!buffer_size)
		return "";
	/* A character at a time, so that the cut never falls inside one. */
	for (size_t done = 0; done < text_size;) {
		struct pm_bytes next = {(const uint8_t *)text + done, text_size - done};
		size_t printable = pm_printable_length(next);

		if ((printable ? printable : PM_ESCAPE_GROWTH) >= buffer_size - used)
			break;
		next.size = printable ? printable : 1;
		used = pm_put_escaped((uint8_t *)buffer + used, next, false) - (uint8_t *)buffer;
		done += next.size;
	}
	buffer[used] = '\0';
	return buffer;
}

struct pm_error *pm_api_copy_sized(void *copy, size_t copy_size, const void *given)
{
	memset(copy, 0, copy_size);
	if (!given)
		return NULL;
	size_t size = *(const size_t *)given;

	if (size < sizeof(size) || size > STRUCTURE_SIZE_LIMIT)
		return pm_error_new(PM_ERROR_USAGE,
				    "a structure's `size` is %zu; set it to the structure's sizeof",
				    size);
	for (size_t i = copy_size; i < size; i++) {
		if (((const uint8_t *)given)[i])
			return pm_error_new(PM_ERROR_UNSUPPORTED,
					    "a field is set that libperfmill %s does not know",
					    PERFMILL_VERSION);
	}
	memcpy(copy, given, PM_MIN(size, copy_size));
	return NULL;
}

struct pm_error *pm_api_check_flags(uint64_t flags, uint64_t last_known)
{
	if (flags < 2 * last_known)
		return NULL;
	return pm_error_new(PM_ERROR_UNSUPPORTED,
			    "the flags 0x%" PRIx64 " include one that libperfmill %s does not know",
			    flags, PERFMILL_VERSION);
}

static void forward_warning(void *context, const char *message)
{
	const struct perfmill_callbacks *callbacks = context;
	PM_AUTO(pm_buffer_free) struct pm_buffer text = {0};

	pm_buffer_escaped(&text, pm_bytes_of(message));
	callbacks->warn(callbacks->context, pm_buffer_string(&text));
}

static bool forward_progress(void *context, uint64_t done, uint64_t total)
{
	const struct perfmill_callbacks *callbacks = context;

	return callbacks->progress(callbacks->context, done, total);
}

struct pm_error *pm_api_monitor(const struct perfmill_callbacks *given,
				struct perfmill_callbacks *kept, struct pm_monitor *monitor)
{
	PM_TRY(pm_api_copy_in(kept, given));
	*monitor = (struct pm_monitor){
		.warn = kept->warn ? forward_warning : NULL,
		.progress = kept->progress ? forward_progress : NULL,
		.context = kept,
	};
	return NULL;
}

struct pm_error *pm_api_plan_filter(struct pm_plan *plan, const struct perfmill_filter *given)
{
	struct perfmill_filter texts;
	struct pm_filter *filter = NULL;

	PM_TRY(pm_api_copy_in(&texts, given));
	const char *const by_criterion[] = {
		[PM_BY_TIME] = texts.time, [PM_BY_PID] = texts.pid,   [PM_BY_TID] = texts.tid,
		[PM_BY_CPU] = texts.cpu,   [PM_BY_COMM] = texts.comm, [PM_BY_EVENT] = texts.event,
	};

	for (size_t i = 0; i < PM_COUNT_OF(by_criterion); i++) {
		if (!by_criterion[i])
			continue;
		if (!filter)
			PM_TRY(pm_filter_plan(plan, &filter));
		PM_TRY(pm_error_wrap(pm_selection_add(&filter->selection, i, by_criterion[i]),
				     "filter"));
	}
	return NULL;
}

static bool keep_string(struct pm_arena *arena, const char *given, const char **kept)
{
	*kept = given ? pm_arena_copy(arena, pm_bytes_of(given)) : NULL;
	return *kept || !given;
}

struct pm_error *pm_api_symbols_open(struct pm_api_symbols *symbols,
				     const struct perfmill_symbol_options *given)
{
	if (symbols->symbols)
		return NULL;
	PM_AUTO_FREE char *usual_cache = pm_build_id_cache_default();
	struct pm_arena *strings = &symbols->strings;
	struct perfmill_symbol_options wanted;

	PM_TRY(pm_api_copy_in(&wanted, given));
	PM_TRY(pm_api_check_flags(wanted.flags, PERFMILL_SYMBOLS_DEBUGINFOD));
	struct pm_symbols_options options = {
		.debuginfod = wanted.flags & PERFMILL_SYMBOLS_DEBUGINFOD,
		.no_inline = wanted.flags & PERFMILL_SYMBOLS_NO_INLINE,
		.no_demangle = wanted.flags & PERFMILL_SYMBOLS_NO_DEMANGLE,
		.max_stack = PM_MIN(wanted.max_stack, PM_MAX_STACK_LIMIT),
	};

	PM_TRY_ALLOC(keep_string(strings, wanted.symfs, &options.symfs) &&
		     keep_string(strings, wanted.kallsyms, &options.kallsyms) &&
		     keep_string(strings, wanted.vmlinux, &options.vmlinux) &&
		     keep_string(strings,
				 wanted.build_id_cache ? wanted.build_id_cache : usual_cache,
				 &options.build_id_cache));
	symbols->with_lines = wanted.flags & PERFMILL_SYMBOLS_LINES;
	return pm_symbols_create(&options, &symbols->symbols);
}

void pm_api_symbols_close(struct pm_api_symbols *symbols)
{
	if (symbols->symbols)
		pm_symbols_destroy(symbols->symbols);
	pm_arena_free(&symbols->strings);
}

struct pm_error *pm_api_plan_itrace(struct pm_plan *plan, const char *letters,
				    struct pm_api_symbols *symbols,
				    const struct perfmill_symbol_options *symbol_options)
{
	struct pm_itrace_options options;
	struct pm_transform *decoder;

	if (!letters)
		return NULL;
	PM_TRY(pm_error_wrap(pm_itrace_options_parse(letters, &options), "itrace"));
	PM_TRY(pm_api_symbols_open(symbols, symbol_options));
	PM_TRY(pm_itrace_create(&options, true, symbols->symbols, &decoder));
	return pm_plan_add_transform(plan, decoder);
}
