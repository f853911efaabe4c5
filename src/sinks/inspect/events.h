/* A recording's events as `perf evlist` and the header show them. */
#pragma once

#include "format/feature_value.h"
#include "format/header.h"
#include "sinks/inspect/json.h"

/* A header's events, with what its features say of them. */
struct pm_event_catalog {
	const struct pm_header *header;
	struct pm_table pmus; /* from an attr's type to the struct pm_value of its name */
	struct pm_event_group {
		struct pm_bytes name; /* empty if it has none */
		size_t size;	      /* 0 for an event that leads no others */
	} * groups;		      /* for each event */
	struct pm_arena arena;
};

/* `catalog` starts as zeros, and needs freeing even after a failure. */
struct pm_error *pm_event_catalog_read(struct pm_event_catalog *catalog,
				       const struct pm_header *header);
void pm_event_catalog_free(struct pm_event_catalog *catalog);

/* Appends "NAME{a,b}" for an event that leads a group. */
void pm_event_group_text(const struct pm_event_catalog *catalog, size_t leader,
			 struct pm_buffer *out);

/* Appends the attr's fields that are not 0, with `equals` after each name and commas between. */
void pm_attr_text(const struct pm_event_catalog *catalog, const struct pm_event *event,
		  const char *equals, struct pm_buffer *out);

/* The same as the members of an object. */
void pm_attr_json(const struct pm_event *event, struct pm_json *json);

/* The member "events", with all that is known of each. */
void pm_events_json(const struct pm_event_catalog *catalog, struct pm_json *json);

struct pm_evlist_options {
	bool verbose, frequency, groups, trace_fields;
	bool json;
};

struct pm_error *pm_evlist_text(const struct pm_header *header,
				const struct pm_evlist_options *options, struct pm_buffer *out);
