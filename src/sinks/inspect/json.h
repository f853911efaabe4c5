/* Writes JSON without the caller having to place commas. A key is NULL inside an array. */
#pragma once

#include "base/escape.h"
#include "base/number.h"

struct pm_json {
	struct pm_buffer *out;
	bool needs_comma;
	bool needs_line;
};

/* Keys are the program's own, and need no escaping. */
static inline void pm_json_key(struct pm_json *json, const char *key)
{
	if (json->needs_comma)
		pm_buffer_char(json->out, ',');
	if (json->needs_line)
		pm_buffer_char(json->out, '\n');
	json->needs_comma = true;
	json->needs_line = false;
	if (key) {
		pm_buffer_char(json->out, '"');
		pm_buffer_text(json->out, key);
		pm_buffer_text(json->out, "\":");
	}
}

/* Puts the next value on a line of its own. */
static inline void pm_json_break(struct pm_json *json)
{
	json->needs_line = true;
}

static inline void pm_json_open(struct pm_json *json, const char *key, char bracket)
{
	pm_json_key(json, key);
	pm_buffer_char(json->out, bracket);
	json->needs_comma = false;
}

/* Such as "]", or "]}\n" at the end. */
static inline void pm_json_close(struct pm_json *json, const char *brackets)
{
	pm_buffer_text(json->out, brackets);
	json->needs_comma = true;
}

static inline void pm_json_unsigned(struct pm_json *json, const char *key, uint64_t value)
{
	pm_json_key(json, key);
	pm_buffer_decimal(json->out, value, 0, ' ');
}

static inline void pm_json_signed(struct pm_json *json, const char *key, int64_t value)
{
	pm_json_key(json, key);
	pm_buffer_signed(json->out, value, 0);
}

static inline void pm_json_bool(struct pm_json *json, const char *key, bool value)
{
	pm_json_key(json, key);
	pm_buffer_text(json->out, value ? "true" : "false");
}

static inline void pm_json_null(struct pm_json *json, const char *key)
{
	pm_json_key(json, key);
	pm_buffer_text(json->out, "null");
}

static inline void pm_json_bytes(struct pm_json *json, const char *key, struct pm_bytes text)
{
	pm_json_key(json, key);
	pm_buffer_json_string(json->out, text);
}

/* NULL is null. */
static inline void pm_json_text(struct pm_json *json, const char *key, const char *text)
{
	if (text)
		pm_json_bytes(json, key, pm_bytes_of(text));
	else
		pm_json_null(json, key);
}

/* A string, since many readers round numbers above 2^53. */
static inline void pm_json_hex(struct pm_json *json, const char *key, uint64_t value)
{
	pm_json_key(json, key);
	pm_buffer_text(json->out, "\"0x");
	pm_buffer_hex(json->out, value, 0, ' ');
	pm_buffer_char(json->out, '"');
}

/* Such as a build id. No bytes are null. */
static inline void pm_json_hex_bytes(struct pm_json *json, const char *key, struct pm_bytes bytes)
{
	if (!bytes.size) {
		pm_json_null(json, key);
		return;
	}
	pm_json_key(json, key);
	pm_buffer_char(json->out, '"');
	pm_buffer_hex_bytes(json->out, bytes);
	pm_buffer_char(json->out, '"');
}
