/* Every life of every task, under the one that forked it. */
#include <sys/mman.h>

#include "sinks/inspect/listing.h"

#define MAP_INDENT 32

/* Tasks are numbered by their serials, and 0 stands for the parent of the roots. */
struct node {
	uint32_t parent, first_child, next_sibling;
	uint32_t mark; /* the walk that came by, while cycles are sought; then the row's number */
};

struct task_tree {
	struct pm_listing listing;
	bool maps, times;
	bool maps_have_inodes;	     /* so one of 0 is shown too */
	PM_VECTOR(uint64_t) samples; /* by serial */
	uint64_t first_time, last_time;
	struct node *nodes;
	struct pm_json json;
};

#define TREE_OF(pointer) PM_CONTAINER_OF(pointer, struct task_tree, listing.sink)

static struct pm_error *add_event(struct pm_sink *sink, const struct pm_event *event)
{
	TREE_OF(sink)->maps_have_inodes |=
		(event->attr.flags & (PM_ATTR_MMAP2 | PM_ATTR_BUILD_ID)) == PM_ATTR_MMAP2;
	return NULL;
}

/* Forks and exits have a time even where none is sampled. 0 is none, or a made-up one. */
PM_INLINE uint64_t real_time(const struct pm_record *record)
{
	uint64_t time = record->time;

	if (!time && (record->type == PM_RECORD_FORK || record->type == PM_RECORD_EXIT))
		time = pm_fork_decode(record).time;
	return time <= PM_REAL_TIME_LIMIT ? time : 0;
}

static struct pm_error *observe(struct pm_sink *sink, const struct pm_batch *batch,
				unsigned slot PM_UNUSED)
{
	struct task_tree *tree = TREE_OF(sink);

	if (!tree->times)
		return NULL;
	while (tree->samples.count <= pm_system_life_count(tree->listing.run->system))
		PM_TRY_ALLOC(pm_vector_push(&tree->samples, 0));
	for (size_t i = 0; i < batch->records.count; i++) {
		const struct pm_record *record = &batch->records.items[i];
		uint64_t time = real_time(record);

		if (time) {
			tree->first_time = PM_MIN(tree->first_time, time);
			tree->last_time = PM_MAX(tree->last_time, time);
		}
		if (record->type == PM_RECORD_SAMPLE)
			tree->samples.items[batch->contexts[i]->task_serial]++;
	}
	return NULL;
}

static uint64_t samples_of(const struct task_tree *tree, uint32_t serial)
{
	return serial < tree->samples.count ? tree->samples.items[serial] : 0;
}

/* Tasks that were running at the start can name each other as parents, if pids were reused. */
static void break_cycles(struct node *nodes, size_t count)
{
	for (uint32_t start = 1; start <= count; start++) {
		uint32_t at = start;

		for (; at && !nodes[at].mark; at = nodes[at].parent)
			nodes[at].mark = start;
		if (at && nodes[at].mark == start)
			nodes[at].parent = 0;
	}
}

static int compare_keys(const void *a, const void *b)
{
	return PM_COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* Lists each task among its parent's children, in order of tid and then of birth. */
static struct pm_error *link_nodes(struct task_tree *tree)
{
	const struct pm_system *system = tree->listing.run->system;
	size_t count = pm_system_life_count(system), listed = 0;
	PM_AUTO_FREE uint64_t *keys = calloc(count + 1, sizeof(*keys));
	struct node *nodes = tree->nodes = calloc(count + 1, sizeof(*nodes));
	bool is_sorted = true;

	PM_TRY_ALLOC(keys && nodes && count < UINT32_MAX);
	for (uint32_t serial = 1; serial <= count; serial++) {
		struct pm_life life = pm_system_life(system, serial);

		nodes[serial].parent = life.parent_serial;
		if (life.guest || !(life.announced || samples_of(tree, serial)))
			continue;
		keys[listed] = (uint64_t)((uint32_t)life.tid ^ PM_BIT(31)) << 32 | serial;
		is_sorted &= !listed || keys[listed - 1] < keys[listed];
		listed++;
	}
	break_cycles(nodes, count);
	if (!is_sorted)
		qsort(keys, listed, sizeof(*keys), compare_keys);
	while (listed--) {
		uint32_t serial = keys[listed];
		struct node *parent = &nodes[nodes[serial].parent];

		nodes[serial].next_sibling = parent->first_child;
		parent->first_child = serial;
	}
	return NULL;
}

struct row {
	uint32_t serial;
	size_t depth;
	struct pm_life life;
	uint64_t start, duration; /* of the part of the life that the recording covers */
};

static void measure(const struct task_tree *tree, struct row *row)
{
	uint64_t end = row->life.exited ? row->life.exit_time : tree->last_time;

	row->start = row->life.forked ? row->life.fork_time : PM_MIN(tree->first_time, end);
	row->duration = end > row->start ? end - row->start : 0;
}

static void put_seconds(struct pm_buffer *out, uint64_t ns, unsigned whole_width)
{
	pm_buffer_char(out, ' ');
	pm_buffer_decimal(out, ns / PM_NS_PER_SECOND, whole_width, ' ');
	pm_buffer_char(out, '.');
	pm_buffer_decimal(out, ns % PM_NS_PER_SECOND / 1000, 6, '0');
}

static void put_row_text(struct task_tree *tree, const struct row *row)
{
	const struct pm_life *life = &row->life;
	const int32_t ids[] = {life->pid, life->tid, life->ppid};
	struct pm_buffer *out = &tree->listing.text;

	pm_buffer_char(out, ' ');
	for (size_t i = 0; i < PM_COUNT_OF(ids); i++) {
		pm_buffer_char(out, ' ');
		pm_buffer_signed(out, ids[i], 8);
	}
	if (tree->times) {
		put_seconds(out, row->start, 8);
		put_seconds(out, row->duration, 5);
		pm_buffer_text(out, life->forked && life->exited ? "  " : "+ ");
		pm_buffer_decimal(out, samples_of(tree, row->serial), 9, ' ');
	}
	pm_buffer_text(out, " |");
	pm_buffer_fill(out, ' ', PM_MIN(row->depth, PM_TASK_INDENT_LIMIT));
	pm_buffer_escaped(out, life->comm);
	if (tree->times && life->executable) {
		pm_buffer_text(out, "  ");
		pm_buffer_escaped(out, pm_bytes_of(life->executable->path));
	}
	pm_buffer_char(out, '\n');
}

/* The object stays open for the maps. */
static void put_row_json(struct task_tree *tree, const struct row *row)
{
	const struct pm_life *life = &row->life;
	uint32_t parent = tree->nodes[row->serial].parent;
	struct pm_json *json = &tree->json;

	pm_json_break(json);
	pm_json_open(json, NULL, '{');
	pm_json_signed(json, "pid", life->pid);
	pm_json_signed(json, "tid", life->tid);
	pm_json_signed(json, "ppid", life->ppid);
	pm_json_bytes(json, "comm", life->comm);
	pm_json_unsigned(json, "depth", row->depth);
	if (parent)
		pm_json_unsigned(json, "parent", tree->nodes[parent].mark);
	else
		pm_json_null(json, "parent");
	pm_json_bool(json, "forked", life->forked);
	pm_json_bool(json, "exited", life->exited);
	if (tree->times) {
		pm_json_unsigned(json, "start_ns", row->start);
		pm_json_unsigned(json, "duration_ns", row->duration);
		pm_json_unsigned(json, "samples", samples_of(tree, row->serial));
		pm_json_text(json, "executable", life->executable ? life->executable->path : NULL);
	}
}

static void put_map(struct task_tree *tree, const struct pm_map *map, size_t depth)
{
	const struct pm_object *object = map->object;
	struct pm_bytes build_id = {object->build_id.bytes, object->build_id.size};
	const char access[] = {
		map->prot & PROT_READ ? 'r' : '-', map->prot & PROT_WRITE ? 'w' : '-',
		map->prot & PROT_EXEC ? 'x' : '-', map->flags & MAP_SHARED ? 's' : 'p', '\0'};
	struct pm_buffer *out = &tree->listing.text;
	struct pm_json *json = &tree->json;

	if (tree->listing.json) {
		pm_json_open(json, NULL, '{');
		pm_json_hex(json, "start", map->start);
		pm_json_hex(json, "end", map->end);
		pm_json_text(json, "access", access);
		pm_json_hex(json, "offset", map->pgoff);
		pm_json_unsigned(json, "inode", object->inode);
		pm_json_hex_bytes(json, "build_id", build_id);
		pm_json_text(json, "path", object->path);
		pm_json_close(json, "}");
		return;
	}
	pm_buffer_fill(out, ' ', MAP_INDENT + PM_MIN(depth, PM_TASK_INDENT_LIMIT));
	pm_buffer_hex(out, map->start, 0, ' ');
	pm_buffer_char(out, '-');
	pm_buffer_hex(out, map->end, 0, ' ');
	pm_buffer_char(out, ' ');
	pm_buffer_text(out, access);
	pm_buffer_char(out, ' ');
	pm_buffer_hex(out, map->pgoff, 8, '0');
	pm_buffer_char(out, ' ');
	if (object->inode || (tree->maps_have_inodes && object->kind != PM_OBJECT_VDSO))
		pm_buffer_decimal(out, object->inode, 0, ' ');
	else
		pm_buffer_hex_bytes(out, build_id);
	pm_buffer_char(out, ' ');
	pm_buffer_escaped(out, pm_bytes_of(object->path));
	pm_buffer_char(out, '\n');
}

static struct pm_error *put_task(struct task_tree *tree, uint32_t serial, size_t depth)
{
	struct pm_listing *listing = &tree->listing;
	struct row row = {serial, depth, .life = pm_system_life(listing->run->system, serial)};
	const struct pm_address_space *maps = tree->maps ? row.life.maps : NULL;
	uint8_t room[PM_TASK_DEFAULT_NAME_SIZE];

	if (!row.life.comm.data)
		row.life.comm = pm_task_default_name(row.life.tid, room);
	measure(tree, &row);
	(listing->json ? put_row_json : put_row_text)(tree, &row);
	if (listing->json && tree->maps)
		pm_json_open(&tree->json, "maps", '[');
	for (const struct pm_map *map = pm_address_space_next(maps, 0); map;
	     map = pm_address_space_next(maps, map->end)) {
		put_map(tree, map, depth);
		PM_TRY(pm_listing_flush_if_full(listing));
	}
	if (listing->json)
		pm_json_close(&tree->json, tree->maps ? "]}" : "}");
	return pm_listing_flush_if_full(listing);
}

/* Without recursion, since a chain can be as long as the list. */
static struct pm_error *put_tasks(struct task_tree *tree)
{
	struct node *nodes = tree->nodes;
	uint32_t row_number = 0;
	size_t depth = 0;

	for (uint32_t at = nodes[0].first_child; at;) {
		nodes[at].mark = row_number++;
		PM_TRY(put_task(tree, at, depth));
		if (nodes[at].first_child) {
			at = nodes[at].first_child;
			depth++;
			continue;
		}
		for (; depth && !nodes[at].next_sibling; depth--)
			at = nodes[at].parent;
		at = nodes[at].next_sibling;
	}
	return NULL;
}

static struct pm_error *end(struct pm_sink *sink)
{
	struct task_tree *tree = TREE_OF(sink);
	struct pm_listing *listing = &tree->listing;

	PM_TRY(link_nodes(tree));
	if (listing->json) {
		pm_json_open(&tree->json, NULL, '{');
		pm_json_open(&tree->json, "tasks", '[');
	} else {
		pm_buffer_printf(
			&listing->text, "#      pid      tid     ppid%s\n",
			tree->times ? "           start     duration    samples  comm  executable"
				    : "  comm");
	}
	PM_TRY(put_tasks(tree));
	if (listing->json)
		pm_json_close(&tree->json, "]}\n");
	return pm_listing_flush(listing);
}

static void destroy(struct pm_sink *sink)
{
	struct task_tree *tree = TREE_OF(sink);

	pm_buffer_free(&tree->listing.text);
	pm_vector_free(&tree->samples);
	free(tree->nodes);
	free(tree);
}

struct pm_error *pm_task_tree_plan(struct pm_plan *plan, struct pm_output *output,
				   const struct pm_task_tree_options *options)
{
	static const struct pm_sink_ops ops = {.begin = pm_listing_begin,
					       .add_event = add_event,
					       .observe = observe,
					       .end = end,
					       .destroy = destroy};
	unsigned needs = PM_NEED_TASK_HISTORY | (options->maps ? PM_NEED_MAPS : 0) |
			 (options->times ? PM_NEED_SAMPLES : 0);
	struct task_tree *tree = malloc(sizeof(*tree));

	PM_TRY_ALLOC(tree);
	*tree = (struct task_tree){
		.listing = {.sink = {.ops = &ops, .needs = needs},
			    .output = output,
			    .json = options->json},
		.maps = options->maps,
		.times = options->times,
		.first_time = UINT64_MAX,
		.json = {.out = &tree->listing.text},
	};
	return pm_plan_add_sink(plan, &tree->listing.sink);
}
