/* Small language helpers: attributes, bounds and clean-up tied to scope. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

#define PM_KIB ((size_t)1 << 10)
#define PM_MIB ((size_t)1 << 20)
#define PM_NS_PER_SECOND UINT64_C(1000000000)

#define PM_BIT(number) (UINT64_C(1) << (number))
#define PM_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define PM_MIN(a, b) ((a) < (b) ? (a) : (b))
#define PM_MAX(a, b) ((a) > (b) ? (a) : (b))
#define PM_CLAMP(value, low, high) PM_MIN(PM_MAX(value, low), high)
#define PM_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
#define PM_ROUND_UP(value, unit) (((value) + (unit)-1) / (unit) * (unit))
#define PM_CONTAINER_OF(pointer, type, member) \
	((type *)(void *)((char *)(pointer)-offsetof(type, member)))
#define PM_SWAP(a, b)                       \
	do {                                \
		__auto_type swapped_ = (a); \
		(a) = (b);                  \
		(b) = swapped_;             \
	} while (0)

#define PM_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define PM_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define PM_INLINE static inline __attribute__((always_inline))
#define PM_UNUSED __attribute__((unused))
#define PM_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/*
 * The last member of a structure that threads each change one of, side by side in an array. Without
 * it they take a shared cache line from each other at every write.
 */
#define PM_CACHE_PADDING char cache_padding[128]

/* Calls `release(&variable)` when the variable leaves scope. */
#define PM_AUTO(release) __attribute__((cleanup(release)))
#define PM_AUTO_FREE PM_AUTO(pm_free_pointer)
#define PM_AUTO_CLOSE PM_AUTO(pm_close)

/* Defines `destroy##p`, for PM_AUTO on a pointer that `destroy` releases. */
#define PM_DEFINE_AUTO(type, destroy)                        \
	static inline void destroy##p(struct type **pointer) \
	{                                                    \
		destroy(*pointer);                           \
	}

/* Hands a pointer over, so that its PM_AUTO clean-up does nothing. */
#define PM_TAKE(pointer)                        \
	({                                      \
		__auto_type taken_ = (pointer); \
		(pointer) = NULL;               \
		taken_;                         \
	})

static inline void pm_free_pointer(void *pointer)
{
	free(*(void **)pointer);
}

/* Closes a descriptor unless it is -1, and makes it -1. */
static inline void pm_close(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

/* Starts to fetch what lies `distance` bytes on, which need not exist. */
PM_INLINE void pm_prefetch(const void *from, size_t distance)
{
	__builtin_prefetch((const void *)((uintptr_t)from + distance));
}
