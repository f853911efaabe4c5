/* Turns a format string and its arguments into steps. */
#include "sinks/tracepoint/plan.h"

#include "base/cursor.h"

#define STEP_LIMIT 1024

struct format_reader {
	const char *at;
	struct pm_arguments arguments; /* those not yet taken */
	bool failed;
};

static const struct pm_expression *take_argument(struct format_reader *reader)
{
	reader->failed |= !reader->arguments.count;
	if (reader->failed)
		return NULL;
	reader->arguments.count--;
	return *reader->arguments.items++;
}

static bool accept(struct format_reader *reader, char character)
{
	return *reader->at == character && reader->at++;
}

static struct pm_trace_size read_size(struct format_reader *reader)
{
	int number = 0;

	if (accept(reader, '*'))
		return (struct pm_trace_size){.argument = take_argument(reader)};
	for (; *reader->at >= '0' && *reader->at <= '9'; reader->at++)
		number = PM_MIN(number * 10 + *reader->at - '0', UINT16_MAX);
	return (struct pm_trace_size){.number = number};
}

static uint8_t read_length(struct format_reader *reader, uint8_t long_size)
{
	if (accept(reader, 'h'))
		return accept(reader, 'h') ? 1 : 2;
	if (accept(reader, 'l'))
		return accept(reader, 'l') ? 8 : long_size;
	if (accept(reader, 'L') || accept(reader, 'j'))
		return 8;
	return accept(reader, 'z') || accept(reader, 'Z') || accept(reader, 't') ? long_size : 4;
}

/* The kernel takes every letter and digit after %p as part of the conversion. */
static void read_extension(struct format_reader *reader, struct pm_trace_step *step)
{
	size_t length = strspn(reader->at, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
					   "abcdefghijklmnopqrstuvwxyz");

	memcpy(step->extension, reader->at, PM_MIN(length, sizeof(step->extension) - 1));
	reader->at += length;
}

/* Reads what follows a percent sign. */
static void read_conversion(struct format_reader *reader, uint8_t long_size,
			    struct pm_trace_step *step)
{
	static const char flags[] = {'-', '+', ' ', '#', '0'}; /* as in enum pm_conversion_flag */

	for (const char *flag; (flag = memchr(flags, *reader->at, sizeof(flags))); reader->at++)
		step->flags |= 1 << (flag - flags);
	step->width = read_size(reader);
	step->precision =
		accept(reader, '.') ? read_size(reader) : (struct pm_trace_size){.number = -1};
	step->type.size = read_length(reader, long_size);
	if (!*reader->at || !strchr("diuxXocsp", *reader->at)) {
		reader->failed = true;
		return;
	}
	step->conversion = *reader->at++;
	step->type.is_signed = step->conversion == 'd' || step->conversion == 'i';
	if (step->conversion == 'p') {
		step->type.size = long_size;
		read_extension(reader, step);
	}
	step->argument = take_argument(reader);
}

/* The integer of fixed place that the step prints, past the casts that make no difference. */
static bool find_plain_integer(const struct pm_trace_step *step, struct pm_field *field)
{
	const struct pm_expression *node = step->argument;

	while (node->operation == PM_OP_CAST && node->type.size >= step->type.size)
		node = node->operands[0];
	if (!node->field || node->field->place != PM_FIELD_FIXED)
		return false;
	*field = *node->field;
	if (node->operation == PM_OP_ELEMENT && node->operands[0]->operation == PM_OP_NUMBER &&
	    node->operands[0]->number < field->size / field->element_size) {
		field->offset += node->operands[0]->number * field->element_size;
		return true;
	}
	return node->operation == PM_OP_FIELD;
}

static enum pm_trace_shortcut find_shortcut(struct pm_trace_step *step)
{
	bool is_plain = !step->flags && !step->width.number;
	bool is_zero_padded = step->flags == PM_CONVERT_ZEROS && step->width.number <= 16;

	if (step->width.argument || step->precision.number >= 0 || !(is_plain || is_zero_padded))
		return PM_SHORTCUT_NONE;
	if (is_plain && step->conversion == 's' && step->argument->operation == PM_OP_FIELD &&
	    step->argument->field->is_array) {
		step->field = *step->argument->field;
		return PM_SHORTCUT_TEXT;
	}
	if (!strchr("diux", step->conversion) || !find_plain_integer(step, &step->field))
		return PM_SHORTCUT_NONE;
	return step->conversion == 'x' ? PM_SHORTCUT_HEX : PM_SHORTCUT_DECIMAL;
}

static void read_step(struct format_reader *reader, uint8_t long_size, struct pm_trace_step *step)
{
	*step = (struct pm_trace_step){
		.literal = {(const uint8_t *)reader->at, strcspn(reader->at, "%")}};
	reader->at += step->literal.size;
	if (!accept(reader, '%'))
		return;
	if (accept(reader, '%'))
		step->literal.size++;
	else
		read_conversion(reader, long_size, step);
	if (step->argument && !reader->failed)
		step->shortcut = find_shortcut(step);
}

static struct pm_error *compile_steps(struct pm_trace_plan *plan, struct pm_arguments arguments,
				      struct pm_arena *arena)
{
	struct format_reader reader = {.arguments = arguments};
	const struct pm_expression *format = take_argument(&reader);
	size_t most = 1, count = 0;

	if (!format)
		return NULL;
	char *padded = pm_arena_alloc(arena, format->text.size + 1 + PM_BLOCK_SIZE);
	PM_TRY_ALLOC(padded);
	memset(mempcpy(padded, format->text.data, format->text.size), 0, 1 + PM_BLOCK_SIZE);
	reader.at = padded;
	for (const char *at = reader.at; *at; at++)
		most += *at == '%';
	if (most > STEP_LIMIT)
		return NULL;
	struct pm_trace_step *steps = pm_arena_alloc(arena, most * sizeof(*steps));
	PM_TRY_ALLOC(steps);
	while (*reader.at && !reader.failed)
		read_step(&reader, plan->tracepoint->tracing->long_size, &steps[count++]);
	if (!reader.failed) {
		plan->steps = steps;
		plan->step_count = count;
	}
	return NULL;
}

static struct pm_error *index_steps(struct pm_trace_plan *plan, struct pm_arena *arena)
{
	size_t size = plan->tracepoint->field_count * sizeof(*plan->step_by_field);

	PM_TRY_ALLOC(plan->step_by_field = pm_arena_alloc(arena, size));
	memset(plan->step_by_field, 0, size);
	for (size_t i = plan->step_count; i-- > 0;) {
		const struct pm_trace_step *step = &plan->steps[i];
		const struct pm_expression *node =
			step->argument ? pm_expression_uncast(step->argument) : NULL;

		if (node && node->operation == PM_OP_FIELD && !node->field->is_array)
			plan->step_by_field[node->field - plan->tracepoint->fields] = step;
	}
	return NULL;
}

/* A line reads: 0xADDRESS : "TEXT" */
static struct pm_error *add_string(struct pm_trace_compiler *compiler, struct pm_bytes line)
{
	char *copy = pm_arena_copy(&compiler->arena, line);

	PM_TRY_ALLOC(copy);
	char *open = strchr(copy, '"');
	char *close = strrchr(copy, '"');
	if (open == close)
		return NULL;
	if (close - open > 2 && strncmp(close - 2, "\\n", 2) == 0)
		close -= 2;
	*close = '\0';
	union pm_table_value *slot = pm_table_add(&compiler->strings, strtoull(copy, NULL, 16));
	PM_TRY_ALLOC(slot);
	slot->pointer = open + 1;
	return NULL;
}

static struct pm_error *load_strings(struct pm_trace_compiler *compiler,
				     const struct pm_tracing_data *tracing)
{
	struct pm_cursor lines = pm_cursor_over(tracing->printk_formats, false);

	if (compiler->strings_source == tracing)
		return NULL;
	compiler->strings_source = tracing;
	while (pm_cursor_left(&lines))
		PM_TRY(add_string(compiler, pm_cursor_line(&lines)));
	return NULL;
}

struct pm_error *pm_trace_compile(struct pm_trace_compiler *compiler,
				  const struct pm_tracepoint *tracepoint,
				  const struct pm_trace_plan **ret)
{
	struct pm_trace_plan *plan = pm_arena_alloc(&compiler->arena, sizeof(*plan));
	struct pm_arguments arguments;

	PM_TRY_ALLOC(plan);
	*plan = (struct pm_trace_plan){.tracepoint = tracepoint, .strings = &compiler->strings};
	PM_TRY(load_strings(compiler, tracepoint->tracing));
	PM_TRY(pm_print_format_parse(tracepoint, &compiler->arena, &arguments));
	PM_TRY(compile_steps(plan, arguments, &compiler->arena));
	PM_TRY(index_steps(plan, &compiler->arena));
	*ret = plan;
	return NULL;
}

void pm_trace_compiler_free(struct pm_trace_compiler *compiler)
{
	pm_table_free(&compiler->strings);
	pm_arena_free(&compiler->arena);
	*compiler = (struct pm_trace_compiler){0};
}
