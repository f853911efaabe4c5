/* Work that a pool shares, against the same done on one thread. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <sys/mman.h>

#include "base/distinct.h"
#include "base/file.h"
#include "base/parallel_text.h"
#include "base/table.h"

#define COUNT 50000

static const uint64_t spreads[] = {1, 7, COUNT / 2, UINT64_MAX};

static int start_pool(void **state)
{
	return pm_pool_create(5, (struct pm_pool **)state) != NULL;
}

static int stop_pool(void **state)
{
	pm_pool_destroy(*state);
	return 0;
}

static uint64_t number_at(size_t index, uint64_t spread)
{
	return pm_hash_word(pm_hash_word(index)) % spread;
}

static struct pm_bytes key_of_number(const void *spread, size_t item, struct pm_key_room *room)
{
	return PM_KEY(room, number_at(item, *(const uint64_t *)spread));
}

static void test_classes_count_in_order_of_first_appearance(void **state)
{
	for (const uint64_t *spread = spreads; spread < spreads + PM_COUNT_OF(spreads); spread++) {
		PM_AUTO(pm_distinct_free) struct pm_distinct distinct = {0};
		PM_AUTO(pm_table_free) struct pm_table model = {0};

		assert_null(pm_distinct_find(*state, COUNT, key_of_number, spread, &distinct));
		for (size_t i = 0; i < COUNT; i++) {
			union pm_table_value *class = pm_table_add(&model, number_at(i, *spread));

			if (!class->number) {
				class->number = model.count;
				assert_int_equal(distinct.firsts[model.count - 1], i);
			}
			assert_int_equal(distinct.classes[i], class->number - 1);
		}
		assert_int_equal(distinct.count, model.count);
	}
}

static int compare_numbers(const void *a, const void *b, PM_UNUSED void *context)
{
	return PM_COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static void test_sort_agrees_with_qsort(void **state)
{
	static uint64_t numbers[COUNT], model[COUNT];

	for (const uint64_t *spread = spreads; spread < spreads + PM_COUNT_OF(spreads); spread++) {
		for (size_t i = 0; i < COUNT; i++)
			numbers[i] = model[i] = number_at(i, *spread);
		qsort_r(model, COUNT, sizeof(*model), compare_numbers, NULL);
		assert_null(pm_parallel_sort(*state, numbers, COUNT, sizeof(*numbers),
					     compare_numbers, NULL));
		assert_memory_equal(numbers, model, sizeof(model));
	}
}

/* Enough that a part of the test's size is written in pieces. */
#define REPEATS 64

static struct pm_error *put_indexes(void *failing, struct pm_text_part *part)
{
	for (size_t i = part->items.start; i < part->items.end; i++) {
		if (i == *(size_t *)failing)
			return pm_error_new(PM_ERROR_USAGE, "failed");
		pm_buffer_fill(part->text, (uint8_t)(i % 251), REPEATS);
		PM_TRY(pm_text_part_spill(part));
	}
	return NULL;
}

static void test_text_comes_in_order_and_stops_at_an_error(void **state)
{
	static uint8_t text[COUNT * REPEATS];

	for (size_t failing = COUNT; failing > 0; failing /= 16) {
		PM_AUTO_CLOSE int fd = memfd_create("text", 0);
		PM_AUTO(pm_error_freep)
		struct pm_error *error = pm_parallel_text_write(&(struct pm_parallel_text){
			*state, &(struct pm_output){.fd = fd, .name = "text"},
			&(struct pm_monitor){0}, COUNT, 5000, put_indexes, &failing});
		ssize_t size = pread(fd, text, sizeof(text), 0);

		assert_int_equal(error != NULL, failing < COUNT);
		assert_in_range(size, error ? 0 : sizeof(text), failing * REPEATS);
		for (ssize_t i = 0; i < size; i += REPEATS)
			assert_int_equal(text[i], i / REPEATS % 251);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_classes_count_in_order_of_first_appearance),
		cmocka_unit_test(test_sort_agrees_with_qsort),
		cmocka_unit_test(test_text_comes_in_order_and_stops_at_an_error),
	};

	return cmocka_run_group_tests(tests, start_pool, stop_pool);
}
