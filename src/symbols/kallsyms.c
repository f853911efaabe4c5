#include "symbols/kallsyms.h"

#include "base/user_text.h"
#include "symbols/text_fields.h"

#define PAGE_SIZE UINT64_C(4096)
#define MODULE_NAME_LIMIT 64
#define SHORT_LINE 40 /* most are longer */

struct entry {
	uint64_t address;
	char type; /* as nm prints it, in lower case */
	struct pm_bytes name, module;
};

/* ADDRESS TYPE NAME [MODULE] */
PM_INLINE bool parse_line(struct pm_bytes text, struct entry *entry)
{
	struct pm_cursor line = pm_cursor_over(text, false);

	if (!pm_text_hex(&line, &entry->address))
		return false;
	pm_text_skip_blanks(&line);
	entry->type = pm_cursor_u8(&line) | 0x20;
	if (!pm_is_blank(pm_cursor_u8(&line)))
		return false;
	entry->name = pm_text_rest(&line);
	entry->module = (struct pm_bytes){0};

	const uint8_t *start = entry->name.data, *end = start + entry->name.size;
	const uint8_t *bracket =
		end > start && end[-1] == ']' ? memchr(start, '[', end - start) : NULL;

	if (bracket) {
		line = (struct pm_cursor){.at = start, .end = bracket};
		entry->name = pm_text_rest(&line);
		entry->module = (struct pm_bytes){bracket, end - bracket};
	}
	return entry->name.size;
}

static bool is_wanted(const struct entry *entry)
{
	return entry->address && entry->name.data[0] != '$' &&
	       (entry->type == 't' || entry->type == 'w' || entry->type == 'd' ||
		entry->type == 'b');
}

static bool note_module(struct pm_kallsyms *kallsyms, const struct entry *entry)
{
	struct pm_atom *module = pm_intern(&kallsyms->modules, entry->module);

	if (module && (!module->value.number || entry->address < module->value.number))
		module->value.number = entry->address;
	return module;
}

bool pm_kallsyms_parse(struct pm_kallsyms *kallsyms)
{
	/* Nothing says where the last symbol before a gap ends. No function is this long. */
	const uint64_t size_limit = 256 * PM_KIB;
	struct entry entry;

	/* Each name is ended in place, the last one too. */
	if (!pm_buffer_reserve(&kallsyms->text, 1) || kallsyms->text.failed ||
	    !pm_symbol_table_reserve(&kallsyms->table, kallsyms->text.size / SHORT_LINE))
		return false;
	for (struct pm_cursor lines = pm_user_text_lines(pm_buffer_view(&kallsyms->text));
	     pm_cursor_left(&lines);) {
		if (!parse_line(pm_user_text_line(&lines), &entry) || !is_wanted(&entry))
			continue;

		char *name = (char *)entry.name.data;
		uint64_t end = entry.address + PM_MIN(size_limit, UINT64_MAX - entry.address);

		if (entry.module.size && entry.type == 't' && !note_module(kallsyms, &entry))
			return false;
		name[entry.name.size] = '\0';
		if (!pm_symbol_table_add(&kallsyms->table, entry.address, end,
					 (struct pm_symbol){name, .is_unsized = true}))
			return false;
	}
	return pm_symbol_table_finish(&kallsyms->table);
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
	pm_buffer_free(&kallsyms->text);
	pm_symbol_table_free(&kallsyms->table);
	pm_interner_free(&kallsyms->modules);
}
