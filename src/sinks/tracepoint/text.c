/* Runs a plan on one sample. */
#include "base/number.h"
#include "sinks/tracepoint/plan.h"

/* Far above what a real format makes of a sample. It keeps a batch's text in step with its size. */
#define TEXT_SIZE_LIMIT(raw_size) (8 * PM_KIB + 32 * (raw_size))

/* One conversion of one sample. */
struct conversion {
	const struct pm_trace_plan *plan;
	const struct pm_trace_step *step;
	struct pm_bytes raw;
	struct pm_buffer *out;
	unsigned flags;
	unsigned width;
	int precision; /* negative if there is none */
};

static void print_hex_number(struct pm_buffer *out, uint64_t value)
{
	uint8_t *at = pm_buffer_reserve(out, PM_NUMBER_MAX);

	if (at)
		pm_buffer_advance(out, pm_put_address(mempcpy(at, "0x", 2), value));
}

/* Pads what was appended since `start` to the width. */
static void justify(const struct conversion *conversion, size_t start)
{
	struct pm_buffer *out = conversion->out;
	size_t length = out->size - start;

	if (length >= conversion->width)
		return;
	size_t padding = conversion->width - length;
	pm_buffer_fill(out, ' ', padding);
	if (!out->failed && !(conversion->flags & PM_CONVERT_LEFT)) {
		memmove(out->data + start + padding, out->data + start, length);
		memset(out->data + start, ' ', padding);
	}
}

static uint8_t *put_digits(uint8_t *out, uint64_t value, char letter, unsigned least)
{
	if (letter == 'o') {
		unsigned length = (66 - __builtin_clzll(value | 1)) / 3;

		out = pm_put_padding(out, length, least, '0');
		while (length--)
			*out++ = '0' + (value >> 3 * length & 7);
		return out;
	}
	if (letter != 'x' && letter != 'X')
		return pm_put_decimal(out, value, least, '0');
	uint8_t *end = pm_put_hex(out, value, least, '0');
	for (; letter == 'X' && out < end; out++)
		*out = *out >= 'a' ? *out - 'a' + 'A' : *out;
	return end;
}

/* The sign or the mark of the base. */
static uint8_t *put_prefix(uint8_t *out, const struct conversion *conversion, uint64_t value)
{
	char letter = conversion->step->conversion;

	if (conversion->step->type.is_signed) {
		if ((int64_t)value < 0)
			*out++ = '-';
		else if (conversion->flags & (PM_CONVERT_PLUS | PM_CONVERT_BLANK))
			*out++ = conversion->flags & PM_CONVERT_PLUS ? '+' : ' ';
	} else if (conversion->flags & PM_CONVERT_ALTERNATE && value && letter != 'u') {
		*out++ = '0';
		if (letter != 'o')
			*out++ = letter;
	}
	return out;
}

static void print_integer(const struct conversion *conversion, uint64_t value)
{
	const struct pm_trace_step *step = conversion->step;
	uint8_t *start = pm_buffer_reserve(conversion->out, 2 * PM_TRACE_WIDTH_LIMIT);

	if (!start)
		return;
	uint8_t *out = put_prefix(start, conversion, value);
	int least = PM_MIN(conversion->precision, PM_TRACE_WIDTH_LIMIT);
	if (least < 0 &&
	    (conversion->flags & (PM_CONVERT_ZEROS | PM_CONVERT_LEFT)) == PM_CONVERT_ZEROS)
		least = (int)conversion->width - (int)(out - start);
	if (value || conversion->precision)
		out = put_digits(out, step->type.is_signed && (int64_t)value < 0 ? -value : value,
				 step->conversion, PM_MAX(least, 0));
	pm_buffer_advance(conversion->out, out);
}

static void print_flags(const struct pm_expression *node, struct pm_bytes raw,
			struct pm_buffer *out)
{
	const struct pm_expression *operand = node->operands[0];
	uint64_t bits = pm_integer_bits(pm_expression_value(operand, raw), operand->type);
	struct pm_bytes separator = pm_bytes_of("");

	for (size_t i = 0; bits && i < node->label_count; i++) {
		const struct pm_label *label = &node->labels[i];

		if (!label->bits || (bits & label->bits) != label->bits)
			continue;
		pm_buffer_bytes(out, separator);
		pm_buffer_bytes(out, label->text);
		separator = node->text;
		bits &= ~label->bits;
	}
	if (bits) {
		pm_buffer_bytes(out, separator);
		print_hex_number(out, bits);
	}
}

static void print_symbolic(const struct pm_expression *node, struct pm_bytes raw,
			   struct pm_buffer *out)
{
	uint64_t value = pm_expression_value(node->operands[0], raw);
	uint64_t bits = pm_integer_bits(value, node->operands[0]->type);

	for (size_t i = 0; i < node->label_count; i++) {
		if (node->labels[i].value == value || node->labels[i].bits == bits) {
			pm_buffer_bytes(out, node->labels[i].text);
			return;
		}
	}
	print_hex_number(out, bits);
}

static struct pm_bytes first_bytes(struct pm_bytes bytes, uint64_t most)
{
	return (struct pm_bytes){bytes.data, PM_MIN(bytes.size, most)};
}

static void print_array(const struct pm_expression *node, struct pm_bytes raw,
			struct pm_buffer *out)
{
	struct pm_bytes bytes = pm_field_bytes(node->field, raw);
	uint64_t count = pm_expression_value(node->operands[0], raw);
	uint64_t size = pm_expression_value(node->operands[1], raw);

	size = size == 2 || size == 4 || size == 8 ? size : 1;
	pm_buffer_char(out, '{');
	for (size_t i = 0; i < count && (i + 1) * size <= bytes.size; i++) {
		if (i)
			pm_buffer_char(out, ',');
		print_hex_number(out,
				 pm_load_sized(bytes.data + i * size, size, node->field->swap));
	}
	pm_buffer_char(out, '}');
}

/* %s of an array is its text. Of a pointer, it is the constant that the recording has there. */
static void print_field_text(const struct conversion *conversion, const struct pm_field *field)
{
	struct pm_bytes bytes = pm_field_bytes(field, conversion->raw);

	if (field->is_array || field->size != conversion->plan->tracepoint->tracing->long_size) {
		pm_buffer_bytes(conversion->out, pm_bytes_text(bytes.data, bytes.size));
		return;
	}
	uint64_t address = pm_field_element(field, bytes, 0);
	const char *constant = pm_table_pointer(conversion->plan->strings, address);
	if (constant)
		pm_buffer_text(conversion->out, constant);
	else
		pm_buffer_hex(conversion->out, address, 0, ' ');
}

static void print_text(const struct conversion *conversion, const struct pm_expression *node)
{
	const struct pm_tracing_data *tracing = conversion->plan->tracepoint->tracing;
	struct pm_bytes raw = conversion->raw;
	struct pm_buffer *out = conversion->out;

	switch (node->operation) {
	case PM_OP_STRING:
	case PM_OP_NAME:
		return pm_buffer_bytes(out, node->text);
	case PM_OP_FIELD:
		return print_field_text(conversion, node->field);
	case PM_OP_CAST:
		return print_text(conversion, node->operands[0]);
	case PM_OP_CHOICE:
		return print_text(
			conversion,
			node->operands[pm_expression_value(node->operands[0], raw) ? 1 : 2]);
	case PM_OP_FLAGS:
		return print_flags(node, raw, out);
	case PM_OP_SYMBOLIC:
		return print_symbolic(node, raw, out);
	case PM_OP_HEX:
		return pm_trace_print_bytes(
			first_bytes(pm_field_bytes(node->field, raw),
				    pm_expression_value(node->operands[0], raw)),
			node->text, out);
	case PM_OP_ARRAY:
		return print_array(node, raw, out);
	case PM_OP_BITMASK:
		return pm_trace_print_bitmask(pm_field_bytes(node->field, raw), tracing, out);
	case PM_OP_CPUMASK:
		return pm_trace_print_bit_list(pm_field_bytes(node->field, raw), tracing, out);
	default:
		return;
	}
}

static void print_function(const struct pm_trace_output *output, uint64_t address, bool with_offset)
{
	uint64_t offset = 0;
	struct pm_bytes name = output->find_function
				       ? output->find_function(output->context, address, &offset)
				       : pm_bytes_of("");

	pm_buffer_bytes(output->text, name);
	if (name.size && with_offset)
		pm_buffer_char(output->text, '+');
	if (!name.size || with_offset)
		print_hex_number(output->text, name.size ? offset : address);
}

static void print_pointer(const struct conversion *conversion, const struct pm_trace_output *output)
{
	const struct pm_trace_step *step = conversion->step;
	const struct pm_expression *node = pm_expression_uncast(step->argument);
	const struct pm_tracing_data *tracing = conversion->plan->tracepoint->tracing;
	char kind = step->extension[0];

	if (kind && strchr("IiMmUhb", kind) && node->operation == PM_OP_FIELD) {
		struct pm_bytes bytes = pm_field_bytes(node->field, conversion->raw);

		if (kind == 'b' && step->extension[1] == 'l')
			return pm_trace_print_bit_list(bytes, tracing, conversion->out);
		if (kind == 'b')
			return pm_trace_print_bitmask(bytes, tracing, conversion->out);
		if (kind == 'h')
			bytes = first_bytes(bytes, conversion->width);
		return pm_trace_print_pointee(step->extension, bytes, tracing->swap,
					      conversion->out);
	}
	uint64_t address = pm_integer_convert(pm_expression_value(step->argument, conversion->raw),
					      step->type);
	if (kind && strchr("SsFf", kind))
		print_function(output, address, kind == 'S' || kind == 'F');
	else if (address)
		print_hex_number(conversion->out, address);
	else
		pm_buffer_text(conversion->out, "(nil)");
}

static int size_value(const struct pm_trace_size *size, struct pm_bytes raw)
{
	return size->argument ? (int32_t)pm_expression_value(size->argument, raw) : size->number;
}

static void convert(const struct pm_trace_plan *plan, const struct pm_trace_step *step,
		    struct pm_bytes raw, const struct pm_trace_output *output)
{
	struct pm_buffer *out = output->text;
	int64_t width = size_value(&step->width, raw);
	struct conversion conversion = {
		.plan = plan,
		.step = step,
		.raw = raw,
		.out = out,
		.flags = step->flags | (width < 0 ? PM_CONVERT_LEFT : 0),
		.width = PM_MIN(llabs(width), PM_TRACE_WIDTH_LIMIT),
		.precision = size_value(&step->precision, raw),
	};
	size_t start = out->size;

	if (step->conversion == 'p')
		return print_pointer(&conversion, output);
	if (step->conversion == 's') {
		print_text(&conversion, step->argument);
		if (conversion.precision >= 0)
			out->size = PM_MIN(out->size, start + conversion.precision);
	} else if (step->conversion == 'c') {
		char character = pm_expression_value(step->argument, raw);

		pm_buffer_append(out, &character, character != '\0');
	} else {
		print_integer(
			&conversion,
			pm_integer_convert(pm_expression_value(step->argument, raw), step->type));
	}
	justify(&conversion, start);
}

PM_INLINE uint8_t *put_plain_integer(uint8_t *at, const struct pm_trace_step *step,
				     struct pm_bytes raw)
{
	const struct pm_field *field = &step->field;
	struct pm_bytes rest = {raw.data, 0};
	unsigned width = step->width.number;

	if (PM_LIKELY(field->offset < raw.size))
		rest = (struct pm_bytes){raw.data + field->offset, raw.size - field->offset};
	uint64_t value = pm_integer_convert(pm_field_element(field, rest, 0), step->type);
	if (step->shortcut == PM_SHORTCUT_HEX)
		return pm_put_padded_hex(at, value, width);
	if (step->type.is_signed && (int64_t)value < 0) {
		*at++ = '-';
		value = -value;
		width -= width > 0;
	}
	return pm_put_padded_decimal(at, value, width);
}

/* Prints the step's conversion after `literal`, which must be the end of its own. */
PM_INLINE void run_step(const struct pm_trace_plan *plan, const struct pm_trace_step *step,
			struct pm_bytes literal, struct pm_bytes raw,
			const struct pm_trace_output *output)
{
	struct pm_buffer *out = output->text;
	uint8_t *at = pm_buffer_reserve(out, literal.size + 2 * PM_BLOCK_SIZE);

	if (!at)
		return;
	at = pm_put_in_blocks(at, literal);
	if (step->shortcut == PM_SHORTCUT_DECIMAL || step->shortcut == PM_SHORTCUT_HEX)
		return pm_buffer_advance(out, put_plain_integer(at, step, raw));
	pm_buffer_advance(out, at);
	if (step->shortcut == PM_SHORTCUT_TEXT) {
		struct pm_bytes bytes = pm_field_bytes(&step->field, raw);

		pm_buffer_bytes(out, pm_bytes_text(bytes.data, bytes.size));
	} else if (step->conversion) {
		convert(plan, step, raw, output);
	}
}

struct pm_bytes pm_trace_field_text(const struct pm_field *field, struct pm_bytes bytes)
{
	/* What follows the NUL in a string of fixed size is left over from earlier use. */
	if (field->is_text && field->place < PM_FIELD_DATA_LOC)
		return pm_bytes_text(bytes.data, bytes.size);
	while (bytes.size && !bytes.data[bytes.size - 1])
		bytes.size--;
	return bytes;
}

/* perf shows arrays of small integers as text too, where they look like text. */
static bool holds_text(const struct pm_field *field, struct pm_bytes text)
{
	if (field->element_size != 1 || (!text.size && !field->is_text))
		return false;
	for (size_t i = 0; i < text.size; i++) {
		uint8_t byte = text.data[i];
		bool is_control = byte < ' ' && (byte < '\t' || byte > '\r');

		if (is_control || (byte > '~' && !field->is_text))
			return false;
	}
	return true;
}

void pm_trace_print_value(const struct pm_field *field, struct pm_bytes raw, struct pm_buffer *out)
{
	struct pm_bytes bytes = pm_field_bytes(field, raw);
	uint64_t value = pm_field_element(field, bytes, 0);

	if (field->is_array && holds_text(field, pm_trace_field_text(field, bytes))) {
		pm_buffer_bytes(out, pm_trace_field_text(field, bytes));
	} else if (field->is_array) {
		pm_buffer_text(out, "ARRAY[");
		pm_trace_print_bytes(bytes, pm_bytes_of(", "), out);
		pm_buffer_char(out, ']');
	} else if (field->is_address) {
		print_hex_number(out, value);
	} else if (field->is_signed) {
		pm_buffer_signed(out, value, field->size == 2 ? 2 : 0);
	} else {
		pm_buffer_decimal(out, value, 0, ' ');
	}
}

void pm_trace_print_field(const struct pm_trace_plan *plan, size_t index, struct pm_bytes raw,
			  const struct pm_trace_output *output)
{
	const struct pm_trace_step *step = plan->step_by_field[index];

	if (!step)
		return pm_trace_print_value(&plan->tracepoint->fields[index], raw, output->text);
	const uint8_t *end = step->literal.data + step->literal.size;
	size_t kept = step->literal.size >= 2 && memcmp(end - 2, "0x", 2) == 0 ? 2 : 0;
	run_step(plan, step, (struct pm_bytes){end - kept, kept}, raw, output);
}

static void print_all_fields(const struct pm_tracepoint *tracepoint, struct pm_bytes raw,
			     struct pm_buffer *out, size_t limit)
{
	pm_buffer_text(out, "[FAILED TO PARSE]");
	for (size_t i = tracepoint->common_count; i < tracepoint->field_count && out->size <= limit;
	     i++) {
		pm_buffer_char(out, ' ');
		pm_buffer_text(out, tracepoint->fields[i].name);
		pm_buffer_char(out, '=');
		pm_trace_print_value(&tracepoint->fields[i], raw, out);
	}
}

void pm_trace_print(const struct pm_trace_plan *plan, struct pm_bytes raw,
		    const struct pm_trace_output *output)
{
	struct pm_buffer *out = output->text;
	size_t limit = out->size + TEXT_SIZE_LIMIT(raw.size);

	if (!plan->steps)
		print_all_fields(plan->tracepoint, raw, out, limit);
	for (size_t i = 0; plan->steps && i < plan->step_count && out->size <= limit; i++)
		run_step(plan, &plan->steps[i], plan->steps[i].literal, raw, output);
	if (out->size > limit) {
		out->size = limit;
		pm_buffer_text(out, "[TRUNCATED]");
	}
}
