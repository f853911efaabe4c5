/* Spends its time under stacks that the tests know, in the way that its argument names. */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#define FUNCTION static __attribute__((noinline, used))
/* Keeps a call from becoming a jump, and a value from being optimised away. */
#define USE(value) __asm__ volatile("" : : "r"(value) : "memory")

static const char *volatile text = "through the PLT";

FUNCTION void leaf(void)
{
	USE(strlen(text));
}

static inline __attribute__((always_inline)) void inlined(void)
{
	leaf();
}

/* Its frame is found by a DWARF expression, or through a register other than the stack pointer. */
FUNCTION void realigned(size_t size)
{
	_Alignas(64) char aligned[64];

	USE(__builtin_alloca(size));
	inlined();
	USE(aligned);
}

FUNCTION void work(void)
{
	for (int i = 0; i < 4000000; i++)
		realigned(16 + (i & 16));
}

FUNCTION void recurse(int depth)
{
	char large[1024];

	if (depth)
		recurse(depth - 1);
	else
		work();
	USE(large);
}

FUNCTION void handler(int number)
{
	work();
	USE(number);
}

FUNCTION void *thread(void *argument)
{
	work();
	return argument;
}

FUNCTION __attribute__((noreturn)) void finish(void)
{
	work();
	_Exit(0);
}

/* The address that this call would return to is past the function's end. */
FUNCTION void ends_in_call(void)
{
	finish();
}

int main(int argc, char **argv)
{
	const char *way = argc > 1 ? argv[1] : "";
	pthread_t other;

	if (strcmp(way, "deep") == 0)
		recurse(19);
	else if (strcmp(way, "signal") == 0)
		return sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler}, NULL) ||
		       raise(SIGUSR1);
	else if (strcmp(way, "thread") == 0)
		return pthread_create(&other, NULL, thread, NULL) || pthread_join(other, NULL);
	else
		ends_in_call();
	return 0;
}
