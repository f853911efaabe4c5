/* What the benchmark and the demo record: `workload MODE STEPS`. */
#include <err.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define FRAME __attribute__((noinline))

static long steps;
static _Thread_local volatile unsigned checksum;

static FRAME void hash_block(unsigned seed)
{
	for (int i = 0; i < 12000; i++)
		checksum = checksum * 31 + seed;
}

static FRAME void parse_expression(unsigned path, int depth);

static FRAME void parse_call(unsigned path, int depth)
{
	parse_expression(path, depth);
	checksum++;
}

static FRAME void parse_operand(unsigned path, int depth)
{
	parse_expression(path, depth);
	checksum--;
}

/* Each bit of `path` picks a frame, which makes many distinct stacks. */
static FRAME void parse_expression(unsigned path, int depth)
{
	if (!depth)
		hash_block(path);
	else if (path & 1)
		parse_call(path >> 1, depth - 1);
	else
		parse_operand(path >> 1, depth - 1);
	checksum ^= path;
}

static void *run_callchains(void *unused)
{
	for (long i = 0; i < steps; i++)
		parse_expression(i % 1021, 10 + i % 13);
	return unused;
}

static void *run_syscalls(void *unused)
{
	for (long i = 0; i < steps / 2; i++)
		syscall(i % 3 ? SYS_getppid : SYS_gettid, i, 2 * i);
	return unused;
}

static void run_on_two_threads(void *(*work)(void *))
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, work, NULL))
		errx(1, "cannot start a thread");
	work(NULL);
	pthread_join(thread, NULL);
}

/* Two processes wake each other. */
static void run_scheduler(void)
{
	int there[2], back[2];
	char token = 0;

	if (pipe(there) || pipe(back))
		err(1, "pipe");
	pid_t child = fork();

	if (child < 0 || (child && write(there[1], &token, 1) != 1))
		err(1, "cannot start the exchange");
	for (long i = 0; i < steps; i++)
		if (read(child ? back[0] : there[0], &token, 1) != 1 ||
		    write(child ? there[1] : back[1], &token, 1) != 1)
			err(1, "cannot pass the token");
	wait(NULL);
}

/* A small tree of named processes, like a build. */
static void run_forks(void)
{
	static const char *const names[] = {"configure", "compile", "link"};

	for (int i = 0; i < 3; i++) {
		if (fork() == 0) {
			prctl(PR_SET_NAME, names[i]);
			for (int job = 0; job < i % 2 * 3; job++)
				if (fork() == 0)
					break;
			for (long step = 0; step < steps; step++)
				parse_expression(step % 3, 1 + i);
			while (wait(NULL) > 0)
				;
			_exit(0);
		}
		wait(NULL);
	}
}

int main(int argc, char **argv)
{
	const char *mode = argc == 3 ? argv[1] : "";

	steps = argc == 3 ? strtol(argv[2], NULL, 10) : 0;
	if (strcmp(mode, "syscalls") == 0)
		run_on_two_threads(run_syscalls);
	else if (strcmp(mode, "callchains") == 0)
		run_on_two_threads(run_callchains);
	else if (strcmp(mode, "scheduler") == 0)
		run_scheduler();
	else if (strcmp(mode, "forks") == 0)
		run_forks();
	else
		errx(2, "usage: workload syscalls|callchains|scheduler|forks STEPS");
	return 0;
}
