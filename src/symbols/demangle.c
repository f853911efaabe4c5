#include "symbols/demangle.h"

#include <libiberty/demangle.h>
#include <setjmp.h>

/* The demangler's use of the stack grows with the name, and its output can grow exponentially. */
#define MANGLED_LIMIT 4096
#define DEMANGLED_LIMIT (64 * PM_KIB)

/* malloc() serves this much without the lock that every realloc() takes. */
#define USUAL_SIZE 1000

struct demangling {
	char mangled[MANGLED_LIMIT + 1];
	struct pm_buffer *text;
	jmp_buf too_long;
};

static void append(const char *text, size_t size, void *context)
{
	struct demangling *work = context;

	if (size > DEMANGLED_LIMIT - work->text->size)
		longjmp(work->too_long, 1);
	pm_buffer_append(work->text, text, size);
}

static bool run_demanglers(struct demangling *work)
{
	if (setjmp(work->too_long))
		return false;
	/* Rust's older names are valid C++ names too, so Rust goes first. */
	work->text->size = 0;
	if (rust_demangle_callback(work->mangled, DMGL_NO_OPTS, append, work))
		return true;
	work->text->size = 0;
	return cplus_demangle_v3_callback(work->mangled, DMGL_NO_RECURSE_LIMIT, append, work);
}

const char *pm_demangle(const char *name, struct pm_buffer *room)
{
	if (!pm_is_mangled(name) || strlen(name) > MANGLED_LIMIT)
		return name;

	size_t stem = strcspn(name, "@"); /* a version or "@plt" may follow */
	struct demangling work;

	pm_buffer_reserve(room, USUAL_SIZE);
	work.text = room;
	*(char *)mempcpy(work.mangled, name, stem) = '\0';
	if (!run_demanglers(&work))
		return name;
	pm_buffer_text(room, name + stem);
	return pm_buffer_string(room);
}
