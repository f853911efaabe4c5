/* Makes text from a recording safe to show: valid, printable UTF-8 stays, other bytes become \xNN.
 */
#pragma once

#include "base/buffer.h"

/* Escaped text is at most this many times as long. */
#define PM_ESCAPE_GROWTH 4

/* The length of the printable character that starts `text`, which is not empty, or 0. */
size_t pm_printable_length(struct pm_bytes text);

/* Writes at `out` and returns the end. With `ascii`, every byte above 0x7e is escaped. */
uint8_t *pm_put_escaped(uint8_t *out, struct pm_bytes text, bool ascii);

void pm_buffer_escaped(struct pm_buffer *buffer, struct pm_bytes text);

/*
 * Appends a JSON string, quotes included. Valid UTF-8 keeps its value; any other byte reads back
 * as the four characters \xNN.
 */
void pm_buffer_json_string(struct pm_buffer *buffer, struct pm_bytes text);
