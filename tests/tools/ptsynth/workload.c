/* A small, deterministic, branchy program to trace. Usage: workload [ROUNDS] */
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NOINLINE __attribute__((noinline))
enum {
	ITEMS = 200,
	SLOTS = 256
};

static unsigned next_random(void)
{
	static unsigned state = 1;
	state = state * 1664525 + 1013904223;
	return state >> 8;
}

static NOINLINE void quicksort(unsigned *a, int n)
{
	if (n < 2)
		return;
	unsigned pivot = a[n / 2];
	int i = 0;
	for (int j = n - 1;; i++, j--) {
		while (a[i] < pivot)
			i++;
		while (a[j] > pivot)
			j--;
		if (i >= j)
			break;
		unsigned swap = a[i];
		a[i] = a[j];
		a[j] = swap;
	}
	quicksort(a, i);
	quicksort(a + i, n - i);
}

static int compare(const void *a, const void *b)
{
	unsigned x = *(const unsigned *)a, y = *(const unsigned *)b;
	return (x > y) - (x < y);
}

static NOINLINE unsigned sorting(void)
{
	unsigned a[ITEMS], b[ITEMS];
	for (int i = 0; i < ITEMS; i++)
		a[i] = b[i] = next_random();
	quicksort(a, ITEMS);
	qsort(b, ITEMS, sizeof *b, compare);
	if (memcmp(a, b, sizeof a) != 0)
		abort();
	return a[ITEMS / 2];
}

static NOINLINE unsigned hashing(void)
{
	char *table[SLOTS] = {0}, word[32];
	unsigned repeats = 0;
	for (int i = 0; i < ITEMS / 4; i++) {
		snprintf(word, sizeof word, "word-%u", next_random() % 64);
		unsigned hash = 2166136261;
		for (const char *c = word; *c; c++)
			hash = (hash ^ *c) * 16777619;
		while (table[hash % SLOTS] && strcmp(table[hash % SLOTS], word) != 0)
			hash++;
		if (table[hash % SLOTS])
			repeats++;
		else
			table[hash % SLOTS] = strdup(word);
	}
	for (int i = 0; i < SLOTS; i++)
		free(table[i]);
	return repeats;
}

static NOINLINE unsigned fibonacci(unsigned n)
{
	return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

/* Goes deeper than the 64 returns the hardware remembers, and may leave by longjmp. */
static NOINLINE unsigned descend(unsigned depth, jmp_buf *escape)
{
	if (depth)
		return descend(depth - 1, escape) % 1009 + depth;
	if (escape)
		longjmp(*escape, 1);
	return 1;
}

static NOINLINE unsigned recursion(void)
{
	jmp_buf escape;
	if (!setjmp(escape))
		descend(5, &escape);
	return fibonacci(10 + next_random() % 4) + descend(100, NULL);
}

static unsigned twice(unsigned x)
{
	return 2 * x + 1;
}
static unsigned collatz(unsigned x)
{
	return x & 1 ? 3 * x + 1 : x / 2;
}
static unsigned scramble(unsigned x)
{
	return x ^ x >> 7;
}

static NOINLINE unsigned interpret(unsigned x)
{
	static unsigned (*const functions[])(unsigned) = {twice, collatz, scramble};
	for (int i = 0; i < 5 * ITEMS; i++) {
		unsigned op = next_random();
		switch (op % 8) {
		case 0:
			x += op;
			break;
		case 1:
			x ^= op << 3;
			break;
		case 2:
			x = x * 33 + 7;
			break;
		case 3:
			x = functions[op / 8 % 3](x);
			break;
		case 4:
			while (x % 4 == 0 && x)
				x /= 2;
			break;
		case 5:
			x -= i;
			break;
		case 6:
			x = x << 5 | x >> 27;
			break;
		default:
			x = ~x;
		}
	}
	return x;
}

int main(int argc, char **argv)
{
	unsigned sum = 0;
	for (int rounds = argc > 1 ? atoi(argv[1]) : 4; rounds > 0; rounds--) {
		sum += sorting();
		sum += hashing();
		sum += recursion();
		sum = interpret(sum);
	}
	printf("%u\n", sum);
	return 0;
}
