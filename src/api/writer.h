/* The public writer's state. */
#pragma once

#include "api/boundary.h"
#include "base/output.h"
#include "stream/writer.h"

struct perfmill_writer {
	char *path;
	struct perfmill_callbacks callbacks;
	struct pm_output *output;
	struct pm_writer *records;
	bool is_pipe;
	bool has_records;
	bool has_failed;
	bool has_finished;

	/* For a copy. */
	struct perfmill_reader *source;
	size_t copied_events;
	size_t next_trace; /* in the source's list */
	uint64_t first_sample_time, last_sample_time;

	/* For a new recording. */
	PM_VECTOR(const struct pm_event *) added_events;
	struct pm_buffer record;
};

struct pm_error *pm_api_container(enum perfmill_container given, const char *path,
				  enum pm_container *container);

struct pm_error *pm_api_open_recording(const char *path, enum pm_existing existing,
				       struct pm_output **ret);

struct pm_error *pm_api_check_writable(const struct perfmill_writer *writer);

/* As pm_api_error(). A recording that lacks what the caller meant it to have is never published. */
struct perfmill_error *pm_api_write_result(struct perfmill_writer *writer, struct pm_error *error);
