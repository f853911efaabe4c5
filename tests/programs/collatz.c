/* Loops, calls, an inlined function and a call into the C library, for profiles of a binary. */
#include <unistd.h>

static volatile unsigned long sink;

static inline __attribute__((always_inline)) unsigned long next_number(unsigned long number)
{
	sink = number; /* the line that the tests look for */
	if (number & 1)
		return 3 * number + 1;
	sink++;
	return number / 2;
}

static __attribute__((noinline)) unsigned count_steps(unsigned long number)
{
	unsigned steps = 0;

	for (; number != 1; steps++)
		number = next_number(number);
	return steps;
}

static __attribute__((noinline)) void keep_longest(unsigned steps)
{
	if (steps > 100)
		sink += getppid();
	sink += steps;
}

int main(void)
{
	for (unsigned long number = 1; number < 300; number++)
		keep_longest(count_steps(number));
	return 0;
}
