#include "itrace/options.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/user_text.h"
#include "format/trace.h"

#define DEFAULT_LETTERS "ibxwpe"
#define DEFAULT_PERIOD_NS 100000
#define DEFAULT_CHAIN_SIZE 16
#define DEFAULT_BRANCH_STACK_SIZE 64
#define PERF_ONLY_LETTERS "yoIdfmMtaGLAT"

static void skip_separators(const char **text)
{
	*text += strspn(*text, "," PM_BLANKS);
}

/* Leaves *number as it is if no digit follows. */
static struct pm_error *parse_number(const char **text, char letter, uint64_t least, uint64_t most,
				     uint64_t *number)
{
	bool overflows = false;

	skip_separators(text);
	if (!isdigit((unsigned char)**text))
		return NULL;
	for (*number = 0; isdigit((unsigned char)**text); ++*text)
		overflows |= __builtin_mul_overflow(*number, 10, number) ||
			     __builtin_add_overflow(*number, **text - '0', number);
	if (overflows || *number < least || *number > most)
		return pm_error_new(PM_ERROR_USAGE,
				    "the number after '%c' must be from %" PRIu64 " to %" PRIu64,
				    letter, least, most);
	return NULL;
}

static struct pm_error *parse_period(const char **text, struct pm_itrace_options *options)
{
	static const struct {
		const char *name;
		enum pm_period_unit unit;
		uint64_t scale;
	} units[] = {
		{"i", PM_PERIOD_INSTRUCTIONS, 1},	{"t", PM_PERIOD_TICKS, 1},
		{"ms", PM_PERIOD_NANOSECONDS, 1000000}, {"us", PM_PERIOD_NANOSECONDS, 1000},
		{"ns", PM_PERIOD_NANOSECONDS, 1},
	};

	options->instructions = true;
	skip_separators(text);
	if (!isdigit((unsigned char)**text))
		return NULL;
	PM_TRY(parse_number(text, 'i', 0, UINT64_C(1000000000000), &options->period));
	skip_separators(text);
	for (size_t i = 0; i < PM_COUNT_OF(units); i++) {
		if (strncmp(*text, units[i].name, strlen(units[i].name)) != 0)
			continue;
		*text += strlen(units[i].name);
		options->unit = units[i].unit;
		options->period *= units[i].scale;
		return NULL;
	}
	return **text ? pm_error_new(PM_ERROR_USAGE, "a period's unit is i, t, ms, us or ns")
		      : NULL;
}

static struct pm_error *parse_size(const char **text, char letter, uint64_t size, unsigned *ret)
{
	PM_TRY(parse_number(text, letter, 1, PM_ITRACE_STACK_LIMIT, &size));
	*ret = size;
	return NULL;
}

static struct pm_error *parse_error_flags(const char **text, struct pm_itrace_options *options)
{
	options->errors = true;
	for (; **text == '-' || **text == '+'; *text += 2) {
		char flag = (*text)[1];

		if (flag != 'o' && flag != 'l')
			return pm_error_new(PM_ERROR_USAGE, "the flags of 'e' are -o and -l");
		*(flag == 'o' ? &options->hide_overflows : &options->hide_losses) = **text == '-';
	}
	return NULL;
}

static struct pm_error *parse_letter(const char **text, struct pm_itrace_options *options)
{
	char letter = *(*text)++;

	switch (letter) {
	case 'i':
		return parse_period(text, options);
	case 'b':
		options->branch_flow |= PM_FLOW_BRANCH;
		return NULL;
	case 'c':
		options->branch_flow |= PM_FLOW_CALL | PM_FLOW_ASYNC | PM_FLOW_TRACE_END;
		return NULL;
	case 'r':
		options->branch_flow |= PM_FLOW_RETURN | PM_FLOW_TRACE_BEGIN;
		return NULL;
	case 'x':
		options->transactions = true;
		return NULL;
	case 'w':
		options->ptwrites = true;
		return NULL;
	case 'p':
		options->power = true;
		return NULL;
	case 'e':
		return parse_error_flags(text, options);
	case 'g':
		return parse_size(text, letter, DEFAULT_CHAIN_SIZE, &options->chain_size);
	case 'l':
		return parse_size(text, letter, DEFAULT_BRANCH_STACK_SIZE,
				  &options->branch_stack_size);
	case 's':
		if (!isdigit((unsigned char)**text))
			return pm_error_new(PM_ERROR_USAGE, "'s' needs a number of samples");
		return parse_number(text, letter, 0, INT64_MAX, &options->skip);
	case 'q':
		options->quickness++;
		return NULL;
	case 'Z':
		options->timeless = true;
		return NULL;
	default:
		return pm_error_new(
			PM_ERROR_USAGE, "'%c' is %s; the letters are ibcrxwpeglsqZ", letter,
			strchr(PERF_ONLY_LETTERS, letter) ? "not supported" : "unknown");
	}
}

struct pm_error *pm_itrace_options_parse(const char *letters, struct pm_itrace_options *options)
{
	const char *text = pm_user_text_start(letters ? letters : "");

	text = *text ? text : DEFAULT_LETTERS;
	*options = (struct pm_itrace_options){.period = DEFAULT_PERIOD_NS};
	for (skip_separators(&text); *text; skip_separators(&text))
		PM_TRY(parse_letter(&text, options));
	/* As in perf, calls and returns narrow 'b' down. */
	if (options->branch_flow != PM_FLOW_BRANCH)
		options->branch_flow &= ~(unsigned)PM_FLOW_BRANCH;
	return NULL;
}
