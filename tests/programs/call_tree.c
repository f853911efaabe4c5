/*
 * Spends its time in a tree of its own functions, one of which is recursive. Build it with -O0, and
 * with main as its entry point, so that no stack has a frame of the C library.
 */
#include <unistd.h>

static volatile unsigned long sum;

static void leaf(int steps)
{
	for (int i = 0; i < steps; i++)
		sum += i;
}

static void recurse(int depth, int steps)
{
	if (depth)
		recurse(depth - 1, steps);
	leaf(steps);
}

static void branch(int steps)
{
	leaf(2 * steps);
	recurse(3, steps);
}

int main(void)
{
	for (int i = 0; i < 100; i++) {
		leaf(100000);
		branch(100000);
	}
	_exit(0);
}
