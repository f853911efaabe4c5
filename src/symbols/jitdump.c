#include "symbols/jitdump.h"

#include "base/cursor.h"

#define MAGIC 0x4a695444
#define FILE_HEADER_SIZE 40
#define RECORD_HEADER_SIZE 16
#define LOAD_FIELDS_SIZE 40
#define FLAG_CPU_TICKS 1

enum {
	CODE_LOAD,
	CODE_MOVE,
	CODE_DEBUG_INFO
};

struct parser {
	struct pm_jitdump *dump;
	struct pm_table code_by_id;
	/* Lines come before the code that they are for. */
	uint64_t lines_address;
	size_t first_line;
};

static const char *read_string(struct parser *parser, struct pm_cursor *body)
{
	struct pm_atom *atom = pm_intern(&parser->dump->strings, pm_cursor_string(body));

	return atom ? atom->text : NULL;
}

static bool add_code(struct parser *parser, uint64_t id, uint64_t address, struct pm_jit_code code)
{
	struct pm_jitdump *dump = parser->dump;
	union pm_table_value *index = pm_table_add(&parser->code_by_id, id);

	if (!index || !pm_vector_push(&dump->codes, code))
		return false;
	index->number = dump->codes.count - 1;
	return pm_ranges_add(&dump->ranges, address, address + code.size, index->number);
}

static bool read_load(struct parser *parser, struct pm_cursor *body, uint64_t time)
{
	pm_cursor_bytes(body, 16); /* the pid, the tid and the address of the mapping */

	uint64_t address = pm_cursor_u64(body);
	uint64_t size = pm_cursor_u64(body);
	uint64_t id = pm_cursor_u64(body);
	struct pm_jit_code code = {read_string(parser, body), time, .size = size};

	if (body->overrun || size > UINT32_MAX)
		return true;
	if (address == parser->lines_address) {
		code.first_line = parser->first_line;
		code.line_count = parser->dump->lines.count - parser->first_line;
		parser->first_line = parser->dump->lines.count;
	}
	return code.name && add_code(parser, id, address, code);
}

static bool read_move(struct parser *parser, struct pm_cursor *body, uint64_t time)
{
	pm_cursor_bytes(body, 24); /* as in a load, and the old address */

	uint64_t address = pm_cursor_u64(body);

	pm_cursor_u64(body); /* the size, which stays */

	uint64_t id = pm_cursor_u64(body);
	const union pm_table_value *index = pm_table_find(&parser->code_by_id, id);

	if (body->overrun || !index)
		return true;

	struct pm_jit_code code = parser->dump->codes.items[index->number];

	code.time = time;
	return add_code(parser, id, address, code);
}

static bool read_lines(struct parser *parser, struct pm_cursor *body)
{
	const char *file = "";

	parser->lines_address = pm_cursor_u64(body);
	parser->first_line = parser->dump->lines.count;
	for (uint64_t count = pm_cursor_u64(body); count; count--) {
		struct pm_jit_line line = {.offset = pm_cursor_u64(body) - parser->lines_address};

		line.line = pm_cursor_u32(body);
		pm_cursor_u32(body); /* the column */
		line.file = read_string(parser, body);
		if (body->overrun)
			break;
		if (!line.file)
			return false;
		if (strcmp(line.file, "\xff") == 0) /* "the same again" */
			line.file = file;
		file = line.file;
		if (!pm_vector_push(&parser->dump->lines, line))
			return false;
	}
	return true;
}

/* Gives the file's records, or nothing if it is no jitdump file. */
static struct pm_cursor open_records(struct pm_bytes bytes, uint64_t *flags)
{
	struct pm_cursor file = pm_cursor_over(bytes, false);
	uint32_t magic = pm_cursor_u32(&file);

	file.swap = magic != MAGIC;
	pm_cursor_u32(&file); /* the version */

	uint64_t header_size = pm_cursor_u32(&file);

	pm_cursor_bytes(&file, 20); /* the machine, padding, the pid and the time */
	*flags = pm_cursor_u64(&file);
	pm_cursor_bytes(&file, header_size - FILE_HEADER_SIZE);
	if (magic != MAGIC && magic != __builtin_bswap32(MAGIC))
		pm_cursor_rest(&file);
	return file;
}

struct record {
	uint32_t type;
	uint64_t time;
	struct pm_cursor body;
	bool is_whole; /* the last one is not, while the compiler writes it */
};

static struct record next_record(struct pm_cursor *file)
{
	struct record record = {.type = pm_cursor_u32(file)};
	uint64_t size = (uint64_t)pm_cursor_u32(file) - RECORD_HEADER_SIZE;

	record.time = pm_cursor_u64(file);
	record.is_whole = !file->overrun && size <= pm_cursor_left(file);
	record.body = pm_cursor_over(pm_cursor_bytes(file, PM_MIN(size, pm_cursor_left(file))),
				     file->swap);
	return record;
}

static bool read_records(struct parser *parser, struct pm_cursor *file)
{
	for (struct record record; (record = next_record(file)).is_whole;)
		if ((record.type == CODE_LOAD && !read_load(parser, &record.body, record.time)) ||
		    (record.type == CODE_MOVE && !read_move(parser, &record.body, record.time)) ||
		    (record.type == CODE_DEBUG_INFO && !read_lines(parser, &record.body)))
			return false;
	return true;
}

void pm_jitdump_wipe_code(struct pm_bytes bytes)
{
	for (struct pm_cursor file = open_records(bytes, &(uint64_t){0}); pm_cursor_left(&file);) {
		struct record record = next_record(&file);

		pm_cursor_bytes(&record.body, LOAD_FIELDS_SIZE);
		pm_cursor_string(&record.body); /* the name, which the code follows */
		if (record.type == CODE_LOAD && pm_cursor_left(&record.body))
			memset((uint8_t *)record.body.at, 0, pm_cursor_left(&record.body));
	}
}

bool pm_jitdump_parse(struct pm_bytes bytes, struct pm_jitdump *dump)
{
	uint64_t flags;
	struct pm_cursor file = open_records(bytes, &flags);
	struct parser parser = {.dump = dump};
	bool is_done = read_records(&parser, &file) && pm_ranges_finish(&dump->ranges);

	dump->has_monotonic_times = !(flags & FLAG_CPU_TICKS);
	pm_table_free(&parser.code_by_id);
	return is_done;
}

struct search {
	const struct pm_jit_code *codes;
	uint64_t time;
	const struct pm_range *newest;
};

static void consider(void *context, const struct pm_range *range)
{
	struct search *search = context;

	if (search->codes[range->item].time <= search->time &&
	    (!search->newest || range->item > search->newest->item))
		search->newest = range;
}

const struct pm_range *pm_jitdump_find(const struct pm_jitdump *dump, uint64_t address,
				       uint64_t time)
{
	struct search search = {.codes = dump->codes.items, .time = time};

	pm_ranges_visit(&dump->ranges, address, consider, &search);
	return search.newest;
}

const struct pm_jit_line *pm_jitdump_line(const struct pm_jitdump *dump,
					  const struct pm_jit_code *code, uint32_t offset)
{
	const struct pm_jit_line *best = NULL;

	for (size_t i = 0; i < code->line_count; i++) {
		const struct pm_jit_line *line = &dump->lines.items[code->first_line + i];

		if (line->offset <= offset && (!best || line->offset >= best->offset))
			best = line;
	}
	return best;
}

void pm_jitdump_free(struct pm_jitdump *dump)
{
	pm_vector_free(&dump->codes);
	pm_vector_free(&dump->lines);
	pm_ranges_free(&dump->ranges);
	pm_interner_free(&dump->strings);
}
