/* Compresses to an output, in the gzip format. */
#pragma once

#include "base/output.h"

struct pm_gzip;

struct pm_error *pm_gzip_create(struct pm_output *output, struct pm_gzip **ret);
void pm_gzip_destroy(struct pm_gzip *gzip);

/* Writes the buffer and empties it. The last one ends the file. */
struct pm_error *pm_gzip_drain(struct pm_gzip *gzip, struct pm_buffer *buffer, bool is_last);
