/*
 * A recursive-descent parser. Once `failed` is set it reads no further and every function gives a
 * harmless node, so no caller checks for failure.
 */
#include "sinks/tracepoint/expression.h"

#include "base/vector.h"
#include "sinks/tracepoint/type_name.h"

#define TEXT_SIZE_LIMIT (256 * PM_KIB)

struct parser {
	struct pm_lexer lexer;
	const struct pm_tracepoint *tracepoint;
	struct pm_arena *arena;
	unsigned depth;
	bool failed;
	bool out_of_memory;
};

static const struct pm_integer_type int_type = {4, true};

/* Most of a format is constants, so a node stays off the arena until it becomes an operand. */
static struct pm_expression parse_expression(struct parser *parser);
static struct pm_expression parse_unary(struct parser *parser);

static struct pm_expression number(uint64_t value, struct pm_integer_type type)
{
	return (struct pm_expression){.operation = PM_OP_NUMBER, .type = type, .number = value};
}

static struct pm_expression fail(struct parser *parser)
{
	parser->failed = true;
	parser->lexer = pm_lexer_start("");
	return number(0, int_type);
}

static void expect(struct parser *parser, const char *text)
{
	if (!pm_lexer_accept(&parser->lexer, text))
		fail(parser);
}

static void run_out_of_memory(struct parser *parser)
{
	parser->out_of_memory = true;
	fail(parser);
}

static void *store(struct parser *parser, const void *data, size_t size)
{
	void *copy = pm_arena_copy(parser->arena, (struct pm_bytes){data, size});

	if (!copy)
		run_out_of_memory(parser);
	return copy;
}

/* Gives `node` its operands, or folds it to a number if they are all numbers. */
static struct pm_expression combine(struct parser *parser, struct pm_expression node,
				    const struct pm_expression *operands, size_t count)
{
	bool is_constant = !node.field && node.operation < PM_OP_STRING;

	for (size_t i = 0; i < count; i++) {
		node.operands[i] = &operands[i];
		node.depth = PM_MAX(node.depth, operands[i].depth + 1);
		is_constant &= operands[i].operation == PM_OP_NUMBER;
	}
	if (is_constant)
		return number(pm_expression_compute(&node, pm_bytes_of("")), node.type);
	for (size_t i = 0; i < count; i++)
		node.operands[i] = store(parser, &operands[i], sizeof(*operands));
	return parser->failed || node.depth > PM_EXPRESSION_DEPTH_LIMIT ? fail(parser) : node;
}

static struct pm_integer_type promoted(struct pm_integer_type type)
{
	return type.size < int_type.size ? int_type : type;
}

static struct pm_integer_type common_type(struct pm_integer_type a, struct pm_integer_type b)
{
	a = promoted(a);
	b = promoted(b);
	return a.size > b.size || (a.size == b.size && !a.is_signed) ? a : b;
}

static struct pm_expression parse_number(struct parser *parser)
{
	struct pm_bytes token = parser->lexer.token;
	struct pm_integer_type type = int_type;
	char *suffix;
	uint64_t value = strtoull((const char *)token.data, &suffix, 0);
	size_t longs = 0;

	for (; suffix < (const char *)token.data + token.size; suffix++) {
		if ((*suffix | 0x20) == 'u')
			type.is_signed = false;
		else if ((*suffix | 0x20) == 'l')
			type.size = longs++ ? 8 : parser->tracepoint->tracing->long_size;
		else
			return fail(parser);
	}
	if (value > UINT32_MAX || (token.data[0] != '0' && value > INT32_MAX))
		type.size = 8;
	type.is_signed &= value >> (8 * type.size - 1) == 0;
	pm_lexer_advance(&parser->lexer);
	return number(value, type);
}

/* Strings that follow each other are one. */
static struct pm_bytes parse_quoted(struct parser *parser, enum pm_token_kind kind)
{
	size_t size = 0;

	for (struct pm_lexer ahead = parser->lexer; ahead.kind == kind; pm_lexer_advance(&ahead))
		size += ahead.token.size;
	uint8_t *start = pm_arena_alloc(parser->arena, size + 1);
	uint8_t *end = start;
	if (!start)
		run_out_of_memory(parser);
	if (!start || !size) {
		fail(parser);
		return pm_bytes_of("");
	}
	for (; parser->lexer.kind == kind; pm_lexer_advance(&parser->lexer))
		end = pm_lexer_unquote(parser->lexer.token, end);
	*end = '\0';
	return (struct pm_bytes){start, end - start};
}

static struct pm_expression parse_field_name(struct parser *parser, const char *prefix)
{
	struct pm_bytes name = parser->lexer.token;

	for (size_t i = parser->tracepoint->field_count; i-- > 0;) {
		const struct pm_field *field = &parser->tracepoint->fields[i];

		if (!pm_bytes_start_with(pm_bytes_of(field->name), prefix) ||
		    !pm_bytes_equal(pm_bytes_of(field->name + strlen(prefix)), name))
			continue;
		pm_lexer_advance(&parser->lexer);
		return (struct pm_expression){.operation = PM_OP_FIELD,
					      .type = {field->element_size, field->is_signed},
					      .field = field};
	}
	return fail(parser);
}

/* What follows REC. Its member `ent` holds the common fields. */
static struct pm_expression parse_member(struct parser *parser)
{
	expect(parser, "->");
	struct pm_lexer ahead = parser->lexer;
	if (!pm_lexer_accept(&ahead, "ent") || !pm_lexer_accept(&ahead, "."))
		return parse_field_name(parser, "");
	parser->lexer = ahead;
	return parse_field_name(parser, "common_");
}

static bool accept_type(struct parser *parser, struct pm_integer_type *type)
{
	return pm_type_name_accept(&parser->lexer, parser->tracepoint->tracing->long_size, type);
}

/* Reads ", {VALUE, "TEXT"}" as often as it comes. Entries that can name nothing are left out. */
static void parse_labels(struct parser *parser, struct pm_expression *node)
{
	PM_VECTOR(struct pm_label) labels = {0};

	while (pm_lexer_accept(&parser->lexer, ",") && pm_lexer_accept(&parser->lexer, "{")) {
		if (pm_lexer_accept(&parser->lexer, "}"))
			continue;
		struct pm_expression value = parse_expression(parser);
		expect(parser, ",");
		struct pm_expression name = parse_expression(parser);
		expect(parser, "}");
		/* Of flags such as 1 << NAME, the first is bit 0 and takes it from the rest. */
		if (node->operation == PM_OP_FLAGS && !parser->failed)
			value = number(pm_expression_compute(&value, pm_bytes_of("")), value.type);
		if (value.operation != PM_OP_NUMBER || name.operation != PM_OP_STRING)
			continue;
		struct pm_label label = {value.number, pm_integer_bits(value.number, value.type),
					 name.text};
		if (!pm_vector_push(&labels, label))
			run_out_of_memory(parser);
	}
	node->labels = store(parser, labels.items, labels.count * sizeof(*labels.items));
	node->label_count = labels.count;
	pm_vector_free(&labels);
}

static struct pm_expression parse_named_value(struct parser *parser, struct pm_expression node)
{
	struct pm_expression value = parse_expression(parser);

	if (node.operation == PM_OP_FLAGS) {
		expect(parser, ",");
		node.text = parse_quoted(parser, PM_TOKEN_STRING);
	}
	parse_labels(parser, &node);
	return combine(parser, node, &value, 1);
}

/* An array, then a count and, unless it is shown as bytes, the size of an element. */
static struct pm_expression parse_array(struct parser *parser, struct pm_expression node)
{
	struct pm_expression array = parse_expression(parser);
	struct pm_expression operands[2];
	size_t count = node.operation == PM_OP_ARRAY ? 2 : 1;

	if (pm_expression_uncast(&array)->operation != PM_OP_FIELD)
		return fail(parser);
	node.field = pm_expression_uncast(&array)->field;
	for (size_t i = 0; i < count; i++) {
		expect(parser, ",");
		operands[i] = parse_expression(parser);
	}
	return combine(parser, node, operands, count);
}

static struct pm_expression parse_whole_array(struct parser *parser, struct pm_expression node)
{
	node.field = parse_field_name(parser, "").field;
	expect(parser, ",");
	struct pm_expression operands[] = {number(UINT16_MAX, int_type), parse_expression(parser)};
	return combine(parser, node, operands, 2);
}

static struct pm_expression parse_dynamic_field(struct parser *parser, struct pm_expression node)
{
	struct pm_expression field = parse_field_name(parser, "");

	if (node.operation == PM_OP_FIELD || parser->failed)
		return field;
	node.field = field.field;
	return node;
}

static struct pm_expression parse_hinted(struct parser *parser, struct pm_expression node PM_UNUSED)
{
	struct pm_expression value = parse_expression(parser);

	expect(parser, ",");
	parse_expression(parser);
	return value;
}

static const struct helper {
	const char *name;
	struct pm_expression (*parse)(struct parser *parser, struct pm_expression node);
	enum pm_operation operation;
	const char *separator;
} helpers[] = {
	{"__print_flags", parse_named_value, PM_OP_FLAGS, ""},
	{"__print_flags_u64", parse_named_value, PM_OP_FLAGS, ""},
	{"__print_symbolic", parse_named_value, PM_OP_SYMBOLIC, ""},
	{"__print_symbolic_u64", parse_named_value, PM_OP_SYMBOLIC, ""},
	{"__print_hex", parse_array, PM_OP_HEX, " "},
	{"__print_hex_str", parse_array, PM_OP_HEX, ""},
	{"__print_array", parse_array, PM_OP_ARRAY, ""},
	{"__print_dynamic_array", parse_whole_array, PM_OP_ARRAY, ""},
	{"__get_str", parse_dynamic_field, PM_OP_FIELD, ""},
	{"__get_rel_str", parse_dynamic_field, PM_OP_FIELD, ""},
	{"__get_sockaddr", parse_dynamic_field, PM_OP_FIELD, ""},
	{"__get_rel_sockaddr", parse_dynamic_field, PM_OP_FIELD, ""},
	{"__get_dynamic_array", parse_dynamic_field, PM_OP_FIELD, ""},
	{"__get_rel_dynamic_array", parse_dynamic_field, PM_OP_FIELD, ""},
	{"__get_dynamic_array_len", parse_dynamic_field, PM_OP_FIELD_LENGTH, ""},
	{"__get_rel_dynamic_array_len", parse_dynamic_field, PM_OP_FIELD_LENGTH, ""},
	{"__get_bitmask", parse_dynamic_field, PM_OP_BITMASK, ""},
	{"__get_rel_bitmask", parse_dynamic_field, PM_OP_BITMASK, ""},
	{"__get_cpumask", parse_dynamic_field, PM_OP_CPUMASK, ""},
	{"__get_rel_cpumask", parse_dynamic_field, PM_OP_CPUMASK, ""},
	{"__builtin_expect", parse_hinted, PM_OP_NUMBER, ""},
};

static struct pm_expression parse_call(struct parser *parser, struct pm_bytes name)
{
	for (const struct helper *helper = helpers; helper < helpers + PM_COUNT_OF(helpers);
	     helper++) {
		if (!pm_bytes_equal(name, pm_bytes_of(helper->name)))
			continue;
		struct pm_expression node = {.operation = helper->operation,
					     .type = int_type,
					     .text = pm_bytes_of(helper->separator)};
		node = helper->parse(parser, node);
		expect(parser, ")");
		return node;
	}
	return fail(parser);
}

static struct pm_expression parse_sizeof(struct parser *parser)
{
	struct pm_integer_type size_type = {parser->tracepoint->tracing->long_size, false};
	struct pm_integer_type type;

	if (accept_type(parser, &type))
		return type.size ? number(type.size, size_type) : fail(parser);
	struct pm_expression operand = parse_unary(parser);
	if (operand.operation == PM_OP_NAME)
		return fail(parser);
	return number(operand.operation == PM_OP_FIELD ? operand.field->size : operand.type.size,
		      size_type);
}

/* Kernels before 4.1 leave these enumerators in their formats. */
static struct pm_expression named_constant(struct pm_bytes name)
{
	static const char *const softirqs[] = {
		"HI_SOFTIRQ",	   "TIMER_SOFTIRQ",	   "NET_TX_SOFTIRQ",  "NET_RX_SOFTIRQ",
		"BLOCK_SOFTIRQ",   "BLOCK_IOPOLL_SOFTIRQ", "TASKLET_SOFTIRQ", "SCHED_SOFTIRQ",
		"HRTIMER_SOFTIRQ", "RCU_SOFTIRQ"};

	for (size_t i = 0; i < PM_COUNT_OF(softirqs); i++)
		if (pm_bytes_equal(name, pm_bytes_of(softirqs[i])))
			return number(i, int_type);
	return (struct pm_expression){.operation = PM_OP_NAME, .type = int_type, .text = name};
}

static struct pm_expression parse_word(struct parser *parser)
{
	struct pm_lexer word = parser->lexer;

	pm_lexer_advance(&parser->lexer);
	if (pm_lexer_is(&word, "REC"))
		return parse_member(parser);
	if (pm_lexer_is(&word, "sizeof"))
		return parse_sizeof(parser);
	if (pm_lexer_accept(&parser->lexer, "("))
		return parse_call(parser, word.token);
	return named_constant(word.token);
}

static struct pm_expression parse_primary(struct parser *parser)
{
	switch (parser->lexer.kind) {
	case PM_TOKEN_WORD:
		return parse_word(parser);
	case PM_TOKEN_NUMBER:
		return parse_number(parser);
	case PM_TOKEN_CHARACTER:
		return number(parse_quoted(parser, PM_TOKEN_CHARACTER).data[0], int_type);
	case PM_TOKEN_STRING:
		return (struct pm_expression){.operation = PM_OP_STRING,
					      .type = int_type,
					      .text = parse_quoted(parser, PM_TOKEN_STRING)};
	default: {
		expect(parser, "(");
		struct pm_expression inner = parse_expression(parser);
		expect(parser, ")");
		return inner;
	}
	}
}

static struct pm_expression parse_postfix(struct parser *parser)
{
	struct pm_expression node = parse_primary(parser);

	if (!pm_lexer_accept(&parser->lexer, "["))
		return node;
	node = *pm_expression_uncast(&node);
	if (node.operation != PM_OP_FIELD)
		return fail(parser);
	struct pm_expression index = parse_expression(parser);
	expect(parser, "]");
	node.operation = PM_OP_ELEMENT;
	return combine(parser, node, &index, 1);
}

static struct pm_expression parse_prefixed(struct parser *parser)
{
	struct pm_expression node = {0};

	if (accept_type(parser, &node.type))
		node.operation = PM_OP_CAST;
	else if (pm_lexer_accept(&parser->lexer, "!"))
		node = (struct pm_expression){.operation = PM_OP_NOT, .type = int_type};
	else if (pm_lexer_accept(&parser->lexer, "~"))
		node.operation = PM_OP_COMPLEMENT;
	else if (pm_lexer_accept(&parser->lexer, "-"))
		node.operation = PM_OP_NEGATE;
	else if (pm_lexer_accept(&parser->lexer, "+") || pm_lexer_accept(&parser->lexer, "&"))
		return parse_unary(parser); /* %p takes a field with or without its & */
	else
		return parse_postfix(parser);

	struct pm_expression operand = parse_unary(parser);
	if (!node.type.size) {
		node.type = promoted(operand.type);
		/* An unknown type is taken as wide enough to lose nothing. */
		node.type.size = node.operation == PM_OP_CAST ? 8 : node.type.size;
	}
	return combine(parser, node, &operand, 1);
}

/* Every cycle in the grammar passes through here. */
static struct pm_expression descend(struct parser *parser,
				    struct pm_expression (*parse)(struct parser *parser))
{
	if (parser->failed || parser->depth == PM_EXPRESSION_DEPTH_LIMIT)
		return fail(parser);
	parser->depth++;
	struct pm_expression node = parse(parser);
	parser->depth--;
	return node;
}

static struct pm_expression parse_unary(struct parser *parser)
{
	return descend(parser, parse_prefixed);
}

static const struct binary_operator {
	const char *text;
	unsigned precedence;
	enum pm_operation operation;
} binary_operators[] = {
	{"|", 3, PM_OP_BIT_OR},	    {"<<", 8, PM_OP_SHIFT_LEFT},    {"&", 5, PM_OP_BIT_AND},
	{"*", 10, PM_OP_MULTIPLY},  {"/", 10, PM_OP_DIVIDE},	    {"%", 10, PM_OP_REMAINDER},
	{"+", 9, PM_OP_ADD},	    {"-", 9, PM_OP_SUBTRACT},	    {">>", 8, PM_OP_SHIFT_RIGHT},
	{"<", 7, PM_OP_LESS},	    {"<=", 7, PM_OP_LESS_EQUAL},    {">", 7, PM_OP_GREATER},
	{"==", 6, PM_OP_EQUAL},	    {">=", 7, PM_OP_GREATER_EQUAL}, {"^", 4, PM_OP_BIT_XOR},
	{"!=", 6, PM_OP_NOT_EQUAL}, {"&&", 2, PM_OP_AND},	    {"||", 1, PM_OP_OR},
};

static const struct binary_operator *accept_operator(struct parser *parser, unsigned least)
{
	for (size_t i = 0; i < PM_COUNT_OF(binary_operators); i++)
		if (binary_operators[i].precedence >= least &&
		    binary_operators[i].text[0] == (char)parser->lexer.token.data[0] &&
		    pm_lexer_accept(&parser->lexer, binary_operators[i].text))
			return &binary_operators[i];
	return NULL;
}

static struct pm_expression parse_binary(struct parser *parser, unsigned least_precedence)
{
	struct pm_expression sides[2] = {parse_unary(parser)};

	for (const struct binary_operator *next;
	     (next = accept_operator(parser, least_precedence));) {
		struct pm_expression node = {.operation = next->operation};
		bool shifts =
			node.operation == PM_OP_SHIFT_LEFT || node.operation == PM_OP_SHIFT_RIGHT;

		sides[1] = parse_binary(parser, next->precedence + 1);
		node.operand_type = common_type(sides[0].type, sides[shifts ? 0 : 1].type);
		node.type = node.operation >= PM_OP_LESS ? int_type : node.operand_type;
		sides[0] = combine(parser, node, sides, 2);
	}
	return sides[0];
}

static struct pm_expression parse_expression(struct parser *parser)
{
	struct pm_expression parts[3] = {parse_binary(parser, 1)};

	if (!pm_lexer_accept(&parser->lexer, "?"))
		return parts[0];
	parts[1] = descend(parser, parse_expression);
	expect(parser, ":");
	parts[2] = descend(parser, parse_expression);
	struct pm_expression node = {.operation = PM_OP_CHOICE,
				     .type = common_type(parts[1].type, parts[2].type)};
	return combine(parser, node, parts, 3);
}

struct pm_error *pm_print_format_parse(const struct pm_tracepoint *tracepoint,
				       struct pm_arena *arena, struct pm_arguments *arguments)
{
	struct parser parser = {pm_lexer_start(tracepoint->print_format), .tracepoint = tracepoint,
				.arena = arena};
	PM_VECTOR(const struct pm_expression *) list = {0};

	if (parser.lexer.kind != PM_TOKEN_STRING ||
	    strlen(tracepoint->print_format) > TEXT_SIZE_LIMIT)
		fail(&parser);
	do {
		struct pm_expression node = parse_expression(&parser);

		if (!pm_vector_push(&list, store(&parser, &node, sizeof(node))))
			run_out_of_memory(&parser);
	} while (pm_lexer_accept(&parser.lexer, ",") && parser.lexer.kind != PM_TOKEN_END);
	arguments->items = store(&parser, list.items, list.count * sizeof(*list.items));
	bool understood = !parser.failed && parser.lexer.kind == PM_TOKEN_END &&
			  list.items[0]->operation == PM_OP_STRING;
	arguments->count = understood ? list.count : 0;
	pm_vector_free(&list);
	return parser.out_of_memory ? pm_error_no_memory() : NULL;
}
