#include "symbols/demangle.h"

#include <libiberty/demangle.h>
#include <setjmp.h>
#include <string.h>

struct demangling {
	char mangled[PM_MANGLED_LIMIT + 1];
	char *text;
	size_t size;
	jmp_buf too_long;
};

static void append(const char *text, size_t size, void *context)
{
	struct demangling *work = context;

	if (size > PM_DEMANGLED_LIMIT - work->size)
		longjmp(work->too_long, 1);
	if (size)
		memcpy(work->text + work->size, text, size);
	work->size += size;
}

static bool run_demanglers(struct demangling *work)
{
	if (setjmp(work->too_long))
		return false;
	/* Rust's older names are valid C++ names too, so Rust goes first. */
	work->size = 0;
	if (rust_demangle_callback(work->mangled, DMGL_NO_OPTS, append, work))
		return true;
	work->size = 0;
	return cplus_demangle_v3_callback(work->mangled, DMGL_NO_RECURSE_LIMIT, append, work);
}

const char *pm_demangle(const char *name, struct pm_demangled *room)
{
	if (!pm_is_mangled(name))
		return name;

	size_t size = strlen(name);
	size_t stem = strcspn(name, "@"); /* a version or "@plt" may follow */
	struct demangling work;

	if (size > PM_MANGLED_LIMIT)
		return name;
	work.text = room->text;
	memcpy(work.mangled, name, stem);
	work.mangled[stem] = '\0';
	if (!run_demanglers(&work))
		return name;
	memcpy(room->text + work.size, name + stem, size - stem + 1);
	return room->text;
}
