/*
 * .debug_aranges lists what most units cover, and is read many times faster than their own entries.
 * Some compilers leave it out, so the units for which it has no range are asked themselves.
 */
#include "symbols/unit_index.h"

#include <dwarf.h>

#include "base/cursor.h"

#define LIST_VERSION 2
#define LIST_HEADER_SIZE 12 /* of the 32-bit form; units with the other are asked */

/* Code that the linker dropped is left at address 0 or 1. */
static bool add_range(struct pm_ranges *ranges, uint64_t start, uint64_t end, size_t item)
{
	return start <= 1 || start >= end || pm_ranges_add(ranges, start, end, item);
}

bool pm_ranges_add_entry(struct pm_ranges *ranges, Dwarf_Die *entry, size_t item)
{
	Dwarf_Addr base, start, end;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(entry, at, &base, &start, &end)) > 0;)
		if (!add_range(ranges, start, end, item))
			return false;
	return true;
}

struct listed_unit {
	uint64_t offset; /* UINT64_MAX after the last list */
	size_t address_size;
	struct pm_cursor ranges; /* empty if the list is of no use */
};

static struct listed_unit read_list(struct pm_cursor *lists)
{
	if (!pm_cursor_left(lists))
		return (struct listed_unit){.offset = UINT64_MAX};

	struct pm_cursor list =
		pm_cursor_over(pm_cursor_bytes(lists, pm_cursor_u32(lists)), lists->swap);
	uint16_t version = pm_cursor_u16(&list);
	uint32_t offset = pm_cursor_u32(&list);
	size_t address_size = pm_cursor_u8(&list);

	if (version != LIST_VERSION || (address_size != 4 && address_size != 8) ||
	    pm_cursor_u8(&list)) /* the size of a segment's number */
		return (struct listed_unit){0};
	pm_cursor_bytes(&list, PM_ROUND_UP(LIST_HEADER_SIZE, 2 * address_size) - LIST_HEADER_SIZE);
	return (struct listed_unit){offset, address_size, list};
}

static bool add_listed(struct pm_ranges *ranges, struct listed_unit list, size_t item)
{
	while (pm_cursor_left(&list.ranges)) {
		uint64_t start = pm_cursor_integer(&list.ranges, list.address_size);
		uint64_t size = pm_cursor_integer(&list.ranges, list.address_size);

		if (!add_range(ranges, start, start + size, item))
			return false;
	}
	return true;
}

static bool add_unlisted(struct pm_ranges *ranges, Dwarf *dwarf, Dwarf_Off offset, size_t item)
{
	Dwarf_Die entry;
	uint8_t type;

	if (!dwarf_offdie(dwarf, offset, &entry) ||
	    dwarf_cu_info(entry.cu, NULL, &type, NULL, NULL, NULL, NULL, NULL) ||
	    (type != DW_UT_compile && type != DW_UT_skeleton))
		return true;
	return pm_ranges_add_entry(ranges, &entry, item);
}

bool pm_unit_index_read(struct pm_unit_index *index, const struct pm_dwarf_file *file)
{
	Dwarf *dwarf = file->dwarf;
	struct pm_cursor lists =
		pm_cursor_over(pm_dwarf_section(file->elf, "aranges"), file->elf->swap);
	struct listed_unit list = read_list(&lists);
	size_t header_size;

	/* The lists are in the order of the units. */
	for (Dwarf_Off at = 0, next;
	     dwarf_nextcu(dwarf, at, &next, &header_size, NULL, NULL, NULL) == 0 && next > at;
	     at = next) {
		size_t item = index->entries.count, known = index->ranges.all.count;

		if (!pm_vector_push(&index->entries, at + header_size))
			return false;
		for (; list.offset <= at; list = read_list(&lists))
			if (list.offset == at && !add_listed(&index->ranges, list, item))
				return false;
		if (index->ranges.all.count == known &&
		    !add_unlisted(&index->ranges, dwarf, at + header_size, item))
			return false;
	}
	return pm_ranges_finish(&index->ranges);
}

void pm_unit_index_free(struct pm_unit_index *index)
{
	pm_vector_free(&index->entries);
	pm_ranges_free(&index->ranges);
}
