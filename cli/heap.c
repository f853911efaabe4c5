#include "heap.h"

#include <malloc.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "base/macros.h"

#define HUGE_PAGE_SIZE (2 * PM_MIB)
#define RESERVE (128 * PM_MIB)
#define USUAL_TOP_PAD (128 * PM_KIB)

/*
 * Page faults for symbol tables and caches were an eighth of `script`. The heap's first pages stay
 * small, so a small job clears no huge one. Every step is a hint that may fail.
 */
static void use_huge_pages(void)
{
	uintptr_t start = PM_ROUND_UP((uintptr_t)sbrk(0) + 2 * HUGE_PAGE_SIZE, HUGE_PAGE_SIZE);
	struct rlimit address_space;

	/* Under `ulimit -v`, the reserve would take the room of the binaries that are mapped. */
	if (getrlimit(RLIMIT_AS, &address_space) < 0 || address_space.rlim_cur != RLIM_INFINITY)
		return;
	mallopt(M_TOP_PAD, RESERVE);
	void *volatile growth = malloc(PM_MIB);
	free(growth);
	mallopt(M_TOP_PAD, USUAL_TOP_PAD);
	if ((uintptr_t)sbrk(0) > start)
		madvise((void *)start, (uintptr_t)sbrk(0) - start, MADV_HUGEPAGE);
}

void cli_tune_heap(void)
{
	/* Buffers of a batch's size come and go; giving each back to the kernel costs page faults.
	 */
	mallopt(M_MMAP_THRESHOLD, 4 * PM_MIB);
	mallopt(M_TRIM_THRESHOLD, 2 * RESERVE);
	/* The serial stage moves between threads, and would leave its peak in the arena of each. */
	mallopt(M_ARENA_MAX, 1);
	use_huge_pages();
}
