/* Addresses with their symbols, binaries and source lines. The text of each place is made once. */
#include "sinks/script/printer.h"

/* A cached text's style is its PM_SHOW_PLACE_FIELDS and some of these. */
enum {
	STYLE_STACK = PM_SHOW_PLACE_FIELDS + 1, /* whole lines, each with room for the address */
	STYLE_BIASED = STYLE_STACK << 1,
	STYLE_SELECTION = STYLE_STACK << 2, /* no text: the number says whether it is selected */
};

static bool is_file(const struct pm_binary *binary)
{
	return binary && (binary->kind == PM_OBJECT_FILE || binary->kind == PM_OBJECT_VDSO);
}

static void render_symbol(struct pm_buffer *out, const char *name, uint64_t offset, unsigned style)
{
	pm_buffer_char(out, ' ');
	pm_buffer_escaped(out, pm_bytes_of(name ? name : "[unknown]"));
	if (name && style & PM_SHOW_SYMOFF) {
		pm_buffer_text(out, "+0x");
		pm_buffer_hex(out, offset, 0, ' ');
	}
}

static void render_binary(struct pm_buffer *out, const struct pm_binary *binary, uint64_t offset,
			  unsigned style)
{
	pm_buffer_text(out, " (");
	pm_buffer_escaped(out, pm_bytes_of(binary ? binary->path : "[unknown]"));
	if (style & PM_SHOW_DSOFF && is_file(binary)) {
		pm_buffer_text(out, "+0x");
		pm_buffer_hex(out, offset, 0, ' ');
	}
	pm_buffer_char(out, ')');
}

/* What objdump and addr2line call an offset, if the file is at hand. */
static uint64_t link_address(const struct pm_binary *binary, uint64_t offset)
{
	const struct pm_elf *elf = is_file(binary) ? pm_binary_elf(binary) : NULL;
	uint64_t address;

	return elf && pm_elf_address_of(elf, offset, &address) ? address : offset;
}

static void render_source_line(struct pm_buffer *out, const struct pm_source_frame *source,
			       const struct pm_binary *binary, uint64_t offset, bool full_path)
{
	pm_buffer_text(out, "\n  ");
	if (source && source->file) {
		const char *slash = full_path ? NULL : strrchr(source->file, '/');

		pm_buffer_escaped(out, pm_bytes_of(slash ? slash + 1 : source->file));
		pm_print_number(out, ":", source->line);
	} else {
		pm_buffer_escaped(out, pm_bytes_of(binary->short_name));
		pm_buffer_char(out, '[');
		pm_buffer_hex(out, link_address(binary, offset), 0, ' ');
		pm_buffer_char(out, ']');
	}
}

/* A site, with as much about it as its style needs. */
struct place {
	const struct pm_site *site;
	const struct pm_location *location;
	const struct pm_source *source;
	unsigned style;
};

static bool look_up(struct pm_printer *printer, struct place *place)
{
	bool wants_inlines = place->style & STYLE_STACK &&
			     !pm_symbols_options(printer->script->text.symbols)->no_inline;

	if (!wants_inlines && !(place->style & (PM_SHOW_SYM | PM_SHOW_SRCLINE)))
		return true;
	place->location = pm_site_locate(place->site);
	if (!place->location)
		return false;
	if (place->style & PM_SHOW_SRCLINE)
		return (place->source = pm_location_source(place->location));
	return !wants_inlines || (place->source = pm_location_inlines(place->location));
}

static void render_frame(struct pm_printer *printer, const struct place *place, size_t depth,
			 bool is_inlined)
{
	struct pm_buffer *out = &printer->worker->scratch;
	const struct pm_source_frame *source =
		place->source && place->source->count ? &place->source->frames[depth] : NULL;
	const struct pm_binary *binary = place->site->binary;
	unsigned style = place->style;
	unsigned bias = !!(style & STYLE_BIASED);

	if (style & PM_SHOW_SYM && place->location)
		render_symbol(out, is_inlined && source ? source->function : place->location->name,
			      place->location->offset - bias, style);
	if (style & PM_SHOW_DSO && !is_inlined)
		render_binary(out, binary, place->site->offset - bias, style);
	if (style & PM_SHOW_SRCLINE && binary)
		render_source_line(out, source, binary, place->site->offset - bias,
				   printer->script->options->full_source_path);
	if (is_inlined)
		pm_buffer_text(out, " (inlined)");
}

/* The text's number is the count of its frames. */
static const struct pm_site_text *render(struct pm_printer *printer, const struct pm_site *site,
					 unsigned style)
{
	struct pm_buffer *out = &printer->worker->scratch;
	struct place place = {.site = site, .style = style};
	bool is_stack = style & STYLE_STACK;

	if (!look_up(printer, &place))
		return NULL;
	size_t count = is_stack && place.source ? PM_MAX(place.source->count, 1) : 1;
	out->size = 0;
	for (size_t depth = 0; depth < count; depth++) {
		if (is_stack) {
			pm_buffer_char(out, '\t');
			pm_buffer_fill(out, ' ', PM_ADDRESS_WIDTH);
		}
		render_frame(printer, &place, depth, depth + 1 < count);
		if (is_stack)
			pm_buffer_char(out, '\n');
	}
	return pm_site_cache_add(&printer->worker->cache, site, style, out, count);
}

/* Appends the site's text, and returns it. NULL means no memory. */
PM_INLINE const struct pm_site_text *print_text(struct pm_printer *printer,
						const struct pm_site *site, unsigned style)
{
	const struct pm_site_text *text = pm_site_cache_find(&printer->worker->cache, site, style);

	if (PM_UNLIKELY(!text))
		text = render(printer, site, style);
	uint8_t *at = text ? pm_buffer_reserve(printer->out, text->size + PM_BLOCK_SIZE) : NULL;
	if (PM_UNLIKELY(!at)) {
		printer->out->failed = true;
		return NULL;
	}
	pm_buffer_advance(printer->out, pm_site_text_put(at, text));
	return text;
}

void pm_print_place(struct pm_printer *printer, const struct pm_frame *frame, uint64_t fields)
{
	print_text(printer, &frame->site, fields & PM_SHOW_PLACE_FIELDS);
}

struct pm_error *pm_print_stack(struct pm_printer *printer, const struct pm_sample *sample)
{
	unsigned style = (printer->style->fields & PM_SHOW_PLACE_FIELDS) | STYLE_STACK;
	struct pm_buffer *out = printer->out;
	struct pm_stack stack;

	PM_TRY(pm_resolver_stack(printer->worker->resolver, sample, printer->context, &stack));
	pm_buffer_char(out, '\n');
	for (size_t i = 0; pm_site_cache_is_large(&printer->worker->cache) && i < stack.count; i++)
		pm_site_cache_prefetch(&printer->worker->cache, &stack.frames[i].site,
				       style | pm_frame_shown_bias(&stack.frames[i]) *
						       STYLE_BIASED);
	for (size_t i = 0; i < stack.count && !stack.is_ip_only; i++) {
		const struct pm_frame *frame = &stack.frames[i];
		unsigned bias = pm_frame_shown_bias(frame);
		const struct pm_site_text *text =
			print_text(printer, &frame->site, style | bias * STYLE_BIASED);
		uint8_t column[2 * PM_ADDRESS_WIDTH];

		PM_TRY_ALLOC(text);
		pm_put_address_column(column, frame->address - bias);
		/* Names are escaped, so each tab starts a frame. */
		uint8_t *end = out->data + out->size;
		uint8_t *at = mempcpy(end - text->size + 1, column, PM_ADDRESS_WIDTH);
		for (size_t left = text->number - 1; left; left--)
			at = mempcpy((uint8_t *)memchr(at, '\t', end - at) + 1, column,
				     PM_ADDRESS_WIDTH);
	}
	return NULL;
}

static uint64_t offset_of(const struct pm_frame *frame)
{
	if (is_file(frame->site.binary))
		return frame->site.offset;
	return frame->map && frame->map->object->kind != PM_OBJECT_JIT
		       ? frame->address - frame->map->start
		       : frame->address;
}

static struct pm_error *print_branch_end(struct pm_printer *printer, uint64_t address,
					 uint64_t time)
{
	uint64_t fields = printer->style->fields;
	uint64_t shown = fields & (PM_SHOW_DSO | PM_SHOW_DSOFF);
	struct pm_buffer *out = printer->out;
	struct pm_frame frame;

	PM_TRY(pm_resolver_frame(printer->worker->resolver, printer->context, PM_CPUMODE_UNKNOWN,
				 address, time, &frame));
	if (fields & PM_SHOW_BRSTACK || !(fields & PM_SHOW_BRSTACKSYM)) {
		pm_buffer_text(out, "0x");
		pm_buffer_hex(out, fields & PM_SHOW_BRSTACK ? address : offset_of(&frame), 0, ' ');
		pm_print_place(printer, &frame, shown);
		return NULL;
	}
	const struct pm_site_text *text =
		print_text(printer, &frame.site, shown | PM_SHOW_SYM | PM_SHOW_SYMOFF);
	PM_TRY_ALLOC(text);
	/* Here no blank comes before the symbol. */
	uint8_t *start = out->data + out->size-- - text->size;
	memmove(start, start + 1, text->size - 1);
	return NULL;
}

static const char *branch_type_name(struct pm_branch branch)
{
	static const char *const types[16] = {"",	  "COND", "UNCOND",  "IND",    "CALL",
					      "IND_CALL", "RET",  "SYSCALL", "SYSRET", "COND_CALL",
					      "COND_RET", "ERET", "IRQ",     "SERROR", "NO_TX"};
	static const char *const new_types[16] = {"FAULT_ALGN", "FAULT_DATA", "FAULT_INST",
						  "ARCH_1",	"ARCH_2",     "ARCH_3",
						  "ARCH_4",	"ARCH_5"};
	const char *name = types[pm_branch_field(branch, PM_BRANCH_TYPE)];

	name = name ? name : new_types[pm_branch_field(branch, PM_BRANCH_NEW_TYPE)];
	return name ? name : "";
}

/* More than the flags of a branch need. */
#define BRANCH_FLAGS_SIZE 80
#define BRANCH_NOT_TAKEN 33, 1

PM_INLINE uint8_t *put_branch_flags(uint8_t *at, struct pm_branch branch)
{
	static const char *const speculation[] = {"-", "SPEC_WRONG_PATH", "NON_SPEC_CORRECT_PATH",
						  "SPEC_CORRECT_PATH"};
	bool not_taken = pm_branch_field(branch, BRANCH_NOT_TAKEN);

	*at++ = '/';
	*at++ = pm_branch_field(branch, PM_BRANCH_PREDICTED)		       ? 'P'
		: pm_branch_field(branch, PM_BRANCH_MISPREDICTED) || not_taken ? 'M'
									       : '-';
	if (not_taken)
		*at++ = 'N';
	at = mempcpy(at, pm_branch_field(branch, PM_BRANCH_IN_TRANSACTION) ? "/X" : "/-", 2);
	at = mempcpy(at, pm_branch_field(branch, PM_BRANCH_ABORT) ? "/A/" : "/-/", 3);
	at = pm_put_decimal(at, pm_branch_field(branch, PM_BRANCH_CYCLES), 0, ' ');
	if (!pm_branch_field(branch, PM_BRANCH_TYPE) &&
	    !pm_branch_field(branch, PM_BRANCH_SPECULATION))
		return mempcpy(at, "//- ", 4);
	*at++ = '/';
	at = (uint8_t *)stpcpy((char *)at, branch_type_name(branch));
	*at++ = '/';
	at = (uint8_t *)stpcpy((char *)at,
			       speculation[pm_branch_field(branch, PM_BRANCH_SPECULATION)]);
	*at++ = ' ';
	return at;
}

struct pm_error *pm_print_branches(struct pm_printer *printer, const struct pm_sample *sample)
{
	uint64_t fields = printer->style->fields;
	bool is_bare = (fields & (PM_SHOW_BRSTACK | PM_SHOW_DSO)) == PM_SHOW_BRSTACK;
	struct pm_buffer *out = printer->out;

	for (size_t i = 0; i < pm_branch_count(sample); i++) {
		struct pm_branch branch = pm_branch_at(sample, i);

		if (!is_bare) {
			if (fields & PM_SHOW_BRSTACK || !(fields & PM_SHOW_BRSTACKSYM))
				pm_buffer_char(out, ' ');
			PM_TRY(print_branch_end(printer, branch.from, sample->origin.time));
			pm_buffer_char(out, '/');
			PM_TRY(print_branch_end(printer, branch.to, sample->origin.time));
		}
		uint8_t *at = pm_buffer_reserve(out, 2 * PM_NUMBER_MAX + BRANCH_FLAGS_SIZE);
		PM_TRY_ALLOC(at);
		if (is_bare) {
			at = pm_put_address(mempcpy(at, " 0x", 3), branch.from);
			at = pm_put_address(mempcpy(at, "/0x", 3), branch.to);
		}
		pm_buffer_advance(out, put_branch_flags(at, branch));
	}
	return NULL;
}

static bool is_listed(const struct pm_interner *names, const char *name)
{
	return name && pm_interner_find(names, pm_bytes_of(name));
}

static const struct pm_site_text *decide_selection(struct pm_printer *printer,
						   const struct pm_site *site)
{
	const struct pm_script_options *options = printer->script->options;
	const struct pm_binary *binary = site->binary;
	bool selected = !options->binaries.atoms.count ||
			(binary && (is_listed(&options->binaries, binary->short_name) ||
				    is_listed(&options->binaries, binary->path)));

	if (selected && options->symbols.atoms.count) {
		const struct pm_location *location = pm_site_locate(site);

		if (!location)
			return NULL;
		selected = is_listed(&options->symbols, location->name) ||
			   is_listed(&options->symbols, location->linkage_name);
	}
	return pm_site_cache_add(&printer->worker->cache, site, STYLE_SELECTION,
				 &(struct pm_buffer){0}, selected);
}

struct pm_error *pm_place_is_selected(struct pm_printer *printer, bool *selected)
{
	struct pm_sample sample;
	struct pm_frame frame;

	PM_TRY(pm_sample_decode(printer->record, &sample));
	PM_TRY(pm_resolver_frame(printer->worker->resolver, printer->context,
				 pm_record_cpumode(printer->record), sample.ip, sample.origin.time,
				 &frame));
	const struct pm_site_text *decision =
		pm_site_cache_find(&printer->worker->cache, &frame.site, STYLE_SELECTION);
	PM_TRY_ALLOC(decision || (decision = decide_selection(printer, &frame.site)));
	*selected = decision->number;
	return NULL;
}
