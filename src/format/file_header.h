/* The first bytes of a recording, which say where its parts are. */
#pragma once

#include "format/header.h"

#define PM_FILE_HEADER_SIZE 104
#define PM_PIPE_HEADER_SIZE 16
#define PM_SECTION_SIZE 16

struct pm_section {
	uint64_t offset, size;
};

struct pm_file_header {
	enum pm_container container;
	bool swap;
	uint64_t attr_entry_size; /* an attr and the section of its ids */
	struct pm_section attrs;  /* not in version 3 */
	struct pm_section data;
	struct pm_section event_types; /* names, in files from before 2013 */
	struct pm_section features;    /* the size is stored in version 3 alone */
	bool has_feature[PM_FEATURE_LIMIT];
};

/* `start` is as much of the first bytes as there is. The error for another kind of file names it.
 */
struct pm_error *pm_file_header_decode(struct pm_bytes start, struct pm_file_header *header);

/* For version 2, version 3 and pipes. */
void pm_file_header_encode(const struct pm_file_header *header, struct pm_buffer *out);

struct pm_section pm_section_decode(struct pm_cursor *cursor);
void pm_section_encode(struct pm_section section, bool swap, struct pm_buffer *out);
