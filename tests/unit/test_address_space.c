/* Address spaces against an array of pages, while old versions are held and released. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "base/hash.h"
#include "system/map_tree.h"

#define PAGES 600
#define VERSIONS 8

struct version {
	struct pm_address_space *space;
	uint64_t offsets[PAGES]; /* 0 where nothing is mapped */
};

static uint32_t checked_height(const struct pm_address_space *tree)
{
	if (!tree)
		return 0;

	uint32_t lower = checked_height(tree->children[0]);
	uint32_t higher = checked_height(tree->children[1]);

	assert_true(lower <= higher + 1 && higher <= lower + 1);
	assert_int_equal(tree->height, PM_MAX(lower, higher) + 1);
	return tree->height;
}

static void check(const struct version *version)
{
	checked_height(version->space);
	for (uint64_t page = 0; page < PAGES; page++) {
		const struct pm_map *map = pm_address_space_find(version->space, page);

		assert_int_equal(map ? map->pgoff + page - map->start : 0, version->offsets[page]);
	}
}

static void change(struct pm_map_pool *pool, struct version *version, uint64_t random)
{
	uint64_t start = (random >> 8) % PAGES,
		 length = 1 + (random >> 24) % (random % 97 ? 3 : 200);
	struct pm_map map = {.start = start,
			     .end = PM_MIN(start + length, PAGES),
			     .pgoff = random % 5 ? 1 + (random >> 40) : 0};

	assert_null(map.pgoff ? pm_address_space_map(pool, &version->space, &map)
			      : pm_address_space_unmap(pool, &version->space, map.start, map.end));
	for (uint64_t page = map.start; page < map.end; page++)
		version->offsets[page] = map.pgoff ? map.pgoff + page - map.start : 0;
}

static void test_versions_equal_a_model(void **state PM_UNUSED)
{
	PM_AUTO(pm_map_pool_free) struct pm_map_pool pool = {0};
	static struct version versions[VERSIONS];

	for (uint64_t step = 1; step < 20000; step++) {
		uint64_t random = pm_hash_word(pm_hash_word(step));
		struct version *version = &versions[random % VERSIONS];

		if (step % 50) {
			change(&pool, version, pm_hash_word(random));
			continue;
		}

		struct version *copied = &versions[(random >> 8) % VERSIONS];

		pm_address_space_hold(copied->space);
		pm_address_space_release(&pool, version->space);
		*version = *copied;
		for (size_t i = 0; i < VERSIONS; i++)
			check(&versions[i]);
	}
}

static void test_one_owner_changes_in_place(void **state PM_UNUSED)
{
	PM_AUTO(pm_map_pool_free) struct pm_map_pool pool = {0};
	struct pm_address_space *space = NULL;

	for (uint64_t page = 0; page < 1000; page++)
		assert_null(pm_address_space_map(&pool, &space,
						 &(struct pm_map){.start = page, .end = page + 1}));

	const struct pm_map *last = pm_address_space_find(space, 999);

	assert_null(
		pm_address_space_map(&pool, &space, &(struct pm_map){.start = 1000, .end = 1001}));
	assert_ptr_equal(pm_address_space_find(space, 999), last);

	size_t spare = pool.spare_count;

	pm_address_space_release(&pool, space);
	assert_int_equal(pool.spare_count, spare + 1001);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_versions_equal_a_model),
		cmocka_unit_test(test_one_owner_changes_in_place),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
