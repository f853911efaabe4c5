/* The time, for deadlines and for pacing what is shown. */
#pragma once

#include <stdint.h>
#include <time.h>

/* Since some fixed moment, and right to a few milliseconds. */
static inline uint64_t pm_now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	return (uint64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}
