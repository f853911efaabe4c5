/*
 * Converts a recording to CTF, and shows its progress. Ctrl-C cancels it and leaves no output.
 *
 *   cc convert_to_ctf.c $(pkg-config --cflags --libs perfmill) -o convert_to_ctf
 *   ./convert_to_ctf perf.data out.ctf
 */
#include <inttypes.h>
#include <perfmill/perfmill.h>
#include <signal.h>
#include <stdio.h>

static volatile sig_atomic_t interrupted;

static void interrupt(int number)
{
	interrupted = number;
}

static bool show_progress(void *stream, uint64_t done, uint64_t total)
{
	if (total)
		fprintf((FILE *)stream, "\r%3" PRIu64 "%%", 100 * done / total);
	return !interrupted;
}

static void show_warning(void *stream, const char *message)
{
	fprintf((FILE *)stream, "\rwarning: %s\n", message);
}

int main(int argc, char **argv)
{
	struct perfmill_callbacks callbacks = {sizeof(callbacks), show_warning, show_progress,
					       stderr};
	struct perfmill_convert_options options = {.size = sizeof(options),
						   .callbacks = &callbacks,
						   .flags = PERFMILL_CONVERT_ALL_RECORDS};

	if (argc != 3) {
		fputs("usage: convert_to_ctf RECORDING DIRECTORY\n", stderr);
		return 2;
	}
	signal(SIGINT, interrupt);
	struct perfmill_error *error =
		perfmill_convert(argv[1], argv[2], PERFMILL_FORMAT_CTF, &options);

	if (error) {
		fprintf(stderr, "\rconvert_to_ctf: %s\n", perfmill_error_message(error));
		perfmill_error_free(error);
		return 1;
	}
	fputs("\rdone\n", stderr);
	return 0;
}
