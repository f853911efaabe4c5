#include "base/escape.h"

#include "base/number.h"

/* Decodes the character that starts `text` and gives its length, or 0 if it is not UTF-8. */
static size_t decode_utf8(struct pm_bytes text, uint32_t *code_point)
{
	static const uint32_t smallest[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
	uint8_t lead = text.data[0];
	size_t length = lead < 0xc0 ? 0 : lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : lead < 0xf8 ? 4 : 0;

	*code_point = lead;
	if (lead < 0x80)
		return 1;
	if (!length || length > text.size)
		return 0;
	uint32_t value = lead & (0x7f >> length);
	for (size_t i = 1; i < length; i++) {
		if ((text.data[i] & 0xc0) != 0x80)
			return 0;
		value = value << 6 | (text.data[i] & 0x3f);
	}
	if (value < smallest[length] || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff))
		return 0;
	*code_point = value;
	return length;
}

static bool is_printable(uint32_t code)
{
	bool control = code < 0x20 || (code >= 0x7f && code < 0xa0);
	bool breaks_or_reorders =
		(code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
	bool noncharacter = (code >= 0xfdd0 && code <= 0xfdef) || (code & 0xfffe) == 0xfffe;

	return !control && !breaks_or_reorders && !noncharacter;
}

size_t pm_printable_length(struct pm_bytes text)
{
	uint32_t code_point;
	size_t length = decode_utf8(text, &code_point);

	return is_printable(code_point) ? length : 0;
}

PM_INLINE bool is_printable_ascii(uint8_t byte)
{
	return byte >= 0x20 && byte < 0x7f;
}

/* A byte's top bit ends up set if the byte is below ' ' or above '~'. */
PM_INLINE bool are_printable_ascii(uint64_t bytes)
{
	const uint64_t ones = UINT64_C(0x0101010101010101);

	return !((bytes | (bytes - ' ' * ones) | (bytes + ones)) & 0x80 * ones);
}

uint8_t *pm_put_escaped(uint8_t *out, struct pm_bytes text, bool ascii)
{
	size_t i = 0;

	for (; i + 8 <= text.size && are_printable_ascii(pm_load64(text.data + i, false)); i += 8)
		out = mempcpy(out, text.data + i, 8);
	while (i < text.size) {
		if (PM_LIKELY(is_printable_ascii(text.data[i]))) {
			*out++ = text.data[i++];
			continue;
		}
		size_t length = ascii ? 0
				      : pm_printable_length(
						(struct pm_bytes){text.data + i, text.size - i});
		if (length)
			out = mempcpy(out, text.data + i, length);
		else
			out = pm_put_hex(mempcpy(out, "\\x", 2), text.data[i], 2, '0');
		i += length ? length : 1;
	}
	return out;
}

void pm_buffer_escaped(struct pm_buffer *buffer, struct pm_bytes text)
{
	uint8_t *out = pm_buffer_reserve(buffer, text.size * PM_ESCAPE_GROWTH);

	if (out)
		pm_buffer_advance(buffer, pm_put_escaped(out, text, false));
}

static uint8_t *put_json_escape(uint8_t *out, uint32_t code_point)
{
	static const char short_forms[128] = {
		['"'] = '"',  ['\\'] = '\\', ['\b'] = 'b', ['\f'] = 'f',
		['\n'] = 'n', ['\r'] = 'r',  ['\t'] = 't'};

	*out++ = '\\';
	if (code_point < sizeof(short_forms) && short_forms[code_point]) {
		*out++ = short_forms[code_point];
		return out;
	}
	*out++ = 'u';
	return pm_put_hex(out, code_point, 4, '0');
}

void pm_buffer_json_string(struct pm_buffer *buffer, struct pm_bytes text)
{
	uint8_t *out = pm_buffer_reserve(buffer, text.size * strlen("\\u0000") + 2);

	if (!out)
		return;
	*out++ = '"';
	for (size_t i = 0; i < text.size;) {
		uint32_t code = text.data[i];

		if (PM_LIKELY(is_printable_ascii(code) && code != '"' && code != '\\')) {
			*out++ = text.data[i++];
			continue;
		}
		size_t length = decode_utf8((struct pm_bytes){text.data + i, text.size - i}, &code);
		if (!length)
			out = pm_put_hex(mempcpy(out, "\\\\x", 3), text.data[i], 2, '0');
		else if (length == 1 || (code <= 0xffff && !is_printable(code)))
			out = put_json_escape(out, code);
		else
			out = mempcpy(out, text.data + i, length);
		i += length ? length : 1;
	}
	*out++ = '"';
	pm_buffer_advance(buffer, out);
}
