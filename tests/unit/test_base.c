/* The containers and algorithms that everything stands on, against simple models. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <inttypes.h>
#include <stdio.h>

#include "base/appender.h"
#include "base/escape.h"
#include "base/intern.h"
#include "base/number.h"
#include "base/pool.h"
#include "stream/sort.h"

static uint64_t next_random(uint64_t *seed)
{
	return pm_hash_word(pm_hash_word(++*seed));
}

static void test_table_agrees_with_an_array(PM_UNUSED void **state)
{
	PM_AUTO(pm_table_free) struct pm_table table = {0};
	uint64_t model[300] = {0};
	uint64_t seed = 1;

	for (uint64_t step = 1; step < 20000; step++) {
		uint64_t key = next_random(&seed) % PM_COUNT_OF(model);
		const union pm_table_value *found = pm_table_find(&table, key);

		assert_int_equal(found ? found->number : 0, model[key]);
		model[key] = next_random(&seed) % 2 ? step : 0;
		if (model[key])
			pm_table_add(&table, key)->number = step;
		else
			pm_table_remove(&table, key);
	}
	size_t visited = 0;
	const struct pm_table_entry *entry;
	for (size_t position = 0; (entry = pm_table_next(&table, &position)); visited++)
		assert_int_equal(entry->value.number, model[entry->key]);
	assert_int_equal(visited, table.count);
}

static void test_equal_strings_are_one_atom(PM_UNUSED void **state)
{
	PM_AUTO(pm_interner_free) struct pm_interner interner = {0};
	struct pm_atom *first = pm_intern(&interner, pm_bytes_of("main"));

	assert_int_equal(pm_intern(&interner, pm_bytes_of("mai"))->index, 1);
	assert_ptr_equal(pm_intern(&interner, pm_bytes_of("main")), first);
	assert_null(pm_interner_find(&interner, pm_bytes_of("")));
}

static void test_numbers_read_as_printf_writes_them(PM_UNUSED void **state)
{
	PM_AUTO(pm_buffer_free) struct pm_buffer text = {0};
	uint64_t power_of_ten = 1;
	char expected[128];

	for (unsigned i = 0; i < 64; i++, power_of_ten *= 10) {
		const uint64_t values[] = {PM_BIT(i), PM_BIT(i) - 1, -PM_BIT(i), power_of_ten,
					   power_of_ten - 1};

		for (const uint64_t *value = values; value < values + PM_COUNT_OF(values);
		     value++) {
			text.size = 0;
			pm_buffer_decimal(&text, *value, 6, '0');
			pm_buffer_signed(&text, *value, 7);
			pm_buffer_hex(&text, *value, 9, ' ');
			snprintf(expected, sizeof(expected), "%06" PRIu64 "%7" PRId64 "%9" PRIx64,
				 *value, (int64_t)*value, *value);
			assert_string_equal(pm_buffer_string(&text), expected);
		}
	}
}

static void test_only_printable_utf8_stays(PM_UNUSED void **state)
{
	static const char *const cases[][2] = {
		{"日志 é", "日志 é"},
		{"a\tb\177", "a\\x09b\\x7f"},
		{"\xe6\x97", "\\xe6\\x97"},	     /* cut short */
		{"\xc0\xaf", "\\xc0\\xaf"},	     /* too long a form */
		{"\xed\xa0\x80", "\\xed\\xa0\\x80"}, /* a surrogate */
		{"\xc2\x9b", "\\xc2\\x9b"},	     /* starts a terminal's control sequence */
		{"\xe2\x80\xa8", "\\xe2\\x80\\xa8"}, /* breaks the line */
	};

	for (size_t i = 0; i < PM_COUNT_OF(cases); i++) {
		PM_AUTO(pm_buffer_free) struct pm_buffer text = {0};

		pm_buffer_escaped(&text, pm_bytes_of(cases[i][0]));
		assert_string_equal(pm_buffer_string(&text), cases[i][1]);
	}
}

static void test_sorting_is_stable(PM_UNUSED void **state)
{
	struct pm_record records[200];
	uint64_t seed = 2;

	for (size_t count = 0; count <= PM_COUNT_OF(records); count++) {
		size_t position_sum = 0;

		for (size_t i = 0; i < count; i++)
			records[i] = (struct pm_record){.time = count % 2 ? next_random(&seed) % 20
									  : (count - i) / 2,
							.position = i};
		assert_null(pm_sort_by_time(records, count));
		for (size_t i = 1; i < count; i++)
			assert_true(records[i - 1].time < records[i].time ||
				    (records[i - 1].time == records[i].time &&
				     records[i - 1].position < records[i].position));
		for (size_t i = 0; i < count; i++)
			position_sum += records[i].position;
		assert_int_equal(position_sum, count * (count - 1) / 2);
	}
}

static void test_appender_writes_every_byte_and_keeps_no_spare_space(PM_UNUSED void **state)
{
	PM_AUTO(pm_appender_free) struct pm_appender appender = {.name = "test"};
	PM_AUTO(pm_buffer_free) struct pm_buffer data = {0};
	PM_AUTO(pm_buffer_free) struct pm_buffer read_back = {0};
	uint64_t seed = 3;
	size_t done = 0;
	struct stat status;

	while (data.size < 4 * PM_MIB)
		pm_buffer_u64(&data, next_random(&seed), false);
	assert_null(pm_file_open_scratch(&appender.fd));
	while (done < 3 * PM_MIB) {
		struct pm_bytes parts[3];

		for (size_t i = 0; i < PM_COUNT_OF(parts); done += parts[i++].size)
			parts[i] = (struct pm_bytes){data.data + done,
						     next_random(&seed) % 300000 >>
							     next_random(&seed) % 20};
		assert_null(pm_appender_add(&appender, parts, PM_COUNT_OF(parts)));
	}
	assert_null(pm_appender_flush(&appender));
	assert_int_equal(fstat(appender.fd, &status), 0);
	assert_int_equal(status.st_size, done);
	assert_true((uint64_t)status.st_blocks * 512 < done + PM_MIB);
	assert_null(
		pm_file_read_at(appender.fd, "test", pm_buffer_reserve(&read_back, done), done, 0));
	assert_memory_equal(read_back.data, data.data, done);
	close(appender.fd);
}

struct tree_job {
	struct pm_job job;
	struct pm_pool *pool;
	unsigned depth;
	unsigned leaves;
};

static void count_leaves(struct pm_job *job, PM_UNUSED unsigned worker)
{
	struct tree_job *self = PM_CONTAINER_OF(job, struct tree_job, job);
	struct tree_job children[2];

	self->leaves = !self->depth;
	for (size_t i = 0; self->depth && i < PM_COUNT_OF(children); i++) {
		children[i] = (struct tree_job){
			{.run = count_leaves}, self->pool, .depth = self->depth - 1};
		pm_pool_submit(self->pool, &children[i].job);
	}
	for (size_t i = 0; self->depth && i < PM_COUNT_OF(children); i++) {
		pm_pool_wait(self->pool, &children[i].job);
		self->leaves += children[i].leaves;
	}
}

static void test_a_job_can_wait_for_jobs_of_its_own(PM_UNUSED void **state)
{
	for (unsigned threads = 1; threads <= 4; threads++) {
		struct tree_job root = {{.run = count_leaves}, .depth = 7};

		assert_null(pm_pool_create(threads, &root.pool));
		pm_pool_post(root.pool, &root.job);
		pm_pool_drain(root.pool);
		pm_pool_destroy(root.pool);
		assert_int_equal(root.leaves, 128);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_table_agrees_with_an_array),
		cmocka_unit_test(test_equal_strings_are_one_atom),
		cmocka_unit_test(test_numbers_read_as_printf_writes_them),
		cmocka_unit_test(test_only_printable_utf8_stays),
		cmocka_unit_test(test_sorting_is_stable),
		cmocka_unit_test(test_appender_writes_every_byte_and_keeps_no_spare_space),
		cmocka_unit_test(test_a_job_can_wait_for_jobs_of_its_own),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
