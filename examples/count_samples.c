/*
 * Prints the number of samples in a recording.
 *
 *   cc count_samples.c $(pkg-config --cflags --libs perfmill) -o count_samples
 *   ./count_samples perf.data
 */
#include <inttypes.h>
#include <perfmill/perfmill.h>
#include <stdio.h>

int main(int argc, char **argv)
{
	struct perfmill_reader *reader = NULL;
	const struct perfmill_sample *sample;
	uint64_t count = 0;

	if (argc != 2) {
		fputs("usage: count_samples RECORDING\n", stderr);
		return 2;
	}
	struct perfmill_error *error = perfmill_reader_open(argv[1], NULL, &reader);

	while (!error) {
		error = perfmill_reader_next_sample(reader, &sample);
		if (error || !sample)
			break;
		count++;
	}
	perfmill_reader_close(reader);
	if (error) {
		fprintf(stderr, "count_samples: %s\n", perfmill_error_message(error));
		perfmill_error_free(error);
		return 1;
	}
	printf("%" PRIu64 "\n", count);
	return 0;
}
