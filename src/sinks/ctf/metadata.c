#include "sinks/ctf/metadata.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/escape.h"
#include "base/number.h"

#define NAME_LENGTH_LIMIT 200

static void put_quoted(struct pm_ctf_metadata *metadata, struct pm_bytes text)
{
	PM_AUTO_FREE uint8_t *escaped = malloc(text.size * PM_ESCAPE_GROWTH + 1);
	struct pm_buffer *out = &metadata->text;

	if (!escaped) {
		out->failed = true;
		return;
	}
	pm_buffer_char(out, '"');
	for (const uint8_t *at = escaped, *end = pm_put_escaped(escaped, text, metadata->ascii);
	     at < end; at++) {
		if (*at == '"' || *at == '\\')
			pm_buffer_char(out, '\\');
		pm_buffer_char(out, *at);
	}
	pm_buffer_char(out, '"');
}

static void put_setting(struct pm_ctf_metadata *metadata, const char *key, struct pm_bytes text)
{
	pm_buffer_printf(&metadata->text, "\t%s = ", key);
	put_quoted(metadata, text);
	pm_buffer_text(&metadata->text, ";\n");
}

static void put_uuid(struct pm_buffer *out, const uint8_t *uuid)
{
	pm_buffer_text(out, "\tuuid = \"");
	for (size_t i = 0; i < PM_CTF_UUID_SIZE; i++) {
		if (i == 4 || i == 6 || i == 8 || i == 10)
			pm_buffer_char(out, '-');
		pm_buffer_hex(out, uuid[i], 2, '0');
	}
	pm_buffer_text(out, "\";\n");
}

static void put_environment(struct pm_ctf_metadata *metadata, const struct pm_features *features)
{
	/* Trace Compass knows perf's event names only under this domain and tracer name. */
	static const struct {
		const char *key;
		unsigned feature;
		const char *constant;
	} settings[] = {
		{"host", .feature = PM_FEATURE_HOSTNAME},
		{"sysname", .constant = "Linux"},
		{"release", .feature = PM_FEATURE_OSRELEASE},
		{"version", .feature = PM_FEATURE_VERSION},
		{"machine", .feature = PM_FEATURE_ARCH},
		{"domain", .constant = "kernel"},
		{"tracer_name", .constant = "perf"},
	};

	pm_buffer_text(&metadata->text, "env {\n");
	for (size_t i = 0; i < PM_COUNT_OF(settings); i++) {
		if (settings[i].constant)
			put_setting(metadata, settings[i].key, pm_bytes_of(settings[i].constant));
		else if (features->present[settings[i].feature])
			put_setting(metadata, settings[i].key,
				    pm_feature_text(features, settings[i].feature));
	}
	pm_buffer_text(&metadata->text, "};\n\n");
}

static void put_clock(struct pm_ctf_metadata *metadata, const uint8_t *uuid,
		      const struct pm_clock_data *clock)
{
	uint64_t offset = clock ? clock->wall_ns - clock->clock_ns : 0;
	/* `offset` has no sign, so a clock that is ahead of the wall's borrows whole seconds. */
	uint64_t borrowed = (int64_t)offset < 0 ? -offset / PM_NS_PER_SECOND + 1 : 0;

	pm_buffer_text(&metadata->text, "clock {\n\tname = perf_clock;\n");
	put_uuid(&metadata->text, uuid);
	put_setting(metadata, "description",
		    pm_bytes_of(clock ? pm_clock_name(clock->clockid) : "perf clock"));
	pm_buffer_printf(&metadata->text,
			 "\tfreq = 1000000000;\n"
			 "\tprecision = 10;\n"
			 "\toffset_s = %" PRId64 ";\n"
			 "\toffset = %" PRIu64 ";\n"
			 "\tabsolute = FALSE;\n"
			 "};\n\n",
			 -(int64_t)borrowed, offset + borrowed * PM_NS_PER_SECOND);
}

void pm_ctf_declare_trace(struct pm_ctf_metadata *metadata, const struct pm_header *header,
			  const uint8_t *uuid, const struct pm_clock_data *clock)
{
	struct pm_buffer *out = &metadata->text;

	pm_buffer_text(out, "/* CTF 1.8 */\n\ntrace {\n\tmajor = 1;\n\tminor = 8;\n");
	put_uuid(out, uuid);
	pm_buffer_printf(out,
			 "\tbyte_order = %s;\n"
			 "\tpacket.header := struct {\n"
			 "\t\tinteger { size = 32; align = 8; base = 16; } magic;\n"
			 "\t\tinteger { size = 8; align = 8; } uuid[16];\n"
			 "\t\tinteger { size = 32; align = 8; } stream_id;\n"
			 "\t};\n"
			 "};\n\n",
			 header->swap != PM_HOST_IS_BIG_ENDIAN ? "be" : "le");
	put_environment(metadata, &header->features);
	put_clock(metadata, uuid, clock);
	pm_buffer_text(
		out,
		"stream {\n"
		"\tid = 0;\n"
		"\tevent.header := struct {\n"
		"\t\tinteger { size = 32; align = 8; } id;\n"
		"\t\tinteger { size = 64; align = 8; map = clock.perf_clock.value; } timestamp;\n"
		"\t};\n"
		"\tpacket.context := struct {\n"
		"\t\tinteger { size = 64; align = 8; map = clock.perf_clock.value; } "
		"timestamp_begin;\n"
		"\t\tinteger { size = 64; align = 8; map = clock.perf_clock.value; } "
		"timestamp_end;\n"
		"\t\tinteger { size = 64; align = 8; } content_size;\n"
		"\t\tinteger { size = 64; align = 8; } packet_size;\n"
		"\t\tinteger { size = 64; align = 8; } events_discarded;\n"
		"\t\tinteger { size = 32; align = 8; } cpu_id;\n"
		"\t};\n"
		"};\n");
	metadata->other_byte_order = header->swap != PM_HOST_IS_BIG_ENDIAN ? "le" : "be";
}

void pm_ctf_begin_class(struct pm_ctf_metadata *metadata, uint32_t id, const char *name)
{
	pm_buffer_text(&metadata->text, "\nevent {\n");
	put_setting(metadata, "name", pm_bytes_of(name));
	pm_buffer_printf(&metadata->text,
			 "\tid = %" PRIu32 ";\n\tstream_id = 0;\n\tfields := struct {\n", id);
}

void pm_ctf_end_class(struct pm_ctf_metadata *metadata)
{
	pm_buffer_text(&metadata->text, "\t};\n};\n");
	pm_interner_free(&metadata->field_names);
	metadata->field_names = (struct pm_interner){0};
}

static bool is_keyword(const char *name)
{
	static const char *const keywords[] = {
		"align",   "callsite", "char",	    "clock",	  "const",	    "double",
		"enum",	   "env",      "event",	    "float",	  "floating_point", "int",
		"integer", "long",     "short",	    "signed",	  "stream",	    "string",
		"struct",  "trace",    "typealias", "typedef",	  "unsigned",	    "variant",
		"void",	   "_Bool",    "_Complex",  "_Imaginary",
	};

	for (size_t i = 0; i < PM_COUNT_OF(keywords); i++)
		if (strcmp(name, keywords[i]) == 0)
			return true;
	return false;
}

/* Appends the field's name in this class. Readers drop one leading underscore from it. */
static void put_name(struct pm_ctf_metadata *metadata, const char *wanted, const char *suffix)
{
	PM_AUTO(pm_buffer_free) struct pm_buffer name = {0};

	pm_buffer_char(&name, '_');
	if (!wanted[strspn(wanted, "_")])
		wanted = "field";
	for (size_t i = 0; wanted[i] && i < NAME_LENGTH_LIMIT; i++)
		pm_buffer_char(&name, isascii(wanted[i]) && isalnum(wanted[i]) ? wanted[i] : '_');
	pm_buffer_text(&name, suffix);
	pm_buffer_string(&name);
	size_t start = !name.failed && !isdigit(name.data[1]) && !is_keyword((char *)name.data + 1);

	for (size_t length = name.size; !name.failed;) {
		size_t shown = start + (name.data[start] == '_');
		struct pm_atom *base =
			pm_intern(&metadata->field_names,
				  (struct pm_bytes){name.data + shown, length - shown});
		struct pm_atom *whole =
			pm_intern(&metadata->field_names,
				  (struct pm_bytes){name.data + shown, name.size - shown});

		if (!base || !whole)
			break;
		if (!whole->value.number) {
			whole->value.number = 1;
			pm_buffer_append(&metadata->text, name.data + start, name.size - start);
			return;
		}
		name.size = length;
		pm_buffer_printf(&name, "_dupl_%" PRIu64, base->value.number++);
	}
	metadata->text.failed = true;
}

static void put_type(struct pm_ctf_metadata *metadata, struct pm_ctf_integer type)
{
	pm_buffer_printf(&metadata->text,
			 "integer { size = %d; align = 8; signed = %s; base = %s; ", 8 * type.size,
			 type.is_signed ? "true" : "false",
			 type.is_hex ? "hexadecimal" : "decimal");
	if (type.other_byte_order)
		pm_buffer_printf(&metadata->text, "byte_order = %s; ", metadata->other_byte_order);
	pm_buffer_text(&metadata->text, "} ");
}

void pm_ctf_declare_string(struct pm_ctf_metadata *metadata, const char *name)
{
	pm_buffer_text(&metadata->text, "\t\tstring { encoding = UTF8; } ");
	put_name(metadata, name, "");
	pm_buffer_text(&metadata->text, ";\n");
}

void pm_ctf_declare_array(struct pm_ctf_metadata *metadata, const char *name,
			  struct pm_ctf_integer type, size_t count)
{
	pm_buffer_text(&metadata->text, "\t\t");
	put_type(metadata, type);
	put_name(metadata, name, "");
	if (count)
		pm_buffer_printf(&metadata->text, "[%zu]", count);
	pm_buffer_text(&metadata->text, ";\n");
}

void pm_ctf_declare_integer(struct pm_ctf_metadata *metadata, const char *name,
			    struct pm_ctf_integer type)
{
	pm_ctf_declare_array(metadata, name, type, 0);
}

/* Declares a sequence's count, and leaves the name that it got in `declared`. */
static void declare_count(struct pm_ctf_metadata *metadata, const char *name, const char *suffix,
			  struct pm_buffer *declared)
{
	struct pm_buffer *out = &metadata->text;

	pm_buffer_text(out, "\t\t");
	put_type(metadata, (struct pm_ctf_integer){.size = 4});
	size_t start = out->size;
	put_name(metadata, name + strspn(name, "_"), suffix);
	if (!out->failed)
		pm_buffer_append(declared, out->data + start, out->size - start);
	pm_buffer_text(out, ";\n\t\t");
}

static void end_sequence(struct pm_ctf_metadata *metadata, const char *name,
			 struct pm_buffer *count_name)
{
	put_name(metadata, name, "");
	pm_buffer_printf(&metadata->text, "[%s];\n", pm_buffer_string(count_name));
	metadata->text.failed |= count_name->failed;
}

void pm_ctf_declare_sequence(struct pm_ctf_metadata *metadata, const char *name,
			     const char *count_name, struct pm_ctf_integer type)
{
	PM_AUTO(pm_buffer_free) struct pm_buffer declared = {0};

	declare_count(metadata, count_name ? count_name : name, count_name ? "" : "_size",
		      &declared);
	put_type(metadata, type);
	end_sequence(metadata, name, &declared);
}

void pm_ctf_declare_branches(struct pm_ctf_metadata *metadata, const char *name)
{
	static const char *const members[] = {"from", "to", "flags"};
	PM_AUTO(pm_buffer_free) struct pm_buffer declared = {0};

	declare_count(metadata, name, "_size", &declared);
	pm_buffer_text(&metadata->text, "struct {\n");
	for (size_t i = 0; i < PM_COUNT_OF(members); i++) {
		pm_buffer_text(&metadata->text, "\t\t\t");
		put_type(metadata, (struct pm_ctf_integer){.size = 8, .is_hex = true});
		pm_buffer_printf(&metadata->text, "%s;\n", members[i]);
	}
	pm_buffer_text(&metadata->text, "\t\t} ");
	end_sequence(metadata, name, &declared);
}

void pm_ctf_metadata_free(struct pm_ctf_metadata *metadata)
{
	pm_buffer_free(&metadata->text);
	pm_interner_free(&metadata->field_names);
}
