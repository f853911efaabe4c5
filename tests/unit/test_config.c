/* The values that the config parser gives. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

/* The parser is the command's, so it is in no library. */
#include "../../cli/config.c" /* NOLINT(bugprone-suspicious-include) */

static struct cli_config *parsed(const char *text)
{
	struct cli_config *config = cli_config_create();

	assert_null(cli_config_parse(config, "config", pm_bytes_of(text)));
	return config;
}

static void test_text(void **state PM_UNUSED)
{
	PM_AUTO(cli_config_destroyp)
	struct cli_config *config =
		parsed("[a]\nplain =  x \t y  ; z\nquoted = \" x ;#\"y\nescaped = \\t\\\"\\\\\n"
		       "[a \"B\"]\nc = d\n");

	assert_string_equal(cli_config_text(config, "a.plain"), "x y");
	assert_string_equal(cli_config_text(config, "a.quoted"), " x ;#y");
	assert_string_equal(cli_config_text(config, "a.escaped"), "\t\"\\");
	assert_string_equal(cli_config_text(config, "a.B.c"), "d");
	assert_null(cli_config_text(config, "a.c"));
}

static void test_sizes(void **state PM_UNUSED)
{
	static const struct {
		const char *text;
		uint64_t size;
	} cases[] = {
		{"a.b=100", 100},	{"a.b=0x100", 256},	   {"a.b=2k", 2048},
		{"a.b=3 MB", 3 << 20},	{"a.b=1GiB", 1 << 30},	   {"a.b=7B", 7},
		{"a.b=8G", PM_BIT(33)}, {"a.other=1", UINT64_MAX},
	};

	for (size_t i = 0; i < PM_COUNT_OF(cases); i++) {
		PM_AUTO(cli_config_destroyp) struct cli_config *config = parsed(cases[i].text);
		uint64_t size = UINT64_MAX;

		assert_null(cli_config_size(config, "a.b", &size));
		assert_int_equal(size, cases[i].size);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(test_text),
					   cmocka_unit_test(test_sizes)};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
