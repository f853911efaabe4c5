#include "format/tracepoint.h"

#include <ctype.h>
#include <stdio.h>

#include "base/cursor.h"
#include "base/vector.h"

#define FIELD_LIMIT 1024

static const char magic[] = "\027\010\104tracing";

static char *trim(char *text)
{
	char *end = text + strlen(text);

	while (end > text && isspace((unsigned char)end[-1]))
		*--end = '\0';
	return text + strspn(text, " \t");
}

/* What follows `prefix` and any blanks, or NULL if the text starts otherwise. */
static char *after(char *text, const char *prefix)
{
	size_t length = strlen(prefix);

	return strncmp(text, prefix, length) == 0 ? text + length + strspn(text + length, " \t")
						  : NULL;
}

/* The number in "KEY:NUMBER;", capped at what a record can hold; `absent` if there is none. */
static uint32_t attribute(const char *attributes, const char *key, uint32_t absent)
{
	const char *found = strstr(attributes, key);
	unsigned long long value = found ? strtoull(found + strlen(key), NULL, 10) : absent;

	return PM_MIN(value, UINT16_MAX);
}

/* For arrays whose declaration gives no count to divide by. An unknown type is taken as bytes. */
static size_t size_of_type(const char *type, size_t long_size)
{
	static const struct {
		const char *part;
		uint8_t size; /* 0: that of a long */
	} sizes[] = {
		{"*", 0},      {"struct ", 1}, {"long long", 8}, {"long", 0},  {"cpumask_t", 0},
		{"size_t", 0}, {"char", 1},    {"short", 2},	 {"64", 8},    {"32", 4},
		{"16", 2},     {"8", 1},       {"int", 4},	 {"pid_t", 4},
	};

	for (size_t i = 0; i < PM_COUNT_OF(sizes); i++)
		if (strstr(type, sizes[i].part))
			return sizes[i].size ? sizes[i].size : long_size;
	return 1;
}

/* Splits "TYPE NAME[COUNT]" or "__data_loc TYPE[] NAME" in place. Gives the count, or 0. */
static unsigned long split_declaration(char *text, struct pm_field *field)
{
	char *data_loc = after(text, "__data_loc");
	char *rel_loc = after(text, "__rel_loc");
	unsigned long count = 0;

	field->place = data_loc ? PM_FIELD_DATA_LOC : rel_loc ? PM_FIELD_REL_LOC : PM_FIELD_FIXED;
	text = data_loc ? data_loc : rel_loc ? rel_loc : text;
	char *open = strchr(text, '[');
	char *close = strrchr(text, ']');
	field->is_array = field->place != PM_FIELD_FIXED;
	if (open && close > open) {
		char *digits_end;

		count = strtoul(open + 1, &digits_end, 0);
		count = digits_end == close ? count : 0;
		memset(open, ' ', close + 1 - open);
		field->is_array = true;
	}
	text = trim(text);
	char *name = text + strlen(text);
	while (name > text && name[-1] != ' ' && name[-1] != '\t' && name[-1] != '*')
		name--;
	field->name = name;
	field->type = text;
	return count;
}

static struct pm_error *parse_field(struct pm_tracing_data *tracing, char *text,
				    struct pm_field *field)
{
	char *attributes = strchrnul(text, ';');

	*field = (struct pm_field){
		.offset = attribute(attributes, "offset:", 0),
		.size = attribute(attributes, "size:", 0),
		.is_signed = attribute(attributes, "signed:", 0),
		.swap = tracing->swap,
	};
	*attributes = '\0';
	unsigned long count = split_declaration(text, field);
	char *type = pm_arena_copy(&tracing->arena,
				   pm_bytes_text(field->type, field->name - field->type));
	PM_TRY_ALLOC(type);
	field->type = type = trim(type);

	if (field->place == PM_FIELD_FIXED && !field->size) {
		field->place = PM_FIELD_TO_END;
		field->is_array = true;
	}
	size_t element = !field->is_array		 ? field->size
			 : count && field->size >= count ? field->size / count
							 : size_of_type(type, tracing->long_size);
	bool is_number = (element == 1 || element == 2 || element == 4 || element == 8) &&
			 (field->place != PM_FIELD_FIXED || field->size % element == 0);
	field->element_size = is_number ? element : 1;
	field->is_array |= !is_number;
	field->is_signed &= is_number;
	/* The oldest kernels give a dynamic string no type. */
	field->is_text = field->is_array && is_number && element == 1 &&
			 (!strcmp(type, "char") || !strcmp(type, "const char") || !*type);
	field->is_address =
		is_number && !field->is_signed &&
		(strstr(type, "long") || strchr(type, '*') || !strcmp(type, "cpumask_t"));
	return NULL;
}

/* Reads the lines of a format, which it cuts into the strings that the tracepoint keeps. */
static struct pm_error *parse_lines(struct pm_tracing_data *tracing, char *text,
				    struct pm_tracepoint *tracepoint, struct pm_field *fields)
{
	while (text) {
		char *value = after(text, "print fmt:");

		if (value) {
			tracepoint->print_format = trim(value); /* it can span lines */
			break;
		}
		char *line = trim(strsep(&text, "\n"));
		if ((value = after(line, "name:"))) {
			tracepoint->name = value;
		} else if ((value = after(line, "ID:"))) {
			tracepoint->id = strtoull(value, NULL, 10);
		} else if ((value = after(line, "field:")) ||
			   (value = after(line, "field special:"))) {
			struct pm_field *field = &fields[tracepoint->field_count];

			PM_TRY(parse_field(tracing, value, field));
			if (tracepoint->common_count == tracepoint->field_count++ &&
			    after((char *)field->name, "common_"))
				tracepoint->common_count++;
		}
	}
	return NULL;
}

static struct pm_error *parse_format(struct pm_tracing_data *tracing, const char *system,
				     struct pm_bytes stored)
{
	char *text = pm_arena_copy(&tracing->arena, stored);
	struct pm_tracepoint *tracepoint = pm_arena_alloc(&tracing->arena, sizeof(*tracepoint));
	size_t most_fields = 0;

	PM_TRY_ALLOC(text && tracepoint);
	for (const char *at = text; (at = strstr(at, "field")); at++)
		most_fields += at[5] == ':' || at[5] == ' ';
	if (most_fields > FIELD_LIMIT)
		return pm_error_new(PM_ERROR_UNSUPPORTED,
				    "a format in '%s' has more than the limit of %d fields", system,
				    FIELD_LIMIT);
	struct pm_field *fields = pm_arena_alloc(&tracing->arena, most_fields * sizeof(*fields));
	PM_TRY_ALLOC(fields);
	*tracepoint = (struct pm_tracepoint){.tracing = tracing,
					     .id = UINT64_MAX,
					     .system = system,
					     .print_format = "",
					     .fields = fields};
	PM_TRY(parse_lines(tracing, text, tracepoint, fields));
	if (!tracepoint->name || tracepoint->id == UINT64_MAX)
		return pm_error_new(PM_ERROR_CORRUPT, "a format in '%s' has no name or no ID",
				    system);
	union pm_table_value *slot = pm_table_add(&tracing->by_id, tracepoint->id);
	PM_TRY_ALLOC(slot);
	slot->pointer = tracepoint;
	return NULL;
}

static struct pm_error *parse_system(struct pm_tracing_data *tracing, struct pm_bytes name,
				     struct pm_cursor *cursor)
{
	const char *system = pm_arena_copy(&tracing->arena, name);

	PM_TRY_ALLOC(system);
	for (size_t count = pm_cursor_bound(cursor, pm_cursor_u32(cursor), 8); count; count--) {
		struct pm_bytes format = pm_cursor_bytes(cursor, pm_cursor_u64(cursor));

		if (format.size)
			PM_TRY(parse_format(tracing, system, format));
	}
	return NULL;
}

struct pm_error *pm_tracing_data_parse(struct pm_bytes bytes, struct pm_tracing_data *tracing)
{
	struct pm_cursor cursor = pm_cursor_over(bytes, false);

	if (!pm_bytes_equal(pm_cursor_bytes(&cursor, strlen(magic)), pm_bytes_of(magic)))
		return pm_error_new(PM_ERROR_CORRUPT, "it does not start as tracing data does");
	pm_cursor_string(&cursor); /* the version */
	tracing->swap = cursor.swap = (bool)pm_cursor_u8(&cursor) != PM_HOST_IS_BIG_ENDIAN;
	tracing->long_size = pm_cursor_u8(&cursor) == 4 ? 4 : 8;
	pm_cursor_u32(&cursor);				/* the page size */
	for (int skipped = 0; skipped < 2; skipped++) { /* header_page and header_event */
		pm_cursor_string(&cursor);
		pm_cursor_bytes(&cursor, pm_cursor_u64(&cursor));
	}
	PM_TRY(parse_system(tracing, pm_bytes_of("ftrace"), &cursor));
	for (size_t count = pm_cursor_bound(&cursor, pm_cursor_u32(&cursor), 5);
	     count && !cursor.overrun; count--)
		PM_TRY(parse_system(tracing, pm_cursor_string(&cursor), &cursor));
	tracing->kallsyms = pm_cursor_bytes(&cursor, pm_cursor_u32(&cursor));
	tracing->printk_formats = pm_cursor_bytes(&cursor, pm_cursor_u32(&cursor));
	if (cursor.overrun)
		return pm_error_new(PM_ERROR_CORRUPT, "a length in it overruns its %zu bytes",
				    bytes.size);
	tracing->saved_comms =
		pm_cursor_bytes(&cursor, pm_cursor_u64(&cursor)); /* from version 0.6 */
	return NULL;
}

void pm_tracing_data_free(struct pm_tracing_data *tracing)
{
	pm_table_free(&tracing->by_id);
	pm_arena_free(&tracing->arena);
}

const struct pm_field *pm_tracepoint_field(const struct pm_tracepoint *tracepoint, const char *name)
{
	/* From the end, so that an event's own field wins over a common one of the same name. */
	for (size_t i = tracepoint->field_count; i-- > 0;)
		if (strcmp(tracepoint->fields[i].name, name) == 0)
			return &tracepoint->fields[i];
	return NULL;
}
