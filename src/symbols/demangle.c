#include "symbols/demangle.h"

#include <libiberty/demangle.h>
#include <setjmp.h>

/* The demangler's use of the stack grows with the name, and its output can grow exponentially. */
#define MANGLED_LIMIT 4096
#define DEMANGLED_LIMIT (64 * PM_KIB)

struct demangling {
	char mangled[MANGLED_LIMIT + 1];
	char text[DEMANGLED_LIMIT + MANGLED_LIMIT];
	size_t size;
	jmp_buf too_long;
};

static void append(const char *text, size_t size, void *context)
{
	struct demangling *work = context;

	if (size > DEMANGLED_LIMIT - work->size)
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

const char *pm_demangle(const char *name, struct pm_arena *arena)
{
	if (name[0] != '_' || (name[1] != 'Z' && name[1] != 'R'))
		return name;

	size_t size = strlen(name);
	size_t stem = strcspn(name, "@"); /* a version or "@plt" may follow */
	struct demangling work;

	if (size > MANGLED_LIMIT)
		return name;
	memcpy(work.mangled, name, stem);
	work.mangled[stem] = '\0';
	if (!run_demanglers(&work))
		return name;
	memcpy(work.text + work.size, name + stem, size - stem);
	return pm_arena_copy(arena,
			     (struct pm_bytes){(uint8_t *)work.text, work.size + size - stem});
}
