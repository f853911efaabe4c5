#include "symbols/kallsyms.h"

#include "base/user_text.h"
#include "symbols/address_sort.h"
#include "symbols/text_fields.h"

#define PAGE_SIZE UINT64_C(4096)
#define MODULE_NAME_LIMIT 64
#define SHORT_LINE 40 /* most are longer */

/* Nothing says where the last symbol before a gap ends. No function is this long. */
#define SYMBOL_SIZE_LIMIT (256 * PM_KIB)

struct pm_kallsyms_entry {
	uint64_t address;
	uint32_t name_start, name_size; /* in the text */
};

struct line {
	uint64_t address;
	char type; /* as nm prints it, in lower case */
	struct pm_bytes name, module;
};

/* ADDRESS TYPE NAME [MODULE] */
PM_INLINE bool parse_line(struct pm_bytes text, struct line *line)
{
	struct pm_cursor words = pm_cursor_over(text, false);

	if (!pm_text_hex(&words, &line->address))
		return false;
	pm_text_skip_blanks(&words);
	line->type = pm_cursor_u8(&words) | 0x20;
	if (!pm_is_blank(pm_cursor_u8(&words)))
		return false;
	line->name = pm_text_rest(&words);
	line->module = (struct pm_bytes){0};

	const uint8_t *start = line->name.data, *end = start + line->name.size;
	const uint8_t *bracket =
		end > start && end[-1] == ']' ? memchr(start, '[', end - start) : NULL;

	if (bracket) {
		words = (struct pm_cursor){.at = start, .end = bracket};
		line->name = pm_text_rest(&words);
		line->module = (struct pm_bytes){bracket, end - bracket};
	}
	return line->name.size;
}

static bool is_wanted(const struct line *line)
{
	return line->address && line->name.data[0] != '$' &&
	       (line->type == 't' || line->type == 'w' || line->type == 'd' || line->type == 'b');
}

static bool note_module(struct pm_kallsyms *kallsyms, const struct line *line)
{
	struct pm_atom *module = pm_intern(&kallsyms->modules, line->module);

	if (module && (!module->value.number || line->address < module->value.number))
		module->value.number = line->address;
	return module;
}

bool pm_kallsyms_parse(struct pm_kallsyms *kallsyms, struct pm_bytes text)
{
	/* Without a CR, the search for each line's end is twice as fast. */
	bool has_return = text.size && memchr(text.data, '\r', text.size);
	struct line line;

	kallsyms->text = text;
	if (!pm_vector_reserve(&kallsyms->entries, text.size / SHORT_LINE))
		return false;
	for (struct pm_cursor lines = pm_user_text_lines(text); pm_cursor_left(&lines);) {
		if (!parse_line(has_return ? pm_user_text_line(&lines) : pm_cursor_line(&lines),
				&line) ||
		    !is_wanted(&line))
			continue;

		struct pm_kallsyms_entry entry = {line.address, line.name.data - text.data,
						  line.name.size};

		if ((line.module.size && line.type == 't' && !note_module(kallsyms, &line)) ||
		    !pm_vector_push(&kallsyms->entries, entry))
			return false;
	}
	return pm_sort_by_address(kallsyms->entries.items, kallsyms->entries.count,
				  sizeof(struct pm_kallsyms_entry));
}

static struct pm_bytes name_of(const struct pm_kallsyms *kallsyms,
			       const struct pm_kallsyms_entry *entry)
{
	return (struct pm_bytes){kallsyms->text.data + entry->name_start, entry->name_size};
}

struct pm_kernel_symbol pm_kallsyms_find(const struct pm_kallsyms *kallsyms, uint64_t address)
{
	const struct pm_kallsyms_entry *entry = kallsyms->entries.items;

	if (!kallsyms->entries.count || address < entry->address)
		return (struct pm_kernel_symbol){0};
	for (size_t count = kallsyms->entries.count; count > 1; count -= count / 2)
		entry += entry[count / 2].address <= address ? count / 2 : 0;

	uint64_t next = entry == pm_vector_last(&kallsyms->entries) ? UINT64_MAX : entry[1].address;
	uint64_t end = entry->address + PM_MIN(next - entry->address, SYMBOL_SIZE_LIMIT);

	return address < end
		       ? (struct pm_kernel_symbol){name_of(kallsyms, entry), entry->address, end}
		       : (struct pm_kernel_symbol){0};
}

bool pm_kallsyms_address_of(const struct pm_kallsyms *kallsyms, const char *name, uint64_t *address)
{
	struct pm_bytes wanted = pm_bytes_of(name);

	pm_vector_each(entry, &kallsyms->entries) {
		if (pm_bytes_equal(name_of(kallsyms, entry), wanted)) {
			*address = entry->address;
			return true;
		}
	}
	return false;
}

bool pm_kallsyms_has_module(const struct pm_kallsyms *kallsyms, const char *name, uint64_t start)
{
	uint8_t spelling[MODULE_NAME_LIMIT];
	size_t size = strnlen(name, sizeof(spelling));

	/* A module's file name may have a dash where the kernel has an underscore. */
	for (size_t i = 0; i < size; i++)
		spelling[i] = name[i] == '-' ? '_' : name[i];

	const struct pm_atom *module =
		pm_interner_find(&kallsyms->modules, (struct pm_bytes){spelling, size});

	return module && module->value.number - start < PAGE_SIZE;
}

void pm_kallsyms_free(struct pm_kallsyms *kallsyms)
{
	pm_vector_free(&kallsyms->entries);
	pm_interner_free(&kallsyms->modules);
}
