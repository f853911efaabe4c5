/* The static functions take over the references that they are given, and return one. */
#include "system/map_tree.h"

/*
 * More nodes than one change can copy: two splits and three joins, each a few nodes for every level
 * of a tree that memory limits to under 64 levels. With these at hand, no change fails halfway.
 */
#define NODES_FOR_A_CHANGE 1024

enum side {
	LOWER,
	HIGHER
};

typedef struct pm_address_space node;

const struct pm_map *pm_address_space_find(const struct pm_address_space *space, uint64_t address)
{
	while (space && (address < space->map.start || address >= space->map.end))
		space = space->children[address >= space->map.end];
	return space ? &space->map : NULL;
}

const struct pm_map *pm_address_space_next(const struct pm_address_space *space, uint64_t address)
{
	const struct pm_map *first = NULL;

	for (; space; space = space->children[address >= space->map.end])
		if (address < space->map.end)
			first = &space->map;
	return first;
}

static void recycle(struct pm_map_pool *pool, node *unused)
{
	unused->children[LOWER] = pool->spare;
	pool->spare = unused;
	pool->spare_count++;
}

static struct pm_error *reserve(struct pm_map_pool *pool)
{
	while (pool->spare_count < NODES_FOR_A_CHANGE) {
		node *fresh = pm_arena_alloc(&pool->arena, sizeof(*fresh));

		PM_TRY_ALLOC(fresh);
		recycle(pool, fresh);
	}
	return NULL;
}

static node *new_leaf(struct pm_map_pool *pool, const struct pm_map *map)
{
	node *leaf = pool->spare;

	pool->spare = leaf->children[LOWER];
	pool->spare_count--;
	*leaf = (node){.map = *map, .references = 1, .height = 1};
	return leaf;
}

void pm_address_space_release(struct pm_map_pool *pool, struct pm_address_space *space)
{
	while (space && --space->references == 0) {
		node *higher = space->children[HIGHER];

		pm_address_space_release(pool, space->children[LOWER]);
		recycle(pool, space);
		space = higher;
	}
}

/* The node itself if nothing else refers to it, or else a copy that may be changed. */
static node *writable(struct pm_map_pool *pool, node *shared)
{
	if (shared->references == 1)
		return shared;

	node *copy = new_leaf(pool, &shared->map);

	copy->children[LOWER] = pm_address_space_hold(shared->children[LOWER]);
	copy->children[HIGHER] = pm_address_space_hold(shared->children[HIGHER]);
	copy->height = shared->height;
	shared->references--;
	return copy;
}

static uint32_t height(const node *tree)
{
	return tree ? tree->height : 0;
}

static node *measured(node *top)
{
	top->height = 1 + PM_MAX(height(top->children[LOWER]), height(top->children[HIGHER]));
	return top;
}

/* Lifts a child of a writable node above it. */
static node *lift(struct pm_map_pool *pool, node *top, enum side side)
{
	node *child = writable(pool, top->children[side]);

	top->children[side] = child->children[!side];
	child->children[!side] = measured(top);
	return measured(child);
}

/* For a writable node whose sides differ by at most two levels. */
static node *balanced(struct pm_map_pool *pool, node *top)
{
	enum side tall = height(top->children[HIGHER]) > height(top->children[LOWER]);
	node *child = top->children[tall];

	if (!child || child->height <= height(top->children[!tall]) + 1)
		return measured(top);
	if (height(child->children[!tall]) > height(child->children[tall]))
		top->children[tall] = lift(pool, writable(pool, child), !tall);
	return lift(pool, top, tall);
}

/* For a map that overlaps none in the tree, or has just the same range as one. */
static node *insert(struct pm_map_pool *pool, node *tree, const struct pm_map *map)
{
	if (!tree)
		return new_leaf(pool, map);

	enum side side = map->start > tree->map.start;

	tree = writable(pool, tree);
	if (map->start == tree->map.start) {
		tree->map = *map;
		return tree;
	}
	tree->children[side] = insert(pool, tree->children[side], map);
	return balanced(pool, tree);
}

/* Makes one tree of two and a writable node that lies between them, whose links are ignored. */
static node *join(struct pm_map_pool *pool, node *lower, node *middle, node *higher)
{
	if (height(lower) > height(higher) + 1) {
		lower = writable(pool, lower);
		lower->children[HIGHER] = join(pool, lower->children[HIGHER], middle, higher);
		return balanced(pool, lower);
	}
	if (height(higher) > height(lower) + 1) {
		higher = writable(pool, higher);
		higher->children[LOWER] = join(pool, lower, middle, higher->children[LOWER]);
		return balanced(pool, higher);
	}
	middle->children[LOWER] = lower;
	middle->children[HIGHER] = higher;
	return measured(middle);
}

/* Keeps what lies on one side of the address, and cuts a map that lies across it. */
static node *keep_side(struct pm_map_pool *pool, node *tree, uint64_t address, enum side side)
{
	if (!tree)
		return NULL;
	tree = writable(pool, tree);

	struct pm_map *map = &tree->map;
	node *parts[2] = {tree->children[LOWER], tree->children[HIGHER]};

	if (side == LOWER ? map->start >= address : map->end <= address) {
		pm_address_space_release(pool, parts[!side]);
		recycle(pool, tree);
		return keep_side(pool, parts[side], address, side);
	}
	if (side == LOWER) {
		map->end = PM_MIN(map->end, address);
	} else if (map->start < address) {
		map->pgoff += address - map->start;
		map->start = address;
	}
	parts[!side] = keep_side(pool, parts[!side], address, side);
	return join(pool, parts[LOWER], tree, parts[HIGHER]);
}

/* Its cost does not depend on how many maps the new one covers. */
static node *overlay(struct pm_map_pool *pool, node *tree, const struct pm_map *map)
{
	node *lower = keep_side(pool, pm_address_space_hold(tree), map->start, LOWER);
	node *higher = keep_side(pool, tree, map->end, HIGHER);

	return join(pool, lower, new_leaf(pool, map), higher);
}

struct pm_error *pm_address_space_map(struct pm_map_pool *pool, struct pm_address_space **space,
				      const struct pm_map *map)
{
	if (map->start >= map->end)
		return NULL;
	PM_TRY(reserve(pool));

	const struct pm_map *next = pm_address_space_next(*space, map->start);
	bool cuts = next && next->start < map->end &&
		    (next->start != map->start || next->end != map->end);

	*space = cuts ? overlay(pool, *space, map) : insert(pool, *space, map);
	return NULL;
}

struct pm_error *pm_address_space_unmap(struct pm_map_pool *pool, struct pm_address_space **space,
					uint64_t start, uint64_t end)
{
	PM_TRY(reserve(pool));

	node *lower = keep_side(pool, pm_address_space_hold(*space), start, LOWER);
	node *higher = keep_side(pool, *space, end, HIGHER);
	const struct pm_map *first = pm_address_space_next(higher, 0);

	if (!first) {
		*space = lower;
		return NULL;
	}

	node *middle = new_leaf(pool, first);

	*space = join(pool, lower, middle, keep_side(pool, higher, middle->map.end, HIGHER));
	return NULL;
}

void pm_map_pool_free(struct pm_map_pool *pool)
{
	pm_arena_free(&pool->arena);
	*pool = (struct pm_map_pool){0};
}
