/* The lines and inlined calls of this program, from several libdw handles and from one. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/parallel.h"
#include "symbols/sources.h"

#define READERS 4
#define ADDRESSES_PER_RANGE 256

struct comparison {
	struct pm_sources one, several;
	atomic_size_t lines, inlined_calls;
};

static bool is_same_text(const char *a, const char *b)
{
	return a && b ? strcmp(a, b) == 0 : a == b;
}

static bool are_same_frames(const struct pm_source_frames *a, const struct pm_source_frames *b)
{
	const struct pm_source_frame *other = b->all.items;

	if (a->all.count != b->all.count)
		return false;
	pm_vector_each(frame, &a->all) {
		if (frame->line != other->line || !is_same_text(frame->file, other->file) ||
		    !is_same_text(frame->linkage_name, other->linkage_name))
			return false;
		other++;
	}
	return true;
}

/* Neighbouring items are in different units, so the threads meet in all of them. */
static struct pm_error *compare_address(void *context, struct pm_part part)
{
	struct comparison *comparison = context;
	const struct pm_ranges *ranges = &comparison->one.units.ranges;
	const struct pm_range *range = &ranges->all.items[part.start % ranges->all.count];
	uint64_t address = range->start + part.start * 7 % (range->end - range->start);
	struct pm_source_frames expected = {0}, found = {0};
	bool is_same = pm_sources_find(&comparison->several, address, true, &found) &&
		       pm_sources_find(&comparison->one, address, true, &expected) &&
		       are_same_frames(&expected, &found);

	comparison->lines += is_same && found.all.items[0].line;
	comparison->inlined_calls += found.all.count > 1;
	pm_vector_free(&expected.all);
	pm_vector_free(&found.all);
	return is_same ? NULL : pm_error_new(PM_ERROR_CORRUPT, "the frames differ");
}

/* Asks for one unit after another while every reader so far seems to be busy. */
static void add_readers(struct pm_sources *sources)
{
	sources->reader_limit = READERS;
	pm_vector_each(range, &sources->units.ranges.all) {
		struct pm_source_frames frames = {0};

		if (sources->reader_count == READERS)
			break;
		sources->readers[sources->reader_count - 1]->users = 1;
		assert_true(pm_sources_find(sources, range->start, false, &frames));
		pm_vector_free(&frames.all);
	}
	assert_int_equal(sources->reader_count, READERS);
	for (size_t i = 0; i < READERS; i++)
		sources->readers[i]->users = 0;
}

/* A build without debug information can still have some from the compiler's libraries. */
static bool describes(const struct pm_elf *elf, const char *function)
{
	struct pm_bytes names = pm_dwarf_section(elf, "str");

	return names.size && memmem(names.data, names.size, function, strlen(function));
}

static void test_several_readers_agree_with_one(PM_UNUSED void **state)
{
	PM_AUTO(pm_elf_closep) struct pm_elf *elf = NULL;
	PM_AUTO(pm_dwarf_file_close) struct pm_dwarf_file file = {0};
	struct pm_dwarf_file second, no_file = {0};
	pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	struct comparison comparison = {0};
	struct pm_pool *pool;

	assert_null(pm_elf_open("/proc/self/exe", &elf));
	if (!pm_dwarf_file_open(&file, elf) || !describes(elf, __func__)) {
		skip();
		return;
	}
	pm_dwarf_file_unpack_lines(&file);
	second = (struct pm_dwarf_file){.elf = elf, .dwarf = pm_dwarf_file_reopen(&file)};
	assert_true(pm_sources_open(&comparison.one, &second, &no_file, &lock));
	assert_true(pm_sources_open(&comparison.several, &file, &no_file, &lock));
	comparison.one.reader_limit = 1;
	add_readers(&comparison.several);
	comparison.several.reader_limit = PM_SOURCE_READER_LIMIT;

	size_t count = comparison.one.units.ranges.all.count * ADDRESSES_PER_RANGE;

	assert_null(pm_pool_create(2 * READERS, &pool));
	assert_null(pm_parallel_for(pool, count, 1, compare_address, &comparison));
	assert_true(comparison.lines > count / 2 && comparison.inlined_calls);
	pm_pool_destroy(pool);
	pm_sources_close(&comparison.one);
	pm_sources_close(&comparison.several);
	pm_dwarf_file_close(&second);
}

int main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(test_several_readers_agree_with_one)};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
