/* The kernel's notations for bytes in memory: network addresses, UUIDs, dumps and bit masks. */
#include <arpa/inet.h>

#include "base/number.h"
#include "sinks/tracepoint/plan.h"

/* Linux's numbers, whatever the host. */
#define FAMILY_IPV4 2
#define FAMILY_IPV6 10

void pm_trace_print_bytes(struct pm_bytes bytes, struct pm_bytes separator, struct pm_buffer *out)
{
	for (size_t i = 0; i < bytes.size; i++) {
		if (i)
			pm_buffer_bytes(out, separator);
		pm_buffer_hex(out, bytes.data[i], 2, '0');
	}
}

static bool has_letter(const char *extension, char letter)
{
	return strchr(extension + 1, letter);
}

static bool is_big_endian(bool swap)
{
	return swap != PM_HOST_IS_BIG_ENDIAN;
}

static void print_ipv4(const char *extension, const uint8_t *address, bool swap,
		       struct pm_buffer *out)
{
	bool reversed =
		has_letter(extension, 'l') || (has_letter(extension, 'h') && !is_big_endian(swap));

	for (size_t i = 0; i < 4; i++) {
		if (i)
			pm_buffer_char(out, '.');
		pm_buffer_decimal(out, address[reversed ? 3 - i : i], *extension == 'i' ? 3 : 0,
				  '0');
	}
}

static void print_ipv6(const char *extension, const uint8_t *address, struct pm_buffer *out)
{
	char text[INET6_ADDRSTRLEN];

	if (*extension == 'I' && has_letter(extension, 'c')) {
		pm_buffer_text(out, inet_ntop(AF_INET6, address, text, sizeof(text)));
		return;
	}
	for (size_t i = 0; i < 16; i += 2) {
		if (i && *extension == 'I')
			pm_buffer_char(out, ':');
		pm_buffer_hex_bytes(out, (struct pm_bytes){address + i, 2});
	}
}

static void print_socket_address(const char *extension, struct pm_bytes bytes, bool swap,
				 struct pm_buffer *out)
{
	unsigned family = bytes.size >= 8 ? pm_load16(bytes.data, swap) : 0;
	bool with_port = has_letter(extension, 'p');

	if (family == FAMILY_IPV4) {
		print_ipv4(extension, bytes.data + 4, swap, out);
	} else if (family == FAMILY_IPV6 && bytes.size >= 24) {
		pm_buffer_text(out, with_port ? "[" : "");
		print_ipv6(extension, bytes.data + 8, out);
		pm_buffer_text(out, with_port ? "]" : "");
	} else {
		return;
	}
	if (with_port) {
		pm_buffer_char(out, ':');
		pm_buffer_decimal(out, pm_load16(bytes.data + 2, !PM_HOST_IS_BIG_ENDIAN), 0, ' ');
	}
}

static void print_ip(const char *extension, struct pm_bytes bytes, bool swap, struct pm_buffer *out)
{
	if (extension[1] == 'S')
		print_socket_address(extension, bytes, swap, out);
	else if (extension[1] == '4' && bytes.size >= 4)
		print_ipv4(extension, bytes.data, swap, out);
	else if (extension[1] == '6' && bytes.size >= 16)
		print_ipv6(extension, bytes.data, out);
	else
		pm_buffer_text(out, extension[1] == '4' ? "INVALIDIPv4" : "INVALIDIPv6");
}

static void print_mac(const char *extension, struct pm_bytes bytes, struct pm_buffer *out)
{
	uint8_t address[6];

	if (bytes.size < sizeof(address)) {
		pm_buffer_text(out, "INVALIDMAC");
		return;
	}
	for (size_t i = 0; i < sizeof(address); i++)
		address[i] = bytes.data[extension[1] == 'R' ? sizeof(address) - 1 - i : i];
	const char *separator = *extension == 'm' ? "" : extension[1] == 'F' ? "-" : ":";
	pm_trace_print_bytes((struct pm_bytes){address, sizeof(address)}, pm_bytes_of(separator),
			     out);
}

static void print_uuid(const char *extension, struct pm_bytes bytes, struct pm_buffer *out)
{
	static const uint8_t group_ends[] = {4, 6, 8, 10, 16};
	bool little_endian = extension[1] == 'l' || extension[1] == 'L';
	const char *digits = extension[1] == 'L' || extension[1] == 'B' ? "0123456789ABCDEF"
									: "0123456789abcdef";

	if (bytes.size < 16) {
		pm_buffer_text(out, "INVALIDUUID");
		return;
	}
	for (size_t group = 0, start = 0; group < PM_COUNT_OF(group_ends);
	     start = group_ends[group++]) {
		size_t end = group_ends[group];

		pm_buffer_text(out, group ? "-" : "");
		for (size_t i = start; i < end; i++) {
			uint8_t byte =
				bytes.data[little_endian && group < 3 ? start + end - 1 - i : i];

			pm_buffer_char(out, digits[byte >> 4]);
			pm_buffer_char(out, digits[byte & 15]);
		}
	}
}

static const char *dump_separator(char letter)
{
	return letter == 'C' ? ":" : letter == 'D' ? "-" : letter == 'N' ? "" : " ";
}

void pm_trace_print_pointee(const char *extension, struct pm_bytes bytes, bool swap,
			    struct pm_buffer *out)
{
	if (*extension == 'I' || *extension == 'i')
		print_ip(extension, bytes, swap, out);
	else if (*extension == 'M' || *extension == 'm')
		print_mac(extension, bytes, out);
	else if (*extension == 'U')
		print_uuid(extension, bytes, out);
	else
		pm_trace_print_bytes(bytes, pm_bytes_of(dump_separator(extension[1])), out);
}

/* The byte of a mask that holds the bits from 8 * index on. */
static uint8_t mask_byte(struct pm_bytes mask, size_t index, const struct pm_tracing_data *tracing)
{
	if (is_big_endian(tracing->swap))
		index ^= tracing->long_size - 1;
	return index < mask.size ? mask.data[index] : 0;
}

void pm_trace_print_bitmask(struct pm_bytes mask, const struct pm_tracing_data *tracing,
			    struct pm_buffer *out)
{
	for (size_t i = mask.size; i-- > 0;) {
		pm_buffer_hex(out, mask_byte(mask, i, tracing), 2, '0');
		if (i && i % 4 == 0)
			pm_buffer_char(out, ',');
	}
}

static bool has_bit(struct pm_bytes mask, size_t bit, const struct pm_tracing_data *tracing)
{
	return mask_byte(mask, bit / 8, tracing) >> bit % 8 & 1;
}

void pm_trace_print_bit_list(struct pm_bytes mask, const struct pm_tracing_data *tracing,
			     struct pm_buffer *out)
{
	const char *separator = "";

	for (size_t bit = 0; bit < 8 * mask.size; bit++) {
		size_t first = bit;

		if (!mask_byte(mask, bit / 8, tracing))
			bit |= 7;
		if (!has_bit(mask, bit, tracing))
			continue;
		while (has_bit(mask, bit + 1, tracing))
			bit++;
		pm_buffer_text(out, separator);
		pm_buffer_decimal(out, first, 0, ' ');
		if (bit > first) {
			pm_buffer_char(out, '-');
			pm_buffer_decimal(out, bit, 0, ' ');
		}
		separator = ",";
	}
}
