#include "symbols/source_index.h"

#include <dwarf.h>

#include "base/buffer.h"
#include "symbols/unit_index.h"

#define NESTING_LIMIT 1024
#define NO_PARENT SIZE_MAX

/* Entries of the DWARF tree by the addresses that they cover. */
struct scopes {
	PM_VECTOR(struct scope) all;
	struct pm_ranges ranges; /* their items are indexes of scopes */
	bool is_thorough;	 /* a unit's list has the functions that nest in others, too */
};

/* A unit, a function or an inlined call. */
struct scope {
	Dwarf_Die die;
	size_t parent;	      /* of an inlined call: the one that it is in */
	struct scopes *inner; /* a unit's functions, or a function's inlined calls */
};

/* Adds the entry unless it covers nothing. Sets *is_added. */
static bool add_scope(struct scopes *scopes, Dwarf_Die *die, size_t parent, bool *is_added)
{
	size_t known = scopes->ranges.all.count;

	if (!pm_ranges_add_entry(&scopes->ranges, die, scopes->all.count))
		return false;
	*is_added = scopes->ranges.all.count > known;
	return !*is_added || pm_vector_push(&scopes->all, (struct scope){*die, parent, NULL});
}

#define EACH_CHILD(child, parent)                                 \
	for (bool more_ = dwarf_child(parent, child) == 0; more_; \
	     more_ = dwarf_siblingof(child, child) == 0)

static bool may_hold_functions(int tag)
{
	return tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block ||
	       tag == DW_TAG_class_type || tag == DW_TAG_structure_type ||
	       tag == DW_TAG_union_type || tag == DW_TAG_enumeration_type;
}

static bool read_functions(struct scopes *functions, Dwarf_Die *parent, unsigned depth)
{
	Dwarf_Die child;
	bool is_added;

	EACH_CHILD(&child, parent)
	{
		int tag = dwarf_tag(&child);

		if (tag == DW_TAG_subprogram && !dwarf_hasattr(&child, DW_AT_declaration) &&
		    !add_scope(functions, &child, NO_PARENT, &is_added))
			return false;
		if ((tag == DW_TAG_namespace || tag == DW_TAG_module ||
		     (functions->is_thorough && may_hold_functions(tag))) &&
		    depth < NESTING_LIMIT && !read_functions(functions, &child, depth + 1))
			return false;
	}
	return true;
}

static bool read_calls(struct scopes *calls, Dwarf_Die *parent, size_t caller, unsigned depth)
{
	Dwarf_Die child;

	EACH_CHILD(&child, parent)
	{
		int tag = dwarf_tag(&child);
		bool is_added = false;

		if (tag != DW_TAG_inlined_subroutine && tag != DW_TAG_lexical_block)
			continue;
		if (tag == DW_TAG_inlined_subroutine &&
		    !add_scope(calls, &child, caller, &is_added))
			return false;
		if (depth < NESTING_LIMIT &&
		    !read_calls(calls, &child, is_added ? calls->all.count - 1 : caller, depth + 1))
			return false;
	}
	return true;
}

static void free_inner(struct scope *scope);

static void free_scopes(struct scopes *scopes)
{
	pm_vector_each(scope, &scopes->all)
		free_inner(scope);
	pm_vector_free(&scopes->all);
	pm_ranges_free(&scopes->ranges);
}

static void free_inner(struct scope *scope)
{
	if (scope->inner)
		free_scopes(scope->inner);
	free(scope->inner);
}

/* The innermost one, since entries are numbered before those in them. */
static struct scope *scope_at(const struct scopes *scopes, uint64_t address)
{
	const struct pm_range *range = pm_ranges_find(&scopes->ranges, address);

	return range ? &scopes->all.items[range->item] : NULL;
}

static bool index_unit(struct scope *unit, bool is_thorough)
{
	Dwarf_Die root = unit->die, split;
	uint8_t type;

	/* With -gsplit-dwarf the tree is in a .dwo file, which libdw looks for. */
	if (dwarf_cu_info(root.cu, NULL, &type, NULL, &split, NULL, NULL, NULL) == 0 &&
	    type == DW_UT_skeleton && split.addr)
		root = split;
	free_scopes(unit->inner);
	unit->inner->is_thorough = is_thorough;
	return read_functions(unit->inner, &root, 0) && pm_ranges_finish(&unit->inner->ranges);
}

/* Most functions are at a unit's top level. Its types, which are most of it, are read last. */
static bool find_function(struct scope *unit, uint64_t address, struct scope **function)
{
	if (!unit->inner &&
	    (!(unit->inner = calloc(1, sizeof(*unit->inner))) || !index_unit(unit, false)))
		return false;
	if (!scope_at(unit->inner, address) && !unit->inner->is_thorough && !index_unit(unit, true))
		return false;
	*function = scope_at(unit->inner, address);
	return true;
}

static bool index_function(struct scope *function)
{
	if (function->inner)
		return true;
	function->inner = calloc(1, sizeof(*function->inner));
	return function->inner && read_calls(function->inner, &function->die, NO_PARENT, 0) &&
	       pm_ranges_finish(&function->inner->ranges);
}

static const char *text_attribute(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static const char *function_name(Dwarf_Die *die)
{
	return text_attribute(die, DW_AT_linkage_name)
		       ?: text_attribute(die, DW_AT_MIPS_linkage_name)
		       ?: text_attribute(die, DW_AT_name)
		       ?: "[unknown]";
}

/* Puts the directory that the unit was compiled in before a relative name. */
static bool complete_path(struct pm_source_index *index, struct scope *unit, const char **name)
{
	if (!*name || **name == '/')
		return true;

	union pm_table_value *path = pm_table_add(&index->path_by_name, (uintptr_t)*name);

	if (path && !path->pointer) {
		PM_AUTO(pm_buffer_free) struct pm_buffer text = {0};
		const char *directory = text_attribute(&unit->die, DW_AT_comp_dir);

		if (directory && directory[0] == '/')
			pm_buffer_printf(&text, "%s/", directory);
		pm_buffer_text(&text, *name);
		path->pointer =
			text.failed ? NULL : pm_arena_copy(&index->arena, pm_buffer_view(&text));
	}
	*name = path ? path->pointer : NULL;
	return *name;
}

static struct pm_source_frame place_of_address(struct scope *unit, uint64_t address)
{
	Dwarf_Line *row = dwarf_getsrc_die(&unit->die, address);
	int line = 0;

	if (!row || dwarf_lineno(row, &line))
		return (struct pm_source_frame){0};
	return (struct pm_source_frame){.file = dwarf_linesrc(row, NULL, NULL), .line = line};
}

static struct pm_source_frame place_of_call(struct scope *unit, Dwarf_Die *call)
{
	Dwarf_Attribute attribute;
	Dwarf_Word file, line = 0;
	Dwarf_Files *files;
	size_t count;

	if (dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &file) ||
	    dwarf_getsrcfiles(&unit->die, &files, &count) || file >= count)
		return (struct pm_source_frame){0};
	dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &line);
	return (struct pm_source_frame){.file = dwarf_filesrc(files, file, NULL, NULL),
					.line = line};
}

/* *unit stays NULL if its entry is damaged. */
static bool find_unit(struct pm_source_index *index, Dwarf_Off entry, struct scope **unit)
{
	Dwarf_Die die;

	*unit = pm_table_pointer(&index->units, entry);
	if (*unit || !dwarf_offdie(index->dwarf, entry, &die))
		return true;
	*unit = pm_arena_alloc(&index->arena, sizeof(**unit));

	union pm_table_value *known = *unit ? pm_table_add(&index->units, entry) : NULL;

	if (!known)
		return false;
	**unit = (struct scope){die, NO_PARENT, NULL};
	known->pointer = *unit;
	return true;
}

bool pm_source_index_find(struct pm_source_index *index, Dwarf_Off unit_entry, uint64_t address,
			  bool with_lines, struct pm_source_frames *frames)
{
	struct scope *unit;
	struct scope *function = NULL;
	struct pm_source_frame frame = {0};

	if (!find_unit(index, unit_entry, &unit) ||
	    (unit && !find_function(unit, address, &function)) ||
	    (function && !index_function(function)))
		return false;
	if (unit && with_lines)
		frame = place_of_address(unit, address);
	for (struct scope *call = function ? scope_at(function->inner, address) : NULL; call;
	     call = call->parent == NO_PARENT ? NULL : &function->inner->all.items[call->parent]) {
		frame.linkage_name = function_name(&call->die);
		if (!complete_path(index, unit, &frame.file) ||
		    !pm_vector_push(&frames->all, frame))
			return false;
		frame = with_lines ? place_of_call(unit, &call->die) : (struct pm_source_frame){0};
	}
	return complete_path(index, unit, &frame.file) && pm_vector_push(&frames->all, frame);
}

void pm_source_index_free(struct pm_source_index *index)
{
	struct pm_table_entry *unit;

	for (size_t position = 0; (unit = pm_table_next(&index->units, &position));)
		free_inner(unit->value.pointer);
	pm_table_free(&index->units);
	pm_table_free(&index->path_by_name);
	pm_arena_free(&index->arena);
}
