/* The bytes that follow an AUXTRACE or a TRACING_DATA record, outside the size in its header. */
#pragma once

#include "stream/scanner.h"

bool pm_payload_follows(const struct pm_record *record);

/* Whether it ends within the part. Nobody knows where a stream ends. */
bool pm_payload_fits(const struct pm_scanner *scanner, const struct pm_record *record);

/* Moves the scanner from the record's end past it. Sets *is_cut if a stream ends first. */
struct pm_error *pm_payload_take(struct pm_scanner *scanner, const struct pm_record *record,
				 bool *is_cut);
