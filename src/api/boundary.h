/* What every public call does on its way in and out. */
#pragma once

#include <perfmill/perfmill.h>

#include "format/event.h"
#include "pipeline/pipeline.h"
#include "symbols/symbols.h"

/* The opaque public types are the internal ones under another name. */
static inline const struct perfmill_event *pm_api_event(const struct pm_event *event)
{
	return (const struct perfmill_event *)event;
}

static inline const struct pm_event *pm_api_event_in(const struct perfmill_event *event)
{
	return (const struct pm_event *)event;
}

static inline struct perfmill_bytes pm_api_bytes(struct pm_bytes bytes)
{
	return (struct perfmill_bytes){bytes.data ? (const char *)bytes.data : "", bytes.size};
}

static inline struct pm_bytes pm_api_bytes_in(struct perfmill_bytes bytes)
{
	return (struct pm_bytes){(const uint8_t *)bytes.data, bytes.size};
}

/* Takes over the error and makes its message safe to print. NULL stays NULL. */
struct perfmill_error *pm_api_error(struct pm_error *error);

/*
 * Copies a structure that starts with its size, which a program built for another version of the
 * library may have longer or shorter. NULL gives the defaults.
 */
#define pm_api_copy_in(copy, given) pm_api_copy_sized(copy, sizeof(*(copy)), given)
struct pm_error *pm_api_copy_sized(void *copy, size_t copy_size, const void *given);

struct pm_error *pm_api_check_flags(uint64_t flags, uint64_t last_known);

/* Copies the caller's callbacks to `kept`, which the monitor then points to. */
struct pm_error *pm_api_monitor(const struct perfmill_callbacks *given,
				struct perfmill_callbacks *kept, struct pm_monitor *monitor);

/* Adds a filter stage, unless nothing is filtered. */
struct pm_error *pm_api_plan_filter(struct pm_plan *plan, const struct perfmill_filter *given);

/* All zeros is empty. */
struct pm_api_symbols {
	struct pm_symbols *symbols;
	bool with_lines;
	struct pm_arena strings;
};

/* It does nothing the second time. */
struct pm_error *pm_api_symbols_open(struct pm_api_symbols *symbols,
				     const struct perfmill_symbol_options *given);
void pm_api_symbols_close(struct pm_api_symbols *symbols);

/* Adds the decoder of hardware traces, unless `letters` is NULL. It finds code through `symbols`.
 */
struct pm_error *pm_api_plan_itrace(struct pm_plan *plan, const char *letters,
				    struct pm_api_symbols *symbols,
				    const struct perfmill_symbol_options *symbol_options);
