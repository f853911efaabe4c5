/* Sleeps for known times, and prints for how many nanoseconds each function really did. */
#include <pthread.h>
#include <stdio.h>
#include <time.h>

static long long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static void sleep_and_report(const char *name, int times, long milliseconds)
{
	long long start = now();

	for (int i = 0; i < times; i++)
		nanosleep(&(struct timespec){.tv_nsec = milliseconds * 1000000}, NULL);
	printf("%s %lld\n", name, now() - start);
}

static void *one_long_wait(void *unused)
{
	sleep_and_report(__func__, 1, 300);
	return unused;
}

static void many_short_waits(void)
{
	sleep_and_report(__func__, 20, 2);
}

int main(void)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, one_long_wait, NULL))
		return 1;
	many_short_waits();
	return pthread_join(thread, NULL);
}
