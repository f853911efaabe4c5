/* Each format counts as its tool does when that reads the recording itself. */
#include "sinks/profile/compiler_profile.h"

#include <elf.h>

#include "base/number.h"
#include "symbols/elf_symbols.h"

#define AUTOFDO_LONGEST_RANGE PM_MIB
#define AUTOFDO_LONGEST_REPEAT 0x1000
#define PROFGEN_PAGE_SIZE 0x1000
#define PROFGEN_OUTSIDE_ADDRESS 1

/* A line of a profile: a branch, a range or an address. */
struct line {
	uint64_t first, second;
	uint64_t count, mispredicted;
};

struct block {
	PM_VECTOR(struct line) lines;
};

struct text {
	const struct pm_branch_counts *counts;
	struct block branches, ranges;
	struct block addresses;		  /* AutoFDO's */
	struct block entered_ranges;	  /* BOLT's: those entered from another function */
	struct pm_symbol_table functions; /* BOLT's */
	struct pm_buffer out;		  /* its `failed` collects every failure */
};

static void free_text(struct text *self)
{
	pm_vector_free(&self->branches.lines);
	pm_vector_free(&self->ranges.lines);
	pm_vector_free(&self->addresses.lines);
	pm_vector_free(&self->entered_ranges.lines);
	pm_symbol_table_free(&self->functions);
	pm_buffer_free(&self->out);
}

static void add_line(struct text *self, struct block *block, uint64_t first, uint64_t second,
		     const struct pm_branch_count *counted)
{
	struct line line = {first, second, counted->count,
			    counted->run.marks & PM_MARK_MISPREDICTED ? counted->count : 0};

	self->out.failed |= !pm_vector_push(&block->lines, line);
}

static int compare_lines(const void *left, const void *right)
{
	const struct line *a = left, *b = right;

	return PM_COMPARE(a->first, b->first) ?: PM_COMPARE(a->second, b->second);
}

static void sort_and_sum(struct block *block)
{
	size_t kept = 0;

	pm_vector_sort(&block->lines, compare_lines);
	pm_vector_each(line, &block->lines) {
		if (kept && compare_lines(&block->lines.items[kept - 1], line) == 0) {
			block->lines.items[kept - 1].count += line->count;
			block->lines.items[kept - 1].mispredicted += line->mispredicted;
		} else {
			block->lines.items[kept++] = *line;
		}
	}
	block->lines.count = kept;
}

/* The number of lines, then "FIRST-SECOND:COUNT" with `joint` for the dash, or "FIRST:COUNT". */
static void put_counted_block(struct text *self, struct block *block, const char *joint)
{
	sort_and_sum(block);
	pm_buffer_printf(&self->out, "%zu\n", block->lines.count);
	pm_vector_each(line, &block->lines) {
		pm_buffer_hex(&self->out, line->first, 0, ' ');
		if (joint) {
			pm_buffer_text(&self->out, joint);
			pm_buffer_hex(&self->out, line->second, 0, ' ');
		}
		pm_buffer_char(&self->out, ':');
		pm_buffer_decimal(&self->out, line->count, 0, ' ');
		pm_buffer_char(&self->out, '\n');
	}
}

static bool has_range(const struct pm_branch_run *run)
{
	return run->end != PM_OUTSIDE && run->to <= run->end;
}

/* The link-time address of a place. False if it is outside the binary. */
static bool address_of(const struct text *self, uint32_t place, uint64_t *address)
{
	return place != PM_OUTSIDE && pm_elf_address_of(self->counts->elf, place, address);
}

/* Branch counts are made only for a file that has one. */
static const struct pm_segment *first_code_segment(const struct pm_elf *elf)
{
	const struct pm_segment *segment = elf->segments.items;

	while (!segment->is_executable)
		segment++;
	return segment;
}

static struct pm_error *check_branches(const struct pm_branch_counts *counts, const char *tool)
{
	if (counts->has_branches)
		return NULL;
	return pm_error_new(
		PM_ERROR_USAGE,
		"a profile for %s needs branch stacks in %s, and there are none; record "
		"with: perf record -b, or: perf record -e intel_pt//u",
		tool, counts->elf->path);
}

static void count_for_autofdo(struct text *self, const struct pm_branch_count *counted)
{
	const struct pm_branch_run *run = &counted->run;

	if (run->marks & PM_MARK_SAMPLE) {
		add_line(self, &self->addresses, run->to, 0, counted);
		return;
	}
	if (!(run->marks & PM_MARK_NEWEST)) {
		if (!has_range(run) || run->end - run->to > AUTOFDO_LONGEST_RANGE)
			return;
		if (run->marks & PM_MARK_REPEATS_NEWEST &&
		    run->from - run->to > AUTOFDO_LONGEST_REPEAT)
			return;
		add_line(self, &self->ranges, run->to, run->end, counted);
	}
	if (run->from != PM_OUTSIDE && run->to != PM_OUTSIDE)
		add_line(self, &self->branches, run->from, run->to, counted);
}

struct pm_error *pm_autofdo_write(const void *source, struct pm_output *output)
{
	const struct pm_branch_counts *counts = source;
	const struct pm_segment *code = first_code_segment(counts->elf);
	PM_AUTO(free_text) struct text self = {.counts = counts};

	if (!counts->has_branches)
		pm_warn(counts->monitor,
			"%s has only sampled addresses, for want of branch stacks, "
			"so read it with --use_lbr=false",
			output->name);
	if (code->address - counts->elf->segments.items[0].address != code->offset)
		pm_warn(counts->monitor,
			"%s is laid out as lld and mold do, so read %s with AutoFDO "
			"0.20 or later",
			counts->elf->path, output->name);
	pm_vector_each(counted, &counts->runs)
		count_for_autofdo(&self, counted);
	put_counted_block(&self, &self.ranges, "-");
	put_counted_block(&self, &self.addresses, NULL);
	put_counted_block(&self, &self.branches, "->");
	return pm_output_drain(output, &self.out);
}

/* To llvm-profgen, the stubs that call other files are outside. */
static bool profgen_address(const struct text *self, uint32_t place, uint64_t *address)
{
	return address_of(self, place, address) && !pm_elf_is_in_plt(self->counts->elf, *address);
}

struct pm_error *pm_profgen_write(const void *source, struct pm_output *output)
{
	const struct pm_branch_counts *counts = source;
	uint64_t base =
		first_code_segment(counts->elf)->address / PROFGEN_PAGE_SIZE * PROFGEN_PAGE_SIZE;
	PM_AUTO(free_text) struct text self = {.counts = counts};

	PM_TRY(check_branches(counts, "llvm-profgen"));
	pm_vector_each(counted, &counts->runs) {
		uint64_t from, to, end;

		if (counted->run.marks & PM_MARK_SAMPLE ||
		    !profgen_address(&self, counted->run.to, &to))
			continue;
		/* A call from outside still counts as an entry to its function. */
		if (!profgen_address(&self, counted->run.from, &from))
			from = PROFGEN_OUTSIDE_ADDRESS;
		add_line(&self, &self.branches, from - base, to - base, counted);
		if (has_range(&counted->run) && profgen_address(&self, counted->run.end, &end))
			add_line(&self, &self.ranges, to - base, end - base, counted);
	}
	put_counted_block(&self, &self.ranges, "-");
	put_counted_block(&self, &self.branches, "->");
	return pm_output_drain(output, &self.out);
}

/* 0 stands for outside, as it does in BOLT. */
static uint64_t bolt_address(const struct text *self, uint32_t place)
{
	const struct pm_elf *elf = self->counts->elf;
	uint64_t address;

	if (!address_of(self, place, &address))
		return 0;
	return elf->type == ET_DYN ? address - elf->segments.items[0].address : address;
}

static bool same_function(const struct text *self, uint32_t place, uint32_t other)
{
	uint64_t address, other_address;

	if (!address_of(self, place, &address) || !address_of(self, other, &other_address))
		return false;
	const struct pm_range *function = pm_symbol_table_find(&self->functions, address);
	return function && other_address >= function->start && other_address < function->end;
}

static void put_bolt_address(struct pm_buffer *out, uint64_t address)
{
	pm_buffer_text(out, address ? " " : " X:");
	pm_buffer_hex(out, address, 0, ' ');
}

static void put_bolt_block(struct text *self, struct block *block, char kind)
{
	sort_and_sum(block);
	pm_vector_each(line, &block->lines) {
		pm_buffer_char(&self->out, kind);
		put_bolt_address(&self->out, line->first);
		put_bolt_address(&self->out, line->second);
		pm_buffer_char(&self->out, ' ');
		pm_buffer_decimal(&self->out, line->count, 0, ' ');
		if (kind == 'B') {
			pm_buffer_char(&self->out, ' ');
			pm_buffer_decimal(&self->out, line->mispredicted, 0, ' ');
		}
		pm_buffer_char(&self->out, '\n');
	}
}

struct pm_error *pm_bolt_write(const void *source, struct pm_output *output)
{
	const struct pm_branch_counts *counts = source;
	PM_AUTO(free_text) struct text self = {.counts = counts};

	PM_TRY(check_branches(counts, "BOLT"));
	PM_TRY_ALLOC(pm_elf_add_symbols(counts->elf, ".symtab", &self.functions) &&
		     pm_symbol_table_finish(&self.functions));
	pm_vector_each(counted, &counts->runs) {
		const struct pm_branch_run *run = &counted->run;
		uint64_t to = bolt_address(&self, run->to), end = bolt_address(&self, run->end);

		if (run->marks & PM_MARK_SAMPLE)
			continue;
		add_line(&self, &self.branches, bolt_address(&self, run->from), to, counted);
		if (has_range(run) && to && end)
			add_line(&self,
				 same_function(&self, run->to, run->from) ? &self.ranges
									  : &self.entered_ranges,
				 to, end, counted);
	}
	put_bolt_block(&self, &self.branches, 'B');
	put_bolt_block(&self, &self.ranges, 'F');
	put_bolt_block(&self, &self.entered_ranges, 'f');
	return pm_output_drain(output, &self.out);
}
