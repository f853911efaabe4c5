/* The writer's way to its descriptor: it gathers small pieces, and compresses records if asked. */
#pragma once

#include "base/appender.h"
#include "base/pipe_writer.h"
#include "stream/packer.h"

/* All zeros can be freed. */
struct pm_data_output {
	struct pm_appender file;      /* only its descriptor and name count, unless `is_new_file` */
	struct pm_pipe_writer stream; /* writes to anything else */
	bool is_new_file;
	bool swap;

	uint64_t written;
	struct pm_buffer pending; /* follows what is written */

	struct pm_packer *packer; /* or NULL; what it holds follows `pending` */
};

struct pm_data_output pm_data_output_to(int fd, const char *name, bool swap);

/* `helpers` is how many threads may call pm_packer_help() at once. */
struct pm_error *pm_data_output_compress(struct pm_data_output *output, int level,
					 unsigned helpers);

/* Appends bytes that are never compressed. */
struct pm_error *pm_data_output_put(struct pm_data_output *output, struct pm_bytes bytes);
struct pm_error *pm_data_output_copy(struct pm_data_output *output, struct pm_file_range range);

/* Appends whole records of the kernel's, which are compressed if that was asked for. */
struct pm_error *pm_data_output_put_records(struct pm_data_output *output, struct pm_bytes records);

/* Compresses the records that wait. Afterwards, pm_data_output_offset() is exact. */
struct pm_error *pm_data_output_seal(struct pm_data_output *output);

static inline uint64_t pm_data_output_offset(const struct pm_data_output *output)
{
	return output->written + output->pending.size;
}

struct pm_error *pm_data_output_flush(struct pm_data_output *output);
void pm_data_output_free(struct pm_data_output *output);
